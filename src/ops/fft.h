// What the gradients of ops/fft.yaml call, and the meaning of the primitives' `scaling`.
#pragma once

#include "core/tensor.h"

namespace glass {

// What a transform's result is divided by, as a power of the root of the signal's size.
inline constexpr int64_t unscaled = 0;
inline constexpr int64_t by_root_of_size = 1;
inline constexpr int64_t by_size = 2;

namespace gradient {

Tensor fft_to_complex(const Tensor& grad, DType dtype, IntList dim, int64_t scaling, bool forward);
Tensor fft_to_half(const Tensor& grad, IntList sizes, IntList dim, int64_t scaling, bool forward);
Tensor fft_to_real(const Tensor& grad, IntList dim, int64_t scaling, bool forward);

}  // namespace gradient
}  // namespace glass

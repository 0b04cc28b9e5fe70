// Fourier transforms are borrowed from SciPy, which offers them only through Python.
#pragma once

#include "core/tensor.h"

namespace glass::cpu {

// What a transform makes: all frequencies, half of those of a real signal, or a real signal.
enum class FourierResult : uint8_t { Complex, Half, Real };

// Fills `result`, on up to `threads` threads. The other arguments are those of the primitives in
// ops/fft.yaml. The Python bindings set this.
extern void (*fourier_transform)(FourierResult kind, const Tensor& result, const Tensor& input,
                                 IntList dim, int64_t scaling, bool forward, int threads);

}  // namespace glass::cpu

// The arithmetic behind `view` and `reshape`.
#pragma once

#include "core/tensor.h"

namespace glass {

// Fills in the one size that may be -1, and checks that the sizes hold `count` elements.
Dims infer_sizes(IntList sizes, int64_t count);

// Strides that show the elements of `input`, in order, under other sizes, if there are any.
std::optional<Dims> strides_for_view(const Tensor& input, IntList sizes);

}  // namespace glass

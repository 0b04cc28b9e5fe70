// The one shape rule of all pointwise ops: broadcasting, promotion and the result's strides.
#pragma once

#include "dispatch/op.h"

namespace glass {

struct PointwisePlan {
  DType common;  // what the operands promote to
  TensorSpec result;
};

// `target` is the tensor that an in-place or out= form writes, or undefined.
PointwisePlan plan_pointwise(const Op& op, Arguments inputs, const Tensor& target);

}  // namespace glass

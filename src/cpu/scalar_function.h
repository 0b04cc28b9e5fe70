// The one loop of the special functions that are too rare to deserve vector code.
#pragma once

#include "core/function_ref.h"
#include "dispatch/value.h"

namespace glass::cpu {

// Fills `result`, which is float32 or float64, with `function(x, y)`. The operands broadcast, and
// are first rounded to the result's dtype.
void evaluate(const Tensor& result, Operand x, Operand y,
              FunctionRef<double(double, double)> function);

}  // namespace glass::cpu

// Applies a function of two doubles to every element.
#include "cpu/scalar_function.h"

#include "cpu/copy.h"
#include "cpu/strided_loop.h"

namespace glass::cpu {

void evaluate(const Tensor& result, Operand x, Operand y,
              FunctionRef<double(double, double)> function) {
  constexpr int64_t cost_of_a_call = 16;  // in simple element operations
  const auto as_tensor = [&](const Operand& operand) {
    return operand.is_tensor() ? converted(operand.tensor(), result.dtype())
                               : Tensor::scalar(operand.scalar(), result.dtype());
  };
  const Tensor first = as_tensor(x);
  const Tensor second = as_tensor(y);
  const StridedLoop loop(result.sizes(), {result, first, second});
  visit_float(result.dtype(), [&]<class T>() {
    const auto inner = [&](char* const* data, const int64_t* steps, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        const auto at = [&](int k) { return reinterpret_cast<T*>(data[k] + i * steps[k]); };
        *at(0) = static_cast<T>(function(*at(1), *at(2)));
      }
    };
    loop.run(inner, grain_for(cost_of_a_call));
  });
}

}  // namespace glass::cpu

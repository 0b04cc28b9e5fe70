// The one kernel of ops/rounding.yaml that is no formula, since it has two results.
#include "generated/rounding.h"

#include <cmath>

#include "cpu/strided_loop.h"

namespace glass::cpu {

void frexp(const Tensor& mantissa, const Tensor& exponent, const Tensor& input) {
  visit_float(input.dtype(), [&]<class T>() {
    const StridedLoop loop(input.sizes(), {mantissa, exponent, input});
    loop.run([](char* const* data, const int64_t* steps, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        const auto at = [&](int k) { return data[k] + i * steps[k]; };
        *reinterpret_cast<T*>(at(0)) =
            std::frexp(*reinterpret_cast<const T*>(at(2)), reinterpret_cast<int32_t*>(at(1)));
      }
    });
  });
}

}  // namespace glass::cpu

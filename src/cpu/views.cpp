// The one kernel that views need: the gradient of a view whose elements overlap.
#include "generated/views.h"

#include "cpu/copy.h"
#include "cpu/strided_loop.h"

namespace glass::cpu {

void as_strided_sum(const Tensor& result, const Tensor& values, int64_t /*length*/, IntList stride,
                    int64_t storage_offset) {
  fill_elements(result, 0);
  const Tensor places = result.alias(values.sizes(), stride, storage_offset);
  visit_float(result.dtype(), [&]<class T>() {
    const StridedLoop loop(values.sizes(), {places, values});
    loop.run_serially([](char* const* data, const int64_t* steps, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        *reinterpret_cast<T*>(data[0] + i * steps[0]) +=
            *reinterpret_cast<T*>(data[1] + i * steps[1]);
      }
    });
  });
}

}  // namespace glass::cpu

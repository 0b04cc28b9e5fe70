// Reductions.
#include "generated/reduction.h"

#include "cpu/copy.h"
#include "cpu/strided_loop.h"

namespace glass::cpu {

void sum(const Tensor& result, const Tensor& input, std::optional<IntList> dim, bool /*keepdim*/) {
  const uint64_t reduced = dim && !dim->empty() ? wrap_dims(*dim, input.dim()) : ~uint64_t{0};
  Dims sizes(input.sizes());
  for (int64_t d = 0; d < input.dim(); ++d) sizes[d] = (reduced >> d & 1) != 0 ? 1 : sizes[d];
  const Tensor total = Tensor::empty(sizes, DType::Float64);
  const Tensor values = converted(input, DType::Float64);
  fill_elements(total, 0);
  StridedLoop(input.sizes(), {values, total}).run_serially([](char* const* data, const int64_t* steps, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      *reinterpret_cast<double*>(data[1] + i * steps[1]) += *reinterpret_cast<double*>(data[0] + i * steps[0]);
    }
  });
  copy_elements(result, total.alias(result.sizes(), result.strides(), 0));
}

}  // namespace glass::cpu

// Kernels of sums and their kin, as uses of cpu/fold.h.
#include "generated/reduction.h"

#include "cpu/copy.h"
#include "cpu/fold.h"
#include "cpu/strided_loop.h"
#include "generated/arithmetic.h"
#include "generated/comparison.h"
#include "generated/elementary.h"
#include "ops/reduction.h"

namespace glass::cpu {
namespace {

// As if the input were first converted to the result's dtype, as `dtype=` promises.
void accumulate(const Tensor& result, const Tensor& input, DimList dim, Fold kind,
                bool average = false) {
  const DType dtype = result.dtype();
  const bool rounds = is_half(dtype) || dtype == DType::Bool;
  const Tensor totals = stand_in(result, compute_dtype(dtype));
  fold(totals, rounds ? converted(input, dtype) : input, reduced_dims(dim, input.dim()), kind);
  if (average) {
    visit_float(totals.dtype(), [&]<class T>() {
      const int64_t count = input.numel() / totals.numel();
      update_each<T>(totals,
                     [divisor = static_cast<T>(count)](T total) { return total / divisor; });
    });
  }
  deliver(result, totals);
}

void truth(const Tensor& result, const Tensor& input, DimList dim, Fold kind) {
  const Tensor answers = stand_in(result, DType::Bool);
  fold(answers, input, dim ? wrap_dims(*dim, input.dim()) : ~uint64_t{0}, kind);
  deliver(result, answers);
}

}  // namespace

void sum(const Tensor& result, const Tensor& input, std::optional<DType> /*dtype*/) {
  accumulate(result, input, {}, Fold::Sum);
}

void sum(const Tensor& result, const Tensor& input, DimList dim, bool /*keepdim*/,
         std::optional<DType> /*dtype*/) {
  accumulate(result, input, dim, Fold::Sum);
}

void nansum(const Tensor& result, const Tensor& input, DimList dim, bool /*keepdim*/,
            std::optional<DType> /*dtype*/) {
  const bool has_nans = is_floating(input.dtype());
  accumulate(result, has_nans ? ops::where(ops::ne(input, input), 0, input) : input, dim,
             Fold::Sum);
}

void mean(const Tensor& result, const Tensor& input, std::optional<DType> /*dtype*/) {
  accumulate(result, input, {}, Fold::Sum, true);
}

void mean(const Tensor& result, const Tensor& input, DimList dim, bool /*keepdim*/,
          std::optional<DType> /*dtype*/) {
  accumulate(result, input, dim, Fold::Sum, true);
}

void prod(const Tensor& result, const Tensor& input, std::optional<DType> /*dtype*/) {
  accumulate(result, input, {}, Fold::Product);
}

void prod(const Tensor& result, const Tensor& input, int64_t dim, bool /*keepdim*/,
          std::optional<DType> /*dtype*/) {
  accumulate(result, input, IntList{dim}, Fold::Product);
}

void logsumexp(const Tensor& result, const Tensor& input, IntList dim, bool /*keepdim*/) {
  const uint64_t dims = reduced_dims(dim, input.dim());
  const Tensor peaks = Tensor::empty(result.sizes(), result.dtype());
  fold(peaks, input, dims, Fold::Max);
  visit_float(result.dtype(), [&]<class T>() {
    // Subtracting an infinite peak from itself would make NaN.
    update_each<T>(peaks, [](T peak) { return __builtin_isinf(peak) ? 0 : peak; });
  });
  fold(result, input, dims, Fold::SumOfExponentials, peaks);
  ops::add_(ops::log_(result), peaks);
}

void any(const Tensor& result, const Tensor& input, DimList dim, bool /*keepdim*/) {
  truth(result, input, dim, Fold::Max);
}

void all(const Tensor& result, const Tensor& input, DimList dim, bool /*keepdim*/) {
  truth(result, input, dim, Fold::Min);
}

void hash_tensor(const Tensor& result, const Tensor& input, DimList dim, bool /*keepdim*/,
                 int64_t /*mode*/) {
  const Tensor words = converted(input, is_floating(input.dtype()) ? DType::Float64 : DType::Int64);
  const Dims sizes = reduced_sizes(input.sizes(), dim, true);
  fill_elements(result, 0);
  StridedLoop(input.sizes(), {words, result.alias(sizes, contiguous_strides(sizes), 0)})
      .run_serially([](char* const* data, const int64_t* steps, int64_t count) {
        for (int64_t i = 0; i < count; ++i) {
          *reinterpret_cast<uint64_t*>(data[1] + i * steps[1]) ^=
              *reinterpret_cast<const uint64_t*>(data[0] + i * steps[0]);
        }
      });
}

}  // namespace glass::cpu

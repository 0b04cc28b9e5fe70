// Bags of embeddings, from sums of lookups, and the shape rules of those.
#include "ops/embedding_bag.h"

#include "generated/comparison.h"
#include "generated/copy.h"
#include "generated/embedding_bag.h"
#include "generated/factories.h"
#include "generated/scatter.h"
#include "generated/views.h"
#include "ops/indexing.h"
#include "ops/operators.h"

namespace glass {
namespace {

enum class BagMode : uint8_t { Sum, Mean, Max };

void check_table(const Tensor& table) {
  check(table.dim() == 2 && is_floating(table.dtype()),
        "the weight must be a floating matrix, but is {} of shape {}", table.dtype(),
        table.sizes());
}

void check_lookups(const Tensor& sources, const Tensor& targets) {
  check(sources.dim() == 1 && sources.sizes() == targets.sizes() &&
            sources.dtype() == DType::Int64 && targets.dtype() == DType::Int64,
        "lookups must be two int64 vectors of one length, but have shapes {} and {}",
        sources.sizes(), targets.sizes());
}

Tensor at_least(const Tensor& numbers, int64_t least) {
  return ops::where(ops::lt(numbers, least), least, numbers);
}

}  // namespace

std::array<TensorSpec, 2> shape::assign_bags(const Tensor& indices, const Tensor& offsets,
                                             int64_t /*rows*/, bool include_last_offset,
                                             int64_t /*padding_idx*/) {
  check_index_dtype(indices);
  check_index_dtype(offsets);
  check(indices.dim() == 1 && offsets.dim() == 1,
        "indices and offsets must be vectors, but have shapes {} and {}", indices.sizes(),
        offsets.sizes());
  check(!include_last_offset || offsets.numel() > 0,
        "with include_last_offset there must be at least one offset");
  return {TensorSpec(indices.sizes(), DType::Int64),
          TensorSpec({offsets.numel() - (include_last_offset ? 1 : 0)}, DType::Int64)};
}

TensorSpec shape::sum_lookups(const Tensor& table, const Tensor& sources, const Tensor& targets,
                              const Tensor& weights, int64_t rows, bool /*scale_grad_by_freq*/) {
  check_table(table);
  check_lookups(sources, targets);
  if (weights.defined()) {
    check(weights.sizes() == sources.sizes() && weights.dtype() == table.dtype(),
          "per_sample_weights must be {} of shape {}, but is {} of shape {}", table.dtype(),
          sources.sizes(), weights.dtype(), weights.sizes());
  }
  return {{rows, table.size(1)}, table.dtype()};
}

TensorSpec shape::lookup_products(const Tensor& left, const Tensor& left_rows, const Tensor& right,
                                  const Tensor& right_rows) {
  check_table(left);
  check_table(right);
  check_same_dtype(left, right);
  check_lookups(left_rows, right_rows);
  check(left.size(1) == right.size(1), "tables of shapes {} and {} have rows of different lengths",
        left.sizes(), right.sizes());
  return {left_rows.sizes(), left.dtype()};
}

TensorSpec shape::largest_lookups(const Tensor& table, const Tensor& sources, const Tensor& targets,
                                  int64_t rows) {
  check_table(table);
  check_lookups(sources, targets);
  return {{rows, table.size(1)}, DType::Int64};
}

std::array<Tensor, 4> composite::embedding_bag(const Tensor& weight, const Tensor& indices,
                                               const Tensor& offsets, bool scale_grad_by_freq,
                                               int64_t mode, bool sparse,
                                               const Tensor& per_sample_weights,
                                               bool include_last_offset,
                                               std::optional<int64_t> padding_idx) {
  check(!sparse, ErrorKind::NotImplemented, "sparse gradients are not supported; use sparse=False");
  check(mode >= 0 && mode <= 2, "mode must be 0 (sum), 1 (mean) or 2 (max), not {}", mode);
  const auto reduction = static_cast<BagMode>(mode);
  check(reduction == BagMode::Sum || !per_sample_weights.defined(),
        "per_sample_weights is only supported for sums");
  check(reduction != BagMode::Max || !scale_grad_by_freq,
        "max mode does not support scaling the gradient by the frequency");
  check_table(weight);
  const int64_t rows = weight.size(0);
  int64_t padding = -1;
  if (padding_idx) {
    check(*padding_idx >= -rows && *padding_idx < rows,
          "padding_idx must be within the number of embeddings, {}, but is {}", rows, *padding_idx);
    padding = (*padding_idx + rows) % rows;
  }

  const auto [bags, sizes] =
      ops::_assign_bags(indices, offsets, rows, include_last_offset, padding);
  const Tensor sources = ops::to(indices, DType::Int64);
  const DType index_dtype = promote(indices.dtype(), offsets.dtype());
  Tensor output;
  Tensor winners = sizes;
  if (reduction == BagMode::Max) {
    const Tensor largest = ops::_largest_lookups(weight, sources, bags, sizes.numel());
    winners = at_least(largest, 0);
    output = ops::where(ops::lt(largest, 0), 0.0, ops::gather(weight, 0, winners));
  } else {
    output = ops::_sum_lookups(weight, sources, bags, per_sample_weights, sizes.numel(),
                               scale_grad_by_freq);
    if (reduction == BagMode::Mean) output = output / ops::unsqueeze(at_least(sizes, 1), 1);
  }
  return {output, ops::to(bags, index_dtype), ops::to(sizes, index_dtype),
          ops::to(winners, index_dtype)};
}

Tensor gradient::sum_lookups(const Tensor& grad, const Tensor& sources, const Tensor& targets,
                             const Tensor& weights, int64_t table_rows, bool scale_grad_by_freq) {
  Tensor sums = ops::_sum_lookups(grad, targets, sources, weights, table_rows);
  if (!scale_grad_by_freq) return sums;
  const Tensor ones = ops::new_ones(grad, {grad.size(0), 1}, compute_dtype(grad.dtype()));
  return sums / at_least(ops::_sum_lookups(ones, targets, sources, Tensor(), table_rows), 1);
}

}  // namespace glass

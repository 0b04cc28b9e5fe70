// Segment reductions, as scatters.
#include "generated/segments.h"

#include "generated/comparison.h"
#include "generated/copy.h"
#include "generated/factories.h"
#include "generated/padding.h"
#include "generated/ranges.h"
#include "generated/reduction.h"
#include "generated/scan.h"
#include "generated/scatter.h"
#include "generated/searching.h"
#include "generated/views.h"
#include "ops/indexing.h"
#include "ops/operators.h"

namespace glass::composite {
namespace {

double neutral_for(std::string_view reduce) {
  if (reduce == "max") return -__builtin_inf();
  if (reduce == "min") return __builtin_inf();
  return reduce == "prod" ? 1 : 0;
}

bool holds_everywhere(const Tensor& condition) {
  return condition.is_meta() || ops::all(condition).item().to<bool>();
}

// Gives a tensor whose last dimension is the axis the further dimensions of `data`, with size 1.
Tensor lined_up(const Tensor& tensor, const Tensor& data) {
  Dims sizes(tensor.sizes());
  sizes.resize(data.dim(), 1);
  return ops::reshape(tensor, sizes);
}

}  // namespace

Tensor segment_reduce(const Tensor& data, std::string_view reduce, const Tensor& lengths,
                      const Tensor& indices, const Tensor& offsets, int64_t axis, bool unsafe,
                      std::optional<Scalar> initial) {
  check(!indices.defined() && (lengths.defined() || offsets.defined()),
        "the segments must be given by lengths or offsets");
  if (!is_floating(data.dtype())) fail_unsupported(data.dtype());
  const int64_t length = data.size(axis);
  axis = wrap_dim(axis, data.dim());
  const Tensor& given = offsets.defined() ? offsets : lengths;
  check_index_dtype(given);
  check(given.dim() == axis + 1 && given.sizes().first(axis) == data.sizes().first(axis),
        "segments of shape {} do not fit axis {} of shape {}", given.sizes(), axis, data.sizes());
  const Tensor bounds =
      offsets.defined() ? offsets : ops::constant_pad_nd(ops::cumsum(lengths, -1), {1, 0});
  const Tensor counts = ops::slice(bounds, -1, 1) - ops::slice(bounds, -1, 0, -1);
  check(holds_everywhere(ops::ge(counts, 0)), "a segment has a negative length");
  check(
      unsafe || offsets.defined() || holds_everywhere(ops::eq(ops::select(bounds, -1, -1), length)),
      "the lengths must sum to {}, the size of axis {}", length, axis);

  // Two further segments take the elements before the first bound and after the last.
  const Tensor positions =
      ops::expand(ops::arange(length, DType::Int64, data.device()), data.sizes().first(axis + 1));
  const Tensor segments = ops::searchsorted(bounds, positions, false, /*right=*/true);
  Dims sizes(data.sizes());
  sizes[axis] = counts.size(-1) + 2;
  const Tensor start = ops::new_full(data, sizes, initial.value_or(neutral_for(reduce)));
  const Tensor all =
      ops::scatter_reduce(start, axis, ops::expand_as(lined_up(segments, data), data), data,
                          reduce == "mean" ? "sum" : reduce);
  const Tensor totals = ops::slice(all, axis, 1, -1);
  if (reduce != "mean") return ops::clone(totals, MemoryFormat::Contiguous);
  return totals / lined_up(initial ? ops::clamp_min(counts, 1) : counts, data);
}

}  // namespace glass::composite

// Gradients of views.
#include <algorithm>

#include "generated/arithmetic.h"
#include "generated/copy.h"
#include "generated/factories.h"
#include "generated/views.h"
#include "ops/views.h"

namespace glass::gradient {
namespace {

// Zeros of the input's shape, with `grad` in the part that `view` picks.
template <class View>
Tensor embed(const Tensor& grad, IntList sizes, const View& view) {
  Tensor result = ops::new_zeros(grad, sizes);
  ops::copy_(view(result), grad);
  return result;
}

}  // namespace

Tensor permute(const Tensor& grad, IntList dims) {
  Dims inverse(dims.size());
  for (int64_t i = 0; i < dims.size(); ++i) inverse[wrap_dim(dims[i], dims.size())] = i;
  return ops::permute(grad, inverse);
}

Tensor select(const Tensor& grad, IntList sizes, int64_t dim, int64_t index) {
  return embed(grad, sizes, [&](const Tensor& all) { return ops::select(all, dim, index); });
}

Tensor slice(const Tensor& grad, IntList sizes, int64_t dim, std::optional<int64_t> start,
             std::optional<int64_t> end, int64_t step) {
  if (grad.sizes() == sizes) return grad;
  return embed(grad, sizes,
               [&](const Tensor& all) { return ops::slice(all, dim, start, end, step); });
}

Tensor diagonal(const Tensor& grad, IntList sizes, int64_t offset, int64_t dim1, int64_t dim2) {
  return embed(grad, sizes,
               [&](const Tensor& all) { return ops::diagonal(all, offset, dim1, dim2); });
}

Tensor unfold(const Tensor& grad, IntList sizes, int64_t dimension, int64_t size, int64_t step) {
  const Tensor input = Tensor::empty(sizes, grad.dtype(), Device::Meta);
  const Tensor windows = views::unfold(input, dimension, size, step);
  return ops::view(ops::_as_strided_sum(grad, input.numel(), windows.strides(), 0), sizes);
}

Tensor join(TensorList grads, IntList sizes, int64_t dim) {
  Tensor result = ops::new_empty(grads[0], sizes);
  int64_t start = 0;
  for (const Tensor& grad : grads) {
    const bool is_slice = grad.dim() == result.dim();
    const int64_t length = is_slice ? grad.size(dim) : 1;
    ops::copy_(is_slice ? ops::narrow(result, dim, start, length) : ops::select(result, dim, start),
               grad);
    start += length;
  }
  return result;
}

// Both the input and the view are windows on one flat storage. The gradient of that storage is the
// sum of what each element receives; the input's elements that share a place share its gradient.
Tensor as_strided(const Tensor& grad, const Tensor& input_layout, IntList stride,
                  std::optional<int64_t> storage_offset) {
  const IntList sizes = input_layout.sizes();
  if (grad.numel() == 0 || input_layout.numel() == 0) return ops::new_zeros(grad, sizes);
  const int64_t view_start = storage_offset.value_or(input_layout.offset());
  const int64_t first = std::min(view_start, input_layout.offset());
  const int64_t input_offset = input_layout.offset() - first;
  const int64_t length = std::max(view_start - first + span_of(grad.sizes(), stride),
                                  input_offset + span_of(sizes, input_layout.strides()));

  Tensor flat = ops::_as_strided_sum(grad, length, stride, view_start - first);
  if (may_overlap_itself(sizes, input_layout.strides())) {
    const Tensor ones = ops::new_ones(grad, sizes);
    flat = ops::div(flat, ops::_as_strided_sum(ones, length, input_layout.strides(), input_offset));
  }
  return ops::as_strided(flat, sizes, input_layout.strides(), input_offset);
}

}  // namespace glass::gradient

// Padding kernels. Every mode but the constant one is a Selection that repeats some elements.
#include "ops/padding.h"

#include "cpu/copy.h"
#include "cpu/selection.h"
#include "generated/padding.h"

namespace glass::cpu {
namespace {

// The element that `position` stands for, where that may lie outside [0, size).
using Border = int64_t (*)(int64_t position, int64_t size, Margin margin);

int64_t reflected(int64_t position, int64_t size, Margin /*margin*/) {
  if (position < 0) return -position;
  return position < size ? position : 2 * (size - 1) - position;
}

int64_t replicated(int64_t position, int64_t size, Margin /*margin*/) {
  return std::clamp<int64_t>(position, 0, size - 1);
}

// Only what survives cropping wraps around.
int64_t wrapped(int64_t position, int64_t size, Margin margin) {
  const int64_t kept = margin.kept(size);
  return margin.first_kept() + (position - margin.first_kept() + kept) % kept;
}

Selection select_padded(const Tensor& input, IntList padded_sizes, IntList padding, Border border) {
  const int64_t rank = input.dim(), first = rank - padding.size() / 2;
  Dims plane(first, 1), strides(input.strides().first(first));
  plane.append(padded_sizes.from(first));
  strides.resize(rank, 0);
  Tensor offsets = Tensor::empty(plane, DType::Int64);
  auto* const table = offsets.data<int64_t>();
  table[0] = 0;
  // Each dimension, from the last, extends the table in place. Its first stretch changes last.
  for (int64_t dim = rank - 1, filled = 1; dim >= first; filled *= plane[dim--]) {
    const Margin margin(padding, dim, rank);
    for (int64_t position = plane[dim] - 1; position >= 0; --position) {
      const int64_t source = border(position - margin.before, input.sizes()[dim], margin);
      const int64_t offset = source * input.strides()[dim];
      for (int64_t i = 0; i < filled; ++i) table[position * filled + i] = table[i] + offset;
    }
  }
  return {input.alias(padded_sizes, strides, input.offset()), std::move(offsets)};
}

}  // namespace

void constant_pad(const Tensor& result, const Tensor& input, IntList pad, Scalar value) {
  // The result is peeled one dimension at a time, so that each element is written once.
  Dims sizes(result.sizes());
  int64_t inside = result.offset(), kept_from = input.offset();
  for (int64_t dim = input.dim() - pad.size() / 2; dim < input.dim(); ++dim) {
    const Margin margin(pad, dim, input.dim());
    const int64_t kept = margin.kept(input.sizes()[dim]), stride = result.strides()[dim];
    const auto fill = [&](int64_t width, int64_t offset) {
      sizes[dim] = width;
      if (width > 0) fill_elements(result.alias(sizes, result.strides(), offset), value);
    };
    fill(margin.before, inside);
    inside += std::max<int64_t>(margin.before, 0) * stride;
    fill(margin.after, inside + kept * stride);
    kept_from += margin.first_kept() * input.strides()[dim];
    sizes[dim] = kept;
  }
  copy_elements(result.alias(sizes, result.strides(), inside),
                input.alias(sizes, input.strides(), kept_from));
}

void reflection_pad(const Tensor& result, const Tensor& input, IntList padding) {
  read_selection(result, select_padded(input, result.sizes(), padding, reflected));
}

void replication_pad(const Tensor& result, const Tensor& input, IntList padding) {
  read_selection(result, select_padded(input, result.sizes(), padding, replicated));
}

void circular_pad(const Tensor& result, const Tensor& input, IntList padding) {
  read_selection(result, select_padded(input, result.sizes(), padding, wrapped));
}

void pad_backward(const Tensor& result, const Tensor& grad_output, IntList /*sizes*/,
                  IntList padding, std::string_view mode) {
  fill_elements(result, 0);
  if (grad_output.numel() == 0) return;
  const Border border = mode == "reflect" ? reflected : mode == "replicate" ? replicated : wrapped;
  combine_into_selection(select_padded(result, grad_output.sizes(), padding, border), grad_output,
                         Combine::Add);
}

}  // namespace glass::cpu

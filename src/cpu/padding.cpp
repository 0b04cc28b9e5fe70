// Padding kernels. Every mode but the constant one is a remapping that repeats some elements.
#include "ops/padding.h"

#include "cpu/copy.h"
#include "cpu/remap.h"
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

// For each padded dimension, the element that each padded position stands for.
std::vector<Dims> sources_of(IntList sizes, IntList padding, Border border) {
  std::vector<Dims> sources;
  for (int64_t dim = sizes.size() - padding.size() / 2; dim < sizes.size(); ++dim) {
    const Margin margin(padding, dim, sizes.size());
    const int64_t kept_end = sizes[dim] + std::min<int64_t>(margin.after, 0);
    Dims& table = sources.emplace_back(margin.before + sizes[dim] + margin.after, 0);
    for (int64_t i = 0; i < table.size(); ++i) {
      const int64_t position = i - margin.before;
      const bool is_inside = position >= margin.first_kept() && position < kept_end;
      table[i] = is_inside ? position : border(position, sizes[dim], margin);
    }
  }
  return sources;
}

void pad_by(Border border, const Tensor& result, const Tensor& input, IntList padding) {
  remap(result, input, input.dim() - padding.size() / 2,
        sources_of(input.sizes(), padding, border));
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
  pad_by(reflected, result, input, padding);
}

void replication_pad(const Tensor& result, const Tensor& input, IntList padding) {
  pad_by(replicated, result, input, padding);
}

void circular_pad(const Tensor& result, const Tensor& input, IntList padding) {
  pad_by(wrapped, result, input, padding);
}

void pad_backward(const Tensor& result, const Tensor& grad_output, IntList sizes, IntList padding,
                  std::string_view mode) {
  if (grad_output.numel() == 0) return fill_elements(result, 0);
  const Border border = mode == "reflect" ? reflected : mode == "replicate" ? replicated : wrapped;
  remap_backward(result, grad_output, sizes.size() - padding.size() / 2,
                 sources_of(sizes, padding, border));
}

}  // namespace glass::cpu

// Padding kernels. Every mode but the constant one is a remapping that repeats some elements.
#include "ops/padding.h"

#include <cstring>

#include "cpu/copy.h"
#include "cpu/remap.h"
#include "cpu/strided_loop.h"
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

// For each padded dimension, the elements that its positions stand for.
std::vector<Picks> picks_of(IntList sizes, IntList padding, Border border) {
  std::vector<Picks> all;
  for (int64_t dim = sizes.size() - padding.size() / 2; dim < sizes.size(); ++dim) {
    const Margin margin(padding, dim, sizes.size());
    const int64_t size = sizes[dim], end = size + margin.after;
    Picks& picks = all.emplace_back();
    for (int64_t position = -margin.before; position < std::min<int64_t>(end, 0); ++position) {
      picks.head.push_back(border(position, size, margin));
    }
    picks.first = std::min(margin.first_kept(), size);
    picks.count = std::max<int64_t>(margin.kept(size), 0);
    for (int64_t position = std::max(size, -margin.before); position < end; ++position) {
      picks.tail.push_back(border(position, size, margin));
    }
  }
  return all;
}

void pad_by(Border border, const Tensor& result, const Tensor& input, IntList padding) {
  remap(result, input, input.dim() - padding.size() / 2, picks_of(input.sizes(), padding, border));
}

// Copies gapless rows, and fills their margins while they are in cache. `result` has the margins.
void pad_rows(const Tensor& result, const Tensor& input, int64_t before, Scalar value) {
  const int64_t outer = input.dim() - 1, length = input.size(-1), width = result.size(-1);
  const auto starts = [&](const Tensor& rows) {
    return Strided(rows.bytes(), rows.sizes().first(outer), rows.strides().first(outer),
                   rows.element_size());
  };
  const StridedLoop loop(input.sizes().first(outer), {starts(result), starts(input)});
  visit_width(input.dtype(), [&]<class T>() {
    T filler;
    value.store(&filler, input.dtype());
    const auto pad = [=](char* const* data, const int64_t* steps, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        T* row = reinterpret_cast<T*>(data[0] + i * steps[0]);
        std::fill_n(row, before, filler);
        std::memcpy(row + before, data[1] + i * steps[1], length * sizeof(T));
        std::fill(row + before + length, row + width, filler);
      }
    };
    loop.run(pad, grain_for(width));
  });
}

}  // namespace

void constant_pad(const Tensor& result, const Tensor& input, IntList pad, Scalar value) {
  // The result is peeled one dimension at a time, so that each element is written once.
  Dims sizes(result.sizes());
  int64_t inside = result.offset(), kept_from = input.offset();
  for (int64_t dim = input.dim() - pad.size() / 2; dim < input.dim(); ++dim) {
    const Margin margin(pad, dim, input.dim());
    const int64_t kept = margin.kept(input.sizes()[dim]), stride = result.strides()[dim];
    kept_from += margin.first_kept() * input.strides()[dim];
    if (dim == input.dim() - 1 && stride == 1 && input.stride(-1) == 1 && kept > 0 && kept < 4096) {
      const Tensor rows = result.alias(sizes, result.strides(), inside);
      sizes[dim] = kept;
      if (rows.numel() == 0) return;
      return pad_rows(rows, input.alias(sizes, input.strides(), kept_from),
                      std::max<int64_t>(margin.before, 0), value);
    }
    const auto fill = [&](int64_t width, int64_t offset) {
      sizes[dim] = width;
      if (width > 0) fill_elements(result.alias(sizes, result.strides(), offset), value);
    };
    fill(margin.before, inside);
    inside += std::max<int64_t>(margin.before, 0) * stride;
    fill(margin.after, inside + kept * stride);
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
                 picks_of(sizes, padding, border));
}

}  // namespace glass::cpu

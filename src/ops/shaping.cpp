// Shape rules, composites and gradients of the ops that rearrange a tensor's elements.
#include "ops/shaping.h"

#include <algorithm>

#include "generated/complex.h"
#include "generated/copy.h"
#include "generated/factories.h"
#include "generated/indexing.h"
#include "generated/joining.h"
#include "generated/reduction.h"
#include "generated/shaping.h"
#include "generated/views.h"

namespace glass {
namespace {

void check_rank(const Tensor& input, int64_t least) {
  check(input.dim() >= least, "the input must have at least {} dimensions, but has shape {}", least,
        input.sizes());
}

Dims with_leading_ones(IntList sizes, int64_t rank) {
  Dims longer(std::max<int64_t>(rank - sizes.size(), 0), 1);
  longer.append(sizes);
  return longer;
}

// The dimension of `repeat_interleave`, which must exist. Without one, the input is flattened.
int64_t interleaved_dim(Tensor& input, std::optional<int64_t> dim) {
  if (!dim) input = ops::flatten(input);
  input.size(dim.value_or(0));
  return wrap_dim(dim.value_or(0), input.dim());
}

// The number of channels that become one patch.
int64_t patch_size(const Tensor& input, int64_t factor) {
  check_rank(input, 3);
  check(factor > 0, "the factor must be positive, not {}", factor);
  return checked_multiply(factor, factor);
}

TensorSpec image_like(const Tensor& input, int64_t channels, int64_t height, int64_t width) {
  Dims sizes(input.sizes().first(input.dim() - 3));
  sizes.append({channels, height, width});
  return {sizes, input.dtype(),
          input.dim() == 4 ? input.suggested_format() : MemoryFormat::Contiguous};
}

}  // namespace

TensorSpec shape::repeat(const Tensor& input, IntList repeats) {
  check(repeats.size() >= input.dim(), "the repeats {} are too few for a tensor of shape {}",
        repeats, input.sizes());
  Dims sizes = with_leading_ones(input.sizes(), repeats.size());
  for (int64_t dim = 0; dim < sizes.size(); ++dim) {
    check(repeats[dim] >= 0, "the repeats {} must not be negative", repeats);
    sizes[dim] = checked_multiply(sizes[dim], repeats[dim]);
  }
  return {sizes, input.dtype()};
}

Tensor gradient::repeat(const Tensor& grad, IntList input_sizes, IntList repeats) {
  if (grad.numel() == 0) return ops::new_zeros(grad, input_sizes);
  const Dims sizes = with_leading_ones(input_sizes, repeats.size());
  Dims split, copies;
  for (int64_t dim = 0; dim < sizes.size(); ++dim) {
    if (repeats[dim] > 1) {
      copies.push_back(split.size());
      split.push_back(repeats[dim]);
    }
    if (sizes[dim] > 1) split.push_back(sizes[dim]);
  }
  if (copies.empty()) return ops::reshape(grad, input_sizes);
  return ops::reshape(ops::sum(ops::reshape(grad, split), IntList(copies)), input_sizes);
}

Tensor composite::tile(const Tensor& input, IntList dims) {
  return ops::repeat(input, with_leading_ones(dims, input.dim()));
}

Tensor composite::repeat_interleave(const Tensor& input, const Tensor& repeats,
                                    std::optional<int64_t> dim,
                                    std::optional<int64_t> output_size) {
  Tensor source = input;
  const int64_t along = interleaved_dim(source, dim), length = source.sizes()[along];
  check(repeats.dim() <= 1 && (repeats.numel() == 1 || repeats.numel() == length),
        "repeats of shape {} do not fit dimension {} of shape {}", repeats.sizes(), along,
        source.sizes());
  const Tensor positions = ops::repeat_interleave(ops::expand(repeats, {length}), output_size);
  return ops::index_select(source, along, positions);
}

Tensor composite::repeat_interleave(const Tensor& input, int64_t repeats,
                                    std::optional<int64_t> dim,
                                    std::optional<int64_t> output_size) {
  check(repeats >= 0, "repeats must not be negative, but is {}", repeats);
  Tensor source = input;
  const int64_t along = interleaved_dim(source, dim);
  Dims sizes(source.sizes()), spread(source.sizes());
  sizes[along] = checked_multiply(sizes[along], repeats);
  check(output_size.value_or(sizes[along]) == sizes[along],
        "output_size is {}, but the repeats add up to {}", output_size.value_or(0), sizes[along]);
  // A copy goes run by run, and these runs would be very short.
  if (along == source.dim() - 1 && repeats > 1 && repeats <= 4) {
    return ops::view(ops::stack(Tensors(repeats, source), -1), sizes);
  }
  spread.insert(along + 1, repeats);
  const Tensor expanded = ops::expand(ops::unsqueeze(source, along + 1), spread);
  return ops::view(ops::clone(expanded, MemoryFormat::Contiguous), sizes);
}

TensorSpec shape::flip(const Tensor& input, IntList dims) {
  wrap_dims(dims, input.dim());
  return TensorSpec::like(input);
}

Tensor composite::fliplr(const Tensor& input) {
  check_rank(input, 2);
  return ops::flip(input, {1});
}

Tensor composite::flipud(const Tensor& input) {
  check_rank(input, 1);
  return ops::flip(input, {0});
}

TensorSpec shape::roll(const Tensor& input, IntList shifts, IntList dims) {
  check(shifts.size() == std::max<int64_t>(dims.size(), 1),
        "the shifts {} and the dimensions {} must pair up", shifts, dims);
  if (dims.empty()) return {input.sizes(), input.dtype()};
  if (input.numel() == 0) return TensorSpec::like(input);
  for (const int64_t dim : dims) input.size(dim);
  return TensorSpec::like(input, input.suggested_format());
}

Tensor gradient::roll(const Tensor& grad, IntList shifts, IntList dims) {
  Dims back(shifts);
  // Every size divides the number of elements. Reducing first keeps the negation from overflowing.
  for (int64_t& shift : back) shift = -(shift % std::max<int64_t>(grad.numel(), 1));
  return ops::roll(grad, back, dims);
}

TensorSpec shape::rot90(const Tensor& input, int64_t k, IntList dims) {
  check(dims.size() == 2, "a rotation takes two dimensions, not {}", dims);
  check_rank(input, 2);
  wrap_dims(dims, input.dim());
  if (k % 4 == 0) return {input.sizes(), input.dtype()};
  TensorSpec spec = TensorSpec::like(input);
  if (k % 2 != 0) {
    const int64_t first = wrap_dim(dims[0], input.dim()), second = wrap_dim(dims[1], input.dim());
    std::swap(spec.sizes[first], spec.sizes[second]);
    std::swap(spec.strides[first], spec.strides[second]);
  }
  return spec;
}

Tensor composite::swapaxes(const Tensor& input, int64_t axis0, int64_t axis1) {
  return ops::transpose(input, axis0, axis1);
}

Tensor composite::swapaxes_in_place(const Tensor& input, int64_t axis0, int64_t axis1) {
  return ops::transpose_(input, axis0, axis1);
}

Tensor composite::adjoint(const Tensor& input) {
  if (input.dim() == 0) return ops::conj(input);
  check_rank(input, 2);
  return ops::conj(ops::transpose(input, -2, -1));
}

TensorSpec shape::pixel_shuffle(const Tensor& input, int64_t upscale_factor) {
  const int64_t patch = patch_size(input, upscale_factor);
  check(input.size(-3) % patch == 0, "the {} channels of shape {} are not divisible by {} squared",
        input.size(-3), input.sizes(), upscale_factor);
  return image_like(input, input.size(-3) / patch, checked_multiply(input.size(-2), upscale_factor),
                    checked_multiply(input.size(-1), upscale_factor));
}

TensorSpec shape::pixel_unshuffle(const Tensor& input, int64_t downscale_factor) {
  const int64_t patch = patch_size(input, downscale_factor);
  check(input.size(-2) % downscale_factor == 0 && input.size(-1) % downscale_factor == 0,
        "the height and width of shape {} are not divisible by {}", input.sizes(),
        downscale_factor);
  return image_like(input, checked_multiply(input.size(-3), patch),
                    input.size(-2) / downscale_factor, input.size(-1) / downscale_factor);
}

TensorSpec shape::triangle(const Tensor& input, int64_t /*diagonal*/) {
  check_rank(input, 2);
  return {input.sizes(), input.dtype()};
}

TensorSpec shape::diag_embed(const Tensor& input, int64_t offset, int64_t dim1, int64_t dim2) {
  const int64_t length = input.size(-1);
  dim1 = wrap_dim(dim1, input.dim() + 1);
  dim2 = wrap_dim(dim2, input.dim() + 1);
  check(dim1 != dim2, "the two dimensions of a diagonal must differ, but both are {}", dim1);
  const int64_t side = checked_add(length, checked_multiply(offset, offset < 0 ? -1 : 1));
  Dims sizes(input.sizes().first(input.dim() - 1));
  sizes.insert(std::min(dim1, dim2), side);
  sizes.insert(std::max(dim1, dim2), side);
  return {sizes, input.dtype()};
}

Tensor composite::diag(const Tensor& input, int64_t diagonal) {
  check(input.dim() == 1 || input.dim() == 2,
        "the input must be a vector or a matrix, but has shape {}", input.sizes());
  if (input.dim() == 1) return ops::diag_embed(input, diagonal);
  return ops::clone(ops::diagonal(input, diagonal), MemoryFormat::Contiguous);
}

Tensor composite::diagflat(const Tensor& input, int64_t offset) {
  return ops::diag_embed(ops::reshape(input, {input.numel()}), offset);
}

Tensor composite::fill_diagonal(const Tensor& input, Scalar fill_value, bool wrap) {
  check_rank(input, 2);
  const int64_t rows = input.size(0), columns = input.size(1);
  check(input.dim() == 2 || input.sizes() == Dims(input.dim(), rows),
        "all dimensions must be of equal length, but the shape is {}", input.sizes());
  Tensor diagonal = input;
  while (diagonal.dim() > 1) diagonal = ops::diagonal(diagonal);
  ops::fill_(diagonal, fill_value);
  if (!wrap || columns == 0 || input.is_meta()) return input;
  for (int64_t row = columns + 1; row < rows; row += columns + 1) {
    ops::fill_(ops::diagonal(input, -row), fill_value);
  }
  return input;
}

}  // namespace glass

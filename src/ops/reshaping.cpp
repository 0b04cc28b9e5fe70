// Ops that are a view where they can be, made of the basic views.
#include "ops/reshaping.h"

#include <algorithm>

#include "generated/copy.h"
#include "generated/views.h"

namespace glass {

Dims infer_sizes(IntList sizes, int64_t count) {
  Dims result(sizes);
  int64_t* unknown = nullptr;
  for (int64_t& size : result) {
    check(size >= -1, "shape {} has the invalid size {}", sizes, size);
    if (size != -1) continue;
    check(unknown == nullptr, "only one dimension can be inferred, but the shape is {}", sizes);
    unknown = &size;
    size = 1;
  }
  const int64_t known = element_count(result);
  check(unknown == nullptr || known != 0 || count != 0,
        "the -1 in shape {} is ambiguous for a tensor of 0 elements", sizes);
  check(unknown != nullptr ? known > 0 && count % known == 0 : known == count,
        "shape '{}' is invalid for input of size {}", sizes, count);
  if (unknown != nullptr) *unknown = count / known;
  return result;
}

// The input is a sequence of runs: groups of dimensions that lie in memory as one. A view exists
// if the new sizes divide each run, and no new dimension straddles two.
std::optional<Dims> strides_for_view(const Tensor& input, IntList sizes) {
  if (input.numel() == 0 && input.sizes() == sizes) return Dims(input.strides());
  if (input.numel() == 0 || input.dim() == 0) return contiguous_strides(sizes);

  Dims strides(sizes.size());
  int64_t next = sizes.size() - 1;
  for (int64_t dim = input.dim() - 1; dim >= 0;) {
    const int64_t step = input.strides()[dim];
    int64_t run = 1;
    while (dim >= 0 && (input.sizes()[dim] == 1 || input.strides()[dim] == run * step)) {
      run *= input.sizes()[dim--];
    }
    int64_t covered = 1;
    for (; next >= 0 && (covered < run || sizes[next] == 1); covered *= sizes[next--]) {
      strides[next] = covered * step;
    }
    if (covered != run) return std::nullopt;
  }
  return strides;
}

namespace composite {

Tensor reshape(const Tensor& input, IntList shape) {
  if (input.is_contiguous()) return ops::view(input, shape);
  const Dims sizes = infer_sizes(shape, input.numel());
  if (strides_for_view(input, sizes)) return ops::view(input, sizes);
  return ops::_unsafe_view(ops::clone(input, MemoryFormat::Contiguous), sizes);
}

Tensor reshape_as(const Tensor& input, const Tensor& other) {
  return ops::reshape(input, other.sizes());
}

Tensor view_as(const Tensor& input, const Tensor& other) { return ops::view(input, other.sizes()); }

Tensor expand_as(const Tensor& input, const Tensor& other) {
  return ops::expand(input, other.sizes());
}

Tensor broadcast_to(const Tensor& input, IntList size) { return ops::expand(input, size); }

Tensors broadcast_tensors(TensorList tensors) {
  Dims sizes;
  for (const Tensor& tensor : tensors) sizes = broadcast_sizes(sizes, tensor.sizes());
  Tensors results;
  for (const Tensor& tensor : tensors) {
    results.push_back(tensor.sizes() == sizes ? tensor : ops::expand(tensor, sizes));
  }
  return results;
}

Tensor flatten(const Tensor& input, int64_t start_dim, int64_t end_dim) {
  const int64_t first = wrap_dim(start_dim, input.dim());
  const int64_t last = wrap_dim(end_dim, input.dim());
  check(first <= last, "start_dim {} cannot come after end_dim {}", start_dim, end_dim);
  if (input.dim() == 0) return ops::reshape(input, {1});
  if (first == last) return input;
  Dims sizes(input.sizes().first(first));
  sizes.push_back(element_count(input.sizes().first(last + 1).from(first)));
  sizes.append(input.sizes().from(last + 1));
  return ops::reshape(input, sizes);
}

Tensor ravel(const Tensor& input) { return ops::view(ops::contiguous(input), {input.numel()}); }

Tensor unflatten(const Tensor& input, int64_t dim, IntList sizes) {
  check(!sizes.empty(), "the new sizes must not be empty");
  const Dims inner = infer_sizes(sizes, input.size(dim));
  dim = wrap_dim(dim, input.dim());
  Dims result(input.sizes().first(dim));
  result.append(inner);
  result.append(input.sizes().from(dim + 1));
  return ops::view(input, result);
}

Tensor narrow(const Tensor& input, int64_t dim, int64_t start, int64_t length) {
  check(input.dim() > 0, "a tensor with no dimensions cannot be narrowed");
  check(length >= 0, "the length must not be negative, but is {}", length);
  const int64_t size = input.size(dim);
  check(start >= -size && start <= size, ErrorKind::Index,
        "start {} is out of range for dimension {} with size {}", start, dim, size);
  if (start < 0) start += size;
  check(length <= size - start, "start {} + length {} exceeds the dimension's size {}", start,
        length, size);
  return ops::slice(input, dim, start, start + length);
}

Tensors split(const Tensor& input, IntList split_size, int64_t dim) {
  return ops::split_with_sizes(input, split_size, dim);
}

Tensors chunk(const Tensor& input, int64_t chunks, int64_t dim) {
  check(input.dim() > 0, "a tensor with no dimensions cannot be split");
  check(chunks > 0, "the number of chunks must be positive, but is {}", chunks);
  const int64_t size = input.size(dim);
  if (size > 0) return ops::split(input, (size - 1) / chunks + 1, dim);
  return ops::split_with_sizes(input, Dims(chunks), dim);
}

Tensors tensor_split(const Tensor& input, IntList indices, int64_t dim) {
  check(input.dim() > 0, "a tensor with no dimensions cannot be split");
  Tensors pieces;
  int64_t start = 0;
  for (const int64_t end : indices)
    pieces.push_back(ops::slice(input, dim, std::exchange(start, end), end));
  pieces.push_back(ops::slice(input, dim, start));
  return pieces;
}

Tensors tensor_split(const Tensor& input, int64_t sections, int64_t dim) {
  check(input.dim() > 0, "a tensor with no dimensions cannot be split");
  check(sections > 0, "the number of sections must be positive, but is {}", sections);
  const int64_t size = input.size(dim);
  Dims ends(sections - 1);
  for (int64_t i = 1; i < sections; ++i)
    ends[i - 1] = i * (size / sections) + std::min(i, size % sections);
  return tensor_split(input, ends, dim);
}

Tensor movedim(const Tensor& input, IntList source, IntList destination) {
  check(source.size() == destination.size(), "source {} and destination {} differ in length",
        source, destination);
  const uint64_t moved = wrap_dims(source, input.dim());
  const uint64_t taken = wrap_dims(destination, input.dim());
  if (input.dim() == 0) return ops::alias(input);
  Dims order(input.dim());
  for (int64_t i = 0; i < source.size(); ++i)
    order[wrap_dim(destination[i], input.dim())] = source[i];
  for (int64_t place = 0, dim = 0; place < input.dim(); ++place) {
    if ((taken >> place & 1) != 0) continue;
    while ((moved >> dim & 1) != 0) ++dim;
    order[place] = dim++;
  }
  return ops::permute(input, order);
}

}  // namespace composite
}  // namespace glass

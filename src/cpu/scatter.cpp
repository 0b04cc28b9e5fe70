// Kernels of gather and the scatters.
#include "generated/scatter.h"

#include "cpu/copy.h"
#include "cpu/selection.h"
#include "cpu/strided_loop.h"
#include "generated/rounding.h"
#include "ops/operators.h"
#include "ops/scatter.h"

namespace glass::cpu {
namespace {

// `index` must not be empty.
Selection select_elements(const Tensor& tensor, int64_t dim, const Tensor& positions,
                          ErrorKind error = ErrorKind::Runtime) {
  const Tensor input = with_a_dimension(tensor), index = with_a_dimension(positions);
  dim = wrap_dim(dim, input.dim());
  return select_along(input, index.sizes(), index,
                      {dim, input.sizes()[dim], input.strides()[dim], false, error});
}

// Checks each index as it is used, which saves a pass and the offsets' memory. A gather can afford
// that, since nobody sees its result if it fails.
void gather_directly(const Tensor& result, const Tensor& input, int64_t dim, const Tensor& index) {
  const IndexRange range{dim, input.sizes()[dim], input.strides()[dim], false, ErrorKind::Runtime};
  Dims strides(input.strides());
  strides[dim] = 0;
  const StridedLoop loop(
      result.sizes(),
      {result, index, {input.bytes(), index.sizes(), strides, input.element_size()}});
  visit_width(input.dtype(), [&]<class T>() {
    loop.run([&](char* const* data, const int64_t* steps, int64_t count) {
      const char *positions = data[1], *origin = data[2];
      const int64_t index_step = steps[1], origin_step = steps[2], size = range.size,
                    stride = range.stride;
      T* const target = reinterpret_cast<T*>(data[0]);
      for (int64_t i = 0; i < count; ++i, positions += index_step, origin += origin_step) {
        const int64_t position = *reinterpret_cast<const int64_t*>(positions);
        if (position < 0 || position >= size) fail_index(position, range);
        target[i] = reinterpret_cast<const T*>(origin)[position * stride];
      }
    });
  });
}

// The part of `src` that a scatter reads.
Tensor corner_of(const Tensor& src, const Selection& selection) {
  return src.dim() == 0 ? src : src.alias(selection.origin.sizes(), src.strides(), src.offset());
}

// Divides the sums in `target` by the number of terms in each.
void divide_by_counts(const Tensor& target, int64_t dim, const Tensor& index, bool include_self) {
  const Tensor counts = Tensor::empty(target.sizes(), DType::Int64);
  fill_elements(counts, 1);
  const Selection selection = select_elements(counts, dim, index);
  if (!include_self) write_selection(selection, Tensor::scalar(0, DType::Int64));
  combine_into_selection(selection, Tensor::scalar(1, DType::Int64), Combine::Add);
  copy_elements(target,
                is_floating(target.dtype()) ? target / counts : ops::floor_divide(target, counts));
}

void reduce_into(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src,
                 std::string_view reduce, bool include_self, ErrorKind error) {
  if (index.numel() == 0) return;
  const Combine combine = reduce == "prod"          ? Combine::Multiply
                          : reduce.ends_with("max") ? Combine::Max
                          : reduce.ends_with("min") ? Combine::Min
                                                    : Combine::Add;
  update_widened(input, [&](const Tensor& target) {
    const Selection selection = select_elements(target, dim, index, error);
    const Tensor values = converted(corner_of(src, selection), target.dtype());
    if (!include_self) {
      // An extreme can start from any of its own terms.
      const bool is_extreme = combine == Combine::Max || combine == Combine::Min;
      const int neutral = combine == Combine::Add ? 0 : 1;
      write_selection(selection, is_extreme ? values : Tensor::scalar(neutral, target.dtype()));
    }
    combine_into_selection(selection, values, combine);
    if (reduce == "mean") divide_by_counts(target, dim, index, include_self);
  });
}

}  // namespace

void gather(const Tensor& result, const Tensor& input, int64_t dim, const Tensor& index,
            bool /*sparse_grad*/) {
  if (index.dtype() == DType::Int64 && index.is_dense() && index.dim() > 0 && input.dim() > 0) {
    return gather_directly(result, input, wrap_dim(dim, input.dim()), index);
  }
  read_selection(result, select_elements(input, dim, index));
}

void scatter(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src) {
  if (index.numel() == 0) return;
  const Selection selection = select_elements(input, dim, index);
  write_selection(selection, corner_of(src, selection));
}

void scatter(const Tensor& input, int64_t dim, const Tensor& index, Scalar value) {
  cpu::scatter(input, dim, index, Tensor::scalar(value, input.dtype()));
}

void scatter_add(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src) {
  cpu::scatter_reduce(input, dim, index, src, "sum", true);
}

void scatter_reduce(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src,
                    std::string_view reduce, bool include_self) {
  reduce_into(input, dim, index, src, reduce, include_self, ErrorKind::Runtime);
}

void index_reduce(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                  std::string_view reduce, bool include_self) {
  reduce_into(input, dim, index_per_element(index, dim, source.sizes()), source, reduce,
              include_self, ErrorKind::Index);
}

}  // namespace glass::cpu

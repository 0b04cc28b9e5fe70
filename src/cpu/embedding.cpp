// Kernels of embeddings and one-hot rows.
#include "generated/embedding.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/parallel.h"
#include "cpu/copy.h"
#include "cpu/selection.h"

namespace glass::cpu {
namespace {

// A checked, contiguous copy of `indices`, each multiplied by `stride`.
Tensor checked_rows(const Tensor& indices, int64_t rows, int64_t stride = 1) {
  Tensor checked = Tensor::empty(indices.sizes(), DType::Int64);
  set_offsets(checked, indices, {0, rows, stride, false, ErrorKind::Index});
  return checked;
}

// Each thread owns a range of the table's rows. It reads all the indices, and adds only the
// lookups of its own rows, so a row is summed in the order of the indices at any thread count.
template <class T>
void sum_lookups(T* table, int64_t begin, int64_t end, int64_t width, const T* gradients,
                 IntList indices, int64_t padding_idx, bool take_mean) {
  std::memset(table + begin * width, 0, (end - begin) * width * sizeof(T));
  Dims counts(take_mean ? end - begin : 0);
  for (int64_t lookup = 0; lookup < indices.size(); ++lookup) {
    const int64_t row = indices[lookup];
    if (row < begin || row >= end || row == padding_idx) continue;
    T* __restrict sum = table + row * width;
    const T* __restrict gradient = gradients + lookup * width;
    for (int64_t i = 0; i < width; ++i) sum[i] += gradient[i];
    if (take_mean) ++counts[row - begin];
  }
  for (int64_t row = 0; row < counts.size(); ++row) {
    if (counts[row] < 2) continue;
    T* sum = table + (begin + row) * width;
    for (int64_t i = 0; i < width; ++i) sum[i] /= static_cast<T>(counts[row]);
  }
}

double norm_of(const double* values, int64_t count, double order) {
  double total = order == -INFINITY ? INFINITY : 0;
  for (int64_t i = 0; i < count; ++i) {
    const double size = std::abs(values[i]);
    if (std::isinf(order)) {
      total = order > 0 ? std::max(total, size) : std::min(total, size);
    } else if (order == 0) {
      total += size != 0 ? 1 : 0;
    } else {
      total += order == 2 ? size * size : std::pow(size, order);
    }
  }
  return std::isinf(order) || order == 0 ? total : std::pow(total, 1 / order);
}

// The rows of `weight` at some offsets, in the shape of those offsets and then a row.
Selection select_rows(const Tensor& weight, const Tensor& offsets) {
  Dims sizes(offsets.sizes()), strides(offsets.dim());
  sizes.push_back(1);
  Tensor placed = offsets.alias(sizes, contiguous_strides(sizes), 0);
  sizes.back() = weight.size(1);
  strides.push_back(weight.stride(1));
  return {weight.alias(sizes, strides, weight.offset()), std::move(placed)};
}

}  // namespace

void embedding(const Tensor& result, const Tensor& weight, const Tensor& indices,
               int64_t /*padding_idx*/, bool /*scale_grad_by_freq*/, bool /*sparse*/) {
  read_selection(result,
                 select_rows(weight, checked_rows(indices, weight.size(0), weight.stride(0))));
}

void embedding_backward(const Tensor& result, const Tensor& grad_output, const Tensor& indices,
                        int64_t rows, int64_t padding_idx, bool scale_grad_by_freq) {
  const Tensor checked = checked_rows(indices, rows), gradients = contiguous(grad_output);
  const IntList lookups(checked.data<int64_t>(), checked.numel());
  const int64_t width = result.size(1);
  // Few pieces, because each of them reads all the indices.
  const int64_t grain =
      std::max(grain_for((gradients.numel() + result.numel()) / rows), rows / thread_count());
  visit_float(result.dtype(), [&]<class T>() {
    parallel_for(rows, grain, [&](int64_t begin, int64_t end) {
      sum_lookups(result.data<T>(), begin, end, width, gradients.data<T>(), lookups, padding_idx,
                  scale_grad_by_freq);
    });
  });
}

void embedding_renorm(const Tensor& weight, const Tensor& indices, double max_norm,
                      double norm_type) {
  // All rows are read before any is written, so one that is named twice is shrunk only once.
  const Selection selection =
      select_rows(weight, checked_rows(indices, weight.size(0), weight.stride(0)));
  const Tensor rows = Tensor::empty(selection.origin.sizes(), weight.dtype());
  read_selection(rows, selection);
  const Tensor exact = converted(rows, DType::Float64);
  const int64_t width = weight.size(1);
  parallel_for(indices.numel(), grain_for(width), [&](int64_t begin, int64_t end) {
    for (int64_t lookup = begin; lookup < end; ++lookup) {
      double* row = exact.data<double>() + lookup * width;
      const double norm = norm_of(row, width, norm_type);
      if (!(norm > max_norm)) continue;
      const double scale = max_norm / (norm + 1e-7);
      for (int64_t i = 0; i < width; ++i) row[i] *= scale;
    }
  });
  write_selection(selection, converted(exact, weight.dtype()));
}

void one_hot(const Tensor& result, const Tensor& input, int64_t num_classes) {
  const Tensor classes = contiguous(input);
  parallel_for(classes.numel(), grain_for(num_classes), [&](int64_t begin, int64_t end) {
    int64_t* row = result.data<int64_t>() + begin * num_classes;
    std::fill_n(row, (end - begin) * num_classes, 0);
    for (int64_t i = begin; i < end; ++i, row += num_classes) {
      const int64_t hot = classes.data<int64_t>()[i];
      check(hot >= 0, "Class values must be non-negative, but one is {}", hot);
      check(hot < num_classes, "Class values must be smaller than num_classes ({}), but one is {}",
            num_classes, hot);
      row[hot] = 1;
    }
  });
}

Tensor one_hot_to_largest(const Tensor& input) {
  check(input.numel() > 0, "cannot infer the number of classes from an empty tensor");
  const Tensor classes = contiguous(input, DType::Int64);
  const auto* first = classes.data<int64_t>();
  const int64_t largest = std::max<int64_t>(*std::max_element(first, first + classes.numel()), 0);
  return ops::_one_hot(input, checked_add(largest, 1));
}

}  // namespace glass::cpu

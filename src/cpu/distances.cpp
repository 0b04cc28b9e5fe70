// Kernels of the distances between all pairs. A task takes whole points of the first set.
#include "generated/distances.h"

#include "core/parallel.h"
#include "cpu/copy.h"
#include "cpu/vectorized/distances.h"
#include "generated/views.h"

namespace glass::cpu {
namespace {

// Calls `body(kernels, row, points)` for each row of `x1`, counted through the whole batch, with
// the rows of the same matrix of `x2` as the others.
template <class T, class Body>
void for_each_point(const Tensor& x1, const Tensor& x2, double p, const Body& body) {
  const Tensor rows = contiguous(x1), columns = contiguous(views::transpose(x2, -2, -1));
  const int64_t per_matrix = x1.size(-2), count = x2.size(-2), coordinates = x1.size(-1);
  const int64_t total = element_count(x1.sizes().first(x1.dim() - 1));
  parallel_for(total, grain_for(count * coordinates), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const T* const others = columns.data<T>() + row / per_matrix * count * coordinates;
      const PointAndOthers<T> points{
          rows.data<T>() + row * coordinates, others, count, count, coordinates, p};
      with_isa_for<T>([&]<Isa isa>() { body(DistanceKernels<isa, T>(), row, points); });
    }
  });
}

}  // namespace

void cdist(const Tensor& result, const Tensor& x1, const Tensor& x2, double p) {
  visit_float(result.dtype(), [&]<class T>() {
    for_each_point<T>(x1, x2, p, [&](auto kernels, int64_t row, const PointAndOthers<T>& points) {
      kernels.distances(points, result.data<T>() + row * points.count);
    });
  });
}

void pdist(const Tensor& result, const Tensor& input, double p) {
  visit_float(result.dtype(), [&]<class T>() {
    for_each_point<T>(input, input, p, [&](auto kernels, int64_t row, PointAndOthers<T> points) {
      const int64_t earlier_pairs = row * points.count - row * (row + 1) / 2;
      points.others += row + 1;
      points.count -= row + 1;
      kernels.distances(points, result.data<T>() + earlier_pairs);
    });
  });
}

void cdist_backward(const Tensor& result, const Tensor& grad_output, const Tensor& x1,
                    const Tensor& x2, double p, const Tensor& distances) {
  const Tensor grads = contiguous(grad_output, result.dtype());
  const Tensor lengths = contiguous(distances, result.dtype());
  visit_float(result.dtype(), [&]<class T>() {
    for_each_point<T>(x1, x2, p, [&](auto kernels, int64_t row, const PointAndOthers<T>& points) {
      const int64_t first = row * points.count;
      kernels.gradient(points, lengths.data<T>() + first, grads.data<T>() + first,
                       result.data<T>() + row * points.coordinates);
    });
  });
}

}  // namespace glass::cpu

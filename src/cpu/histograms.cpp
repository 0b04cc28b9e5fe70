// Kernels of histograms. Counts are integers and weights are summed in float64, so a bin of a
// float32 histogram keeps growing past 2^24.
#include "generated/histograms.h"

#include <cmath>

#include "cpu/fold.h"
#include "cpu/tally.h"
#include "generated/calculus.h"
#include "generated/extremes.h"
#include "generated/ranges.h"
#include "generated/reduction.h"
#include "generated/views.h"
#include "ops/operators.h"

namespace glass::cpu {
namespace {

struct Range {
  static Range of(const Tensor& data) {
    return {ops::min(data).item().to<double>(), ops::max(data).item().to<double>()};
  }

  // One that is a single point grows by `margin` on each side.
  Range checked(double margin) const {
    check(std::isfinite(low) && std::isfinite(high), "the range [{}, {}] is not finite", low, high);
    check(low <= high, "the range must rise, but goes from {} to {}", low, high);
    return low < high ? *this : Range{low - margin, high + margin};
  }

  double low;
  double high;
};

// Finds bins among rising edges. It first tries the bin that equal spacing would give.
template <class T>
class Axis {
 public:
  explicit Axis(const Tensor& edges)
      : edges_(edges.data<T>()),
        bins_(edges.numel() - 1),
        scale_(static_cast<T>(bins_) / (edges_[bins_] - edges_[0])) {}

  int64_t bins() const { return bins_; }

  // -1 for a value outside all the bins.
  int64_t bin_of(T value) const {
    if (!(value >= edges_[0] && value <= edges_[bins_])) return -1;
    const int64_t guess =
        std::clamp<int64_t>(convert<int64_t>((value - edges_[0]) * scale_), 0, bins_ - 1);
    if (value >= edges_[guess] && value < edges_[guess + 1]) return guess;
    return std::upper_bound(edges_ + 1, edges_ + bins_, value) - edges_ - 1;
  }

 private:
  const T* edges_;
  int64_t bins_;
  T scale_;
};

// The weight in each cell, as int64 if there are no weights and as float64 otherwise.
template <class T>
Tensor weigh_cells(IntList sizes, const Tensor& points, TensorList edges, const Tensor& weights) {
  SmallVector<Axis<T>, 4> axes;
  for (const Tensor& each : edges) axes.push_back(Axis<T>(each));
  const auto cell_of = [&axes, coordinates = points.data<T>()](int64_t point) {
    int64_t cell = 0;
    for (int64_t dim = 0; dim < axes.size(); ++dim) {
      const int64_t bin = axes[dim].bin_of(coordinates[point * axes.size() + dim]);
      if (bin < 0) return bin;
      cell = cell * axes[dim].bins() + bin;
    }
    return cell;
  };
  const int64_t count = element_count(points.sizes().first(points.dim() - 1));
  Tensor totals = Tensor::empty(sizes, weights.defined() ? DType::Float64 : DType::Int64);
  if (!weights.defined()) {
    tally(totals, count, cell_of);
    return totals;
  }
  fill_elements(totals, 0);
  auto* const total = totals.data<double>();
  const T* const weight = weights.data<T>();
  for (int64_t point = 0; point < count; ++point) {
    if (const int64_t cell = cell_of(point); cell >= 0) total[cell] += weight[point];
  }
  return totals;
}

}  // namespace

void histc(const Tensor& result, const Tensor& input, int64_t bins, double min, double max) {
  const Range range =
      (min == max && input.numel() > 0 ? Range::of(input) : Range{min, max}).checked(1);
  const Tensor values = input.is_dense() ? input : contiguous(input);
  const Tensor counts = Tensor::empty({bins}, DType::Int64);
  visit_float(input.dtype(), [&]<class T>() {
    const auto low = static_cast<T>(range.low), high = static_cast<T>(range.high);
    tally(counts, values.numel(), [=, value = values.data<T>()](int64_t i) -> int64_t {
      if (!(value[i] >= low && value[i] <= high)) return -1;
      const T place = (value[i] - low) * static_cast<T>(bins) / (high - low);
      return place < static_cast<T>(bins) ? static_cast<int64_t>(place) : bins - 1;
    });
  });
  copy_elements(result, counts);
}

void bin_edges(const Tensor& result, const Tensor& input, int64_t bins, std::optional<double> low,
               std::optional<double> high) {
  Range range{low.value_or(0), high.value_or(1)};
  if (!low && input.numel() > 0) range = Range::of(input);
  range = range.checked(0.5);
  cpu::linspace(result, range.low, range.high, bins + 1, {}, {});
}

void histogram(const Tensor& result, const Tensor& input, TensorList edges, const Tensor& weight,
               bool density) {
  Tensors packed;
  for (const Tensor& each : edges) packed.push_back(contiguous(each));
  Tensor totals = visit_float(input.dtype(), [&]<class T>() {
    return weigh_cells<T>(result.sizes(), contiguous(input), packed, contiguous(weight));
  });
  if (density) {
    totals = converted(totals, DType::Float64) / ops::sum(totals);
    for (int64_t dim = 0; dim < edges.size(); ++dim) {
      Dims line(edges.size(), 1);
      line[dim] = -1;
      totals = totals / ops::view(ops::diff(edges[dim]), line);
    }
  }
  copy_elements(result, totals);
}

}  // namespace glass::cpu

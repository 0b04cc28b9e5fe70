// Shape rules of histograms.
#include "generated/histograms.h"

namespace glass::shape {
namespace {

void check_bins(const Tensor& input, int64_t bins) {
  check(bins > 0, "there must be at least one bin, not {}", bins);
  if (!is_floating(input.dtype())) fail_unsupported(input.dtype());
}

}  // namespace

TensorSpec histc(const Tensor& input, int64_t bins, double /*min*/, double /*max*/) {
  check_bins(input, bins);
  return {{bins}, input.dtype()};
}

TensorSpec bin_edges(const Tensor& input, int64_t bins, std::optional<double> low,
                     std::optional<double> high) {
  check_bins(input, bins);
  check(low.has_value() == high.has_value(), "a range needs both of its ends");
  return {{checked_add(bins, 1)}, input.dtype()};
}

TensorSpec histogram(const Tensor& input, TensorList edges, const Tensor& weight,
                     bool /*density*/) {
  check(input.dim() >= 2 && input.size(-1) == edges.size(),
        "points of shape {} do not fit bins in {} dimensions", input.sizes(), edges.size());
  if (!is_floating(input.dtype()) || is_half(input.dtype())) fail_unsupported(input.dtype());
  Dims sizes;
  for (const Tensor& each : edges) {
    check(each.dim() == 1 && each.dtype() == input.dtype(),
          "the edges must be a vector of {}, not {} of shape {}", input.dtype(), each.dtype(),
          each.sizes());
    sizes.push_back(each.numel() - 1);
    check_bins(input, sizes.back());
  }
  if (weight.defined()) {
    const IntList points = input.sizes().first(input.dim() - 1);
    check(weight.sizes() == points && weight.dtype() == input.dtype(),
          "the weights must be {} of shape {}, not {} of shape {}", input.dtype(), points,
          weight.dtype(), weight.sizes());
  }
  return {sizes, input.dtype()};
}

}  // namespace glass::shape

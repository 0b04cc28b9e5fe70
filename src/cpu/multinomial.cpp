// Draws categories in proportion to their weights. See Note [The same draws as PyTorch].
#include <algorithm>
#include <cmath>

#include "core/allocator.h"
#include "cpu/fill_in_order.h"
#include "cpu/random.h"
#include "generated/random.h"

namespace glass::cpu {
namespace {

void check_weights(Span<double> weights) {
  bool any_positive = false;
  for (const double weight : weights) {
    check(weight >= 0 && weight < INFINITY,
          "the probability tensor contains either `inf`, `nan` or element < 0: {}", weight);
    any_positive |= weight > 0;
  }
  check(any_positive, "invalid multinomial distribution: the weights of a row are all zero");
}

// Looks each draw up in the running sum of the weights, which is rounded to `dtype`.
void draw_with_replacement(RandomStream& stream, Span<double> weights, DType dtype,
                           int64_t* samples, int64_t count) {
  const Scratch<double> running(weights.size());
  double* end = running.data() + weights.size();
  double total = 0;
  for (int64_t i = 0; i < weights.size(); ++i) {
    running[i] = total = rounded_to(dtype, total + weights[i]);
  }
  check(total < INFINITY, "the sum of the weights overflows {}", dtype);
  for (double* sum = running.data(); sum < end; ++sum) *sum = rounded_to(dtype, *sum / total);
  for (int64_t i = 0; i < count; ++i) {
    samples[i] = std::lower_bound(running.data(), end, unit_double(stream)) - running.data();
  }
}

struct Runner {
  double speed;
  int64_t category;
  bool operator<(const Runner& other) const {
    return speed != other.speed ? speed > other.speed : category < other.category;
  }
};

// The exponential race: each category's speed is its weight over an exponential draw, and the
// samples are the fastest, in order.
void draw_without_replacement(Span<double> weights, const double* units, DType dtype,
                              int64_t* samples, int64_t count) {
  const Scratch<Runner> leaders(count);  // a heap, with the slowest on top
  Runner* end = leaders.data() + count;
  // The draw -log(1 - u) is at least u, which rules out most categories without a logarithm.
  // The margin covers rounding, except in float16's narrow range.
  const double margin = dtype == DType::Float16 ? 0 : 0.97;
  for (int64_t i = 0; i < weights.size(); ++i) {
    if (i >= count && weights[i] < margin * leaders[0].speed * units[i]) continue;
    const double time = rounded_to(dtype, -std::log1p(-units[i]));
    const Runner runner{weights[i] > 0 ? rounded_to(dtype, weights[i] / time) : 0, i};
    if (i < count) {
      leaders[i] = runner;
      std::push_heap(leaders.data(), leaders.data() + i + 1);
    } else if (runner < leaders[0]) {
      std::pop_heap(leaders.data(), end);
      end[-1] = runner;
      std::push_heap(leaders.data(), end);
    }
  }
  std::sort_heap(leaders.data(), end);
  for (int64_t i = 0; i < count; ++i) samples[i] = leaders[i].category;
}

}  // namespace

void multinomial(const Tensor& result, const Tensor& input, int64_t num_samples, bool replacement,
                 Generator* generator) {
  const int64_t categories = input.size(-1);
  const int64_t rows = input.numel() / categories;
  const Tensor weights = contiguous(input, DType::Float64);
  const auto weights_of = [&](int64_t row) {
    return Span(weights.data<double>() + row * categories, categories);
  };
  for (int64_t row = 0; row < rows; ++row) check_weights(weights_of(row));
  auto* samples = result.data<int64_t>();

  const Generator::Lock stream(generator);
  if (replacement && num_samples > 1) {
    for (int64_t row = 0; row < rows; ++row) {
      draw_with_replacement(*stream, weights_of(row), compute_dtype(input.dtype()),
                            samples + row * num_samples, num_samples);
    }
    return;
  }
  const Tensor drawn = Tensor::empty(TensorSpec::like(input, DType::Float64));
  unit_doubles(*stream, drawn.data<double>(), drawn.numel());
  const Tensor units = contiguous(drawn);
  parallel_for(rows, grain_for(categories), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      draw_without_replacement(weights_of(row), units.data<double>() + row * categories,
                               input.dtype(), samples + row * num_samples, num_samples);
    }
  });
}

}  // namespace glass::cpu

// Kernels of the losses over classes. A sample is one line of the input along the classes.
#include "generated/cross_entropy.h"

#include <algorithm>

#include "core/allocator.h"
#include "cpu/copy.h"
#include "cpu/lines.h"
#include "cpu/vectorized/softmax.h"
#include "ops/loss.h"

namespace glass::cpu {
namespace {

// The class of each sample, and how much it counts.
template <class T>
class Targets {
 public:
  Targets(IntList sizes, const Tensor& target, const Tensor& weight, std::string_view reduction,
          int64_t ignore_index)
      : lines(sizes, sizes.size() == 1 ? 0 : 1),
        target_(contiguous(target, DType::Int64)),
        weight_(contiguous(weight)),
        classes_(target_.data<int64_t>()),
        weights_(weight_.data_or_null<T>()),
        ignore_index_(ignore_index),
        reduction_(parse_reduction(reduction)) {
    double total_weight = 0;
    for (int64_t sample = 0; sample < lines.count(); ++sample) {
      if (is_ignored(sample)) continue;
      check(classes_[sample] >= 0 && classes_[sample] < lines.length, ErrorKind::Index,
            "Target {} is out of bounds for {} classes", classes_[sample], lines.length);
      total_weight += weight_of(sample);
    }
    if (reduction_ == Reduction::Mean) divisor_ = total_weight;
  }

  bool is_ignored(int64_t sample) const { return classes_[sample] == ignore_index_; }
  // The offset of the sample's own class, in a contiguous tensor of the input's shape.
  int64_t offset_of(int64_t sample) const {
    return lines.start_of(sample) + classes_[sample] * lines.inner;
  }

  // Calls `body(piece, sample, offset_of(sample))` on the pool, for each sample that counts.
  template <class Body>
  void for_each_sample(const Body& body) const {
    parallel_tasks(piece_count(), [&](int64_t piece) {
      const int64_t first = piece * piece_length;
      const int64_t end = std::min(first + piece_length, lines.count());
      // Stepping from line to line spares two divisions for each sample.
      int64_t start = lines.start_of(first);
      int64_t column = first % lines.inner;
      for (int64_t sample = first; sample < end; ++sample, ++start) {
        if (!is_ignored(sample)) body(piece, sample, start + classes_[sample] * lines.inner);
        if (++column < lines.inner) continue;
        column = 0;
        start += (lines.length - 1) * lines.inner;
      }
    });
  }

  // Writes the loss, given `log_probability(sample, offset)` of each sample's class.
  template <class LogProbability>
  void write_loss(const Tensor& loss, LogProbability log_probability) const {
    // A cache line each, since threads write neighbouring ones.
    struct alignas(memory_alignment) Sum {
      double value = 0;
    };
    T* losses = loss.data<T>();
    std::fill_n(losses, loss.numel(), T{0});
    std::vector<Sum> sums(piece_count());
    for_each_sample([&](int64_t piece, int64_t sample, int64_t offset) {
      const T value = -log_probability(sample, offset) * weight_of(sample);
      if (reduction_ == Reduction::None) losses[sample] = value;
      sums[piece].value += value;
    });
    double total = 0;
    for (const Sum& sum : sums) total += sum.value;
    if (reduction_ != Reduction::None) *losses = static_cast<T>(total / divisor_);
  }

  // The gradient of the sample's unweighted loss, from the contiguous gradient of the result.
  T share_of(int64_t sample, const T* grad) const {
    if (is_ignored(sample)) return 0;
    if (reduction_ == Reduction::None) return grad[sample] * weight_of(sample);
    return *grad / static_cast<T>(divisor_) * weight_of(sample);
  }

  const Lines lines;

 private:
  static constexpr int64_t piece_length = 4096;

  int64_t piece_count() const { return divide_up(lines.count(), piece_length); }
  T weight_of(int64_t sample) const { return weights_ != nullptr ? weights_[classes_[sample]] : 1; }

  Tensor target_;
  Tensor weight_;
  const int64_t* classes_;
  const T* weights_;
  int64_t ignore_index_;
  Reduction reduction_;
  double divisor_ = 1;
};

}  // namespace

void nll_loss(const Tensor& result, const Tensor& input, const Tensor& target, const Tensor& weight,
              std::string_view reduction, int64_t ignore_index) {
  const Tensor logs = contiguous(input);
  visit_float(input.dtype(), [&]<class T>() {
    const Targets<T> targets(input.sizes(), target, weight, reduction, ignore_index);
    const T* log = logs.data<T>();
    targets.write_loss(result, [&](int64_t /*sample*/, int64_t offset) { return log[offset]; });
  });
}

void nll_loss_backward(const Tensor& result, const Tensor& grad_output, IntList sizes,
                       const Tensor& target, const Tensor& weight, std::string_view reduction,
                       int64_t ignore_index) {
  const Tensor grads = contiguous(grad_output);
  fill_elements(result, 0);
  visit_float(result.dtype(), [&]<class T>() {
    const Targets<T> targets(sizes, target, weight, reduction, ignore_index);
    const T* grad = grads.data<T>();
    T* slopes = result.data<T>();
    targets.for_each_sample([&](int64_t /*piece*/, int64_t sample, int64_t offset) {
      slopes[offset] = -targets.share_of(sample, grad);
    });
  });
}

void softmax_nll_loss(const Tensor& loss, const Tensor& probabilities, const Tensor& input,
                      const Tensor& target, const Tensor& weight, std::string_view reduction,
                      int64_t ignore_index) {
  const Tensor scores = contiguous(input);
  visit_float(input.dtype(), [&]<class T>() {
    const Targets<T> targets(input.sizes(), target, weight, reduction, ignore_index);
    const Lines& rows = targets.lines;
    const auto softmax = with_isa_for<T>([]<Isa isa>() { return SoftmaxKernels<isa, T>::forward; });
    const T* score = scores.data<T>();
    const Scratch<Normalizer<T>> normalizers(rows.count());
    const Scratch<T> logs(rows.count());
    rows.for_each_strip(1, [&](int64_t first, int64_t count) {
      const int64_t at = rows.start_of(first);
      softmax({count, rows.length, 1, false}, probabilities.data<T>() + at, score + at,
              &normalizers[first]);
      for (int64_t row = first; row < first + count; ++row) {
        if (targets.is_ignored(row)) continue;
        const auto [peak, total] = normalizers[row];
        logs[row] = score[targets.offset_of(row)] - peak - static_cast<T>(__builtin_log(total));
      }
    });
    targets.write_loss(loss, [&](int64_t row, int64_t /*offset*/) { return logs[row]; });
  });
}

void softmax_nll_loss_backward(const Tensor& result, const Tensor& grad_output,
                               const Tensor& probabilities, const Tensor& target,
                               const Tensor& weight, std::string_view reduction,
                               int64_t ignore_index) {
  const Tensor grads = contiguous(grad_output, result.dtype());
  const Tensor softmax = contiguous(probabilities);
  visit_float(result.dtype(), [&]<class T>() {
    const Targets<T> targets(result.sizes(), target, weight, reduction, ignore_index);
    const Lines& rows = targets.lines;
    const auto scale = with_isa_for<T>([]<Isa isa>() { return SoftmaxKernels<isa, T>::scale; });
    const T* probability = softmax.data<T>();
    const T* grad = grads.data<T>();
    T* slopes = result.data<T>();
    rows.for_each_strip(1, [&](int64_t first, int64_t count) {
      for (int64_t row = first; row < first + count; ++row) {
        const T share = targets.share_of(row, grad);
        scale(slopes + rows.start_of(row), probability + rows.start_of(row), rows.length, share);
        if (targets.is_ignored(row)) continue;
        const int64_t own = targets.offset_of(row);
        slopes[own] = (probability[own] - 1) * share;
      }
    });
  });
}

}  // namespace glass::cpu

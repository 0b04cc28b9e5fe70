// Kernels of the losses over classes. A sample is one line of the input along the classes.
#include "generated/cross_entropy.h"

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

  // Writes the loss, given the log-probability of each sample's class.
  template <class LogProbability>
  void write_loss(const Tensor& loss, LogProbability log_probability) const {
    T* losses = loss.data<T>();
    double total = 0;
    for (int64_t sample = 0; sample < lines.count(); ++sample) {
      const T value = is_ignored(sample) ? 0 : -log_probability(sample) * weight_of(sample);
      if (reduction_ == Reduction::None) losses[sample] = value;
      total += value;
    }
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
    targets.write_loss(result, [&](int64_t sample) { return log[targets.offset_of(sample)]; });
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
    for (int64_t sample = 0; sample < targets.lines.count(); ++sample) {
      if (targets.is_ignored(sample)) continue;
      slopes[targets.offset_of(sample)] = -targets.share_of(sample, grad);
    }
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
    targets.write_loss(loss, [&](int64_t row) { return logs[row]; });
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

// The CTC loss and its gradient, one sample to a task. See Note [States of an alignment].
#include "generated/ctc.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/parallel.h"
#include "cpu/copy.h"
#include "cpu/vectorized/ctc.h"

namespace glass::cpu {
namespace {

using States = std::vector<int64_t>;

// The class of each state of each sample.
std::vector<States> states_of(const Tensor& targets, IntList lengths, int64_t blank,
                              int64_t classes) {
  const Tensor labels = contiguous(targets, DType::Int64);
  const int64_t* row = labels.data<int64_t>();
  std::vector<States> samples;
  for (const int64_t length : lengths) {
    States& states = samples.emplace_back(2 * length + 1, blank);
    for (int64_t i = 0; i < length; ++i) {
      check(row[i] >= 0 && row[i] < classes, "target {} is out of range for {} classes", row[i],
            classes);
      states[2 * i + 1] = row[i];
    }
    row += labels.dim() == 2 ? labels.size(1) : length;
  }
  return samples;
}

// Follows all the paths through a sequence of states, a frame at a time.
template <class T>
class Paths {
 public:
  explicit Paths(States states)
      : states_(std::move(states)),
        skip_cost_(count(), impossible),
        arrivals_(count()),
        padded_(count() + padding, impossible) {
    for (int64_t state = 2; state < count(); ++state) {
      if (states_[state] != states_[state - 2]) skip_cost_[state] = 0;
    }
    padded_[padding] = 0;
  }

  int64_t count() const { return static_cast<int64_t>(states_.size()); }

  // Takes a frame, given by the log-probabilities of its classes.
  void advance(const T* logs) {
    T* current = padded_.data() + padding;
    arrive_(arrivals_.data(), current, skip_cost_.data(), count());
    for (int64_t i = 0; i < count(); ++i) current[i] = arrivals_[i] + logs[states_[i]];
  }

  // The log-probability of each state at the last frame, without and with what it emits there.
  const T* arrivals() const { return arrivals_.data(); }
  const T* current() const { return padded_.data() + padding; }

  // The log-probability of having finished: of being at the last label, or the blank after it.
  T finish() {
    arrive_(arrivals_.data(), current(), skip_cost_.data(), count());
    return arrivals_.back();
  }

 private:
  static constexpr T impossible = -std::numeric_limits<T>::infinity();
  static constexpr int64_t padding = 2;

  States states_;
  std::vector<T> skip_cost_;
  std::vector<T> arrivals_;
  std::vector<T> padded_;
  void (*arrive_)(T*, const T*, const T*,
                  int64_t) = with_isa_for<T>([]<Isa isa>() { return CtcLoops<isa, T>::arrive; });
};

// Line (i, j) of a contiguous tensor of three dimensions.
template <class T>
T* line(const Tensor& tensor, int64_t i, int64_t j) {
  return tensor.data<T>() + (i * tensor.sizes()[1] + j) * tensor.sizes()[2];
}

template <class T>
void sample_gradient(const Tensor& result, const Tensor& logs, const Tensor& log_alpha,
                     const States& states, int64_t sample, int64_t frames, T loss, T grad) {
  const auto scaled_exp = with_isa_for<T>([]<Isa isa>() { return CtcLoops<isa, T>::scaled_exp; });
  Paths<T> ends(States(states.rbegin(), states.rend()));
  const int64_t count = ends.count();
  std::vector<T> shares(count);
  for (int64_t frame = frames - 1; frame >= 0; --frame) {
    const T* frame_logs = line<T>(logs, frame, sample);
    const T* beginnings = line<T>(log_alpha, sample, frame);
    ends.advance(frame_logs);
    for (int64_t i = 0; i < count; ++i) {
      shares[i] = beginnings[i] + ends.arrivals()[count - 1 - i] + loss;
    }
    scaled_exp(shares.data(), shares.data(), 1, count);
    // The total is 1, but for the rounding that a long sequence gathers in all of the shares alike.
    double total = 0;
    for (const T share : shares) total += share;
    const auto scale = static_cast<T>(total > 0 ? grad / total : grad);
    T* slopes = line<T>(result, frame, sample);
    scaled_exp(slopes, frame_logs, grad, logs.size(2));
    for (int64_t i = 0; i < count; ++i) slopes[states[i]] -= shares[i] * scale;
  }
}

}  // namespace

void ctc_loss(const Tensor& losses, const Tensor& log_alpha, const Tensor& log_probs,
              const Tensor& targets, IntList input_lengths, IntList target_lengths, int64_t blank,
              bool /*zero_infinity*/) {
  const Tensor logs = contiguous(log_probs);
  const std::vector<States> states = states_of(targets, target_lengths, blank, logs.size(2));
  visit_float(logs.dtype(), [&]<class T>() {
    parallel_tasks(logs.size(1), [&](int64_t sample) {
      std::fill(line<T>(log_alpha, sample, 0), line<T>(log_alpha, sample + 1, 0), -INFINITY);
      Paths<T> paths(states[sample]);
      for (int64_t frame = 0; frame < input_lengths[sample]; ++frame) {
        paths.advance(line<T>(logs, frame, sample));
        std::copy_n(paths.current(), paths.count(), line<T>(log_alpha, sample, frame));
      }
      losses.data<T>()[sample] = -paths.finish();
    });
  });
}

void ctc_loss_backward(const Tensor& result, const Tensor& grad_output, const Tensor& log_probs,
                       const Tensor& targets, IntList input_lengths, IntList target_lengths,
                       const Tensor& losses, const Tensor& log_alpha, int64_t blank,
                       bool zero_infinity) {
  const Tensor logs = contiguous(log_probs);
  const Tensor grads = contiguous(grad_output, logs.dtype());
  const Tensor totals = contiguous(losses, logs.dtype());
  const Tensor beginnings = contiguous(log_alpha, logs.dtype());
  const int64_t classes = logs.size(2);
  const std::vector<States> states = states_of(targets, target_lengths, blank, classes);
  visit_float(logs.dtype(), [&]<class T>() {
    parallel_tasks(logs.size(1), [&](int64_t sample) {
      const T loss = totals.data<T>()[sample];
      const int64_t frames = input_lengths[sample];
      const bool is_possible = loss != INFINITY;
      if (is_possible) {
        sample_gradient(result, logs, beginnings, states[sample], sample, frames, loss,
                        grads.data<T>()[sample]);
      }
      for (int64_t frame = is_possible ? frames : 0; frame < logs.size(0); ++frame) {
        const bool is_zero = zero_infinity || frame >= frames;
        std::fill_n(line<T>(result, frame, sample), classes, is_zero ? 0 : NAN);
      }
    });
  });
}

}  // namespace glass::cpu

// Kernels for the normalizations: they lay out the operands and share the work among threads.
// Layer norm and RMS norm work on rows. Batch norm and group norm work on channels.
#include "generated/normalization.h"

#include <algorithm>
#include <cmath>

#include "core/allocator.h"
#include "core/parallel.h"
#include "cpu/copy.h"
#include "cpu/vectorized/normalization.h"
#include "ops/normalization.h"

namespace glass::cpu {
namespace {

void fill_if_defined(const Tensor& tensor, double value) {
  if (tensor.defined()) fill_elements(tensor, value);
}

// What normalizing no elements gives as their statistics.
void fill_empty_statistics(const Tensor& mean, const Tensor& rstd) {
  fill_if_defined(mean, 0);
  fill_if_defined(rstd, NAN);
}

// Holds contiguous operands. There is a row for each item of `rstd`.
struct RowOperands {
  RowOperands(const Tensor& input, const Tensor& weight, const Tensor& bias, const Tensor& mean,
              const Tensor& rstd)
      : input(contiguous(input)),
        weight(contiguous(weight, input.dtype())),
        bias(contiguous(bias, input.dtype())),
        mean(contiguous(mean)),
        rstd(contiguous(rstd)) {}

  template <class T>
  NormalizedRows<T> rows() const {
    return {input.numel() / rstd.numel(), input.data<T>(),        weight.data_or_null<T>(),
            bias.data_or_null<T>(),       mean.data_or_null<T>(), rstd.data<T>()};
  }

  Tensor input, weight, bias, mean, rstd;
};

void normalize_rows(const Tensor& result, const RowOperands& operands, double eps) {
  if (result.numel() == 0) return fill_empty_statistics(operands.mean, operands.rstd);
  visit_float(result.dtype(), [&]<class T>() {
    const auto forward = with_isa_for<T>([]<Isa isa>() { return RowNormKernels<isa, T>::forward; });
    const NormalizedRows<T> rows = operands.rows<T>();
    parallel_for(operands.rstd.numel(), grain_for(rows.width), [&](int64_t begin, int64_t end) {
      forward(rows, begin, end, eps, result.data<T>());
    });
  });
}

template <class T>
void differentiate_rows(const NormalizedRows<T>& rows, int64_t count, const T* grad, T* grad_input,
                        T* grad_weight, T* grad_bias) {
  const auto backward = with_isa_for<T>([]<Isa isa>() { return RowNormKernels<isa, T>::backward; });
  const auto add_rows = with_isa_for<T>([]<Isa isa>() { return RowNormKernels<isa, T>::add_rows; });
  // Each block of rows has its own sums for the parameters. See Note [Same bits at any thread
  // count].
  const int64_t block_rows = std::max(std::clamp<int64_t>(count / 8, 4, 64),
                                      std::min<int64_t>(grain_for(rows.width), 256));
  const int64_t blocks = divide_up(count, block_rows);
  const int64_t sums_width = grad_weight || grad_bias ? 2 * rows.width : 0;
  const Scratch<T> sums(blocks * sums_width);
  parallel_tasks(blocks, [&](int64_t block) {
    T* own_sums = sums.data() + block * sums_width;
    std::fill_n(own_sums, sums_width, 0);
    backward(rows, block * block_rows, std::min((block + 1) * block_rows, count), grad, grad_input,
             sums_width > 0 ? own_sums : nullptr);
  });
  add_rows(sums.data(), blocks, sums_width);
  if (grad_weight) std::copy_n(sums.data(), rows.width, grad_weight);
  if (grad_bias) std::copy_n(sums.data() + rows.width, rows.width, grad_bias);
}

// A dense tensor seen as [sets, rows, channels, plane]. Within a set, each group of neighbouring
// channels has one mean and one variance. That describes both norms in both memory formats:
//
//                  contiguous      channels last
//   batch norm     [1, N, C, HW]   [1, NHW, C, 1]
//   group norm     [N, 1, C, HW]   [N, HW, C, 1]
struct ChannelLayout {
  // Without `groups`, each channel is normalized over the whole batch.
  ChannelLayout(const Tensor& input, std::optional<int64_t> groups)
      : sets(groups ? input.size(0) : 1),
        channels(input.size(1)),
        plane(channel_norm_format(input) == MemoryFormat::Contiguous
                  ? element_count(input.sizes().from(2))
                  : 1),
        rows(input.numel() / (sets * channels * plane)),
        group_channels(groups ? channels / *groups : 1) {}

  int64_t group_elements() const { return rows * group_channels * plane; }

  int64_t sets, channels, plane, rows, group_channels;
};

// All the rows of a few whole groups. A strip is summed and then written while it is still in
// cache. Its rows come in blocks, which threads share when there are few strips, as there are with
// channels last.
template <class T>
class Strip {
 public:
  static int64_t channels_in(const ChannelLayout& layout) {
    const int64_t columns = std::max<int64_t>(1024, elements_per_grain / layout.rows);
    return std::min(round_up(divide_up(columns, layout.plane), layout.group_channels),
                    layout.channels);
  }
  static int64_t block_rows_in(const ChannelLayout& layout) {
    const int64_t columns = channels_in(layout) * layout.plane;
    return std::min<int64_t>(divide_up(2 * elements_per_grain, columns), 256);
  }

  Strip(const ChannelLayout& layout, int64_t set, int64_t first_channel)
      : set(set),
        first_channel(first_channel),
        channels(std::min(channels_in(layout), layout.channels - first_channel)),
        first_group((set * layout.channels + first_channel) / layout.group_channels),
        layout_(layout),
        block_rows_(block_rows_in(layout)),
        blocks_(divide_up(layout.rows, block_rows_)),
        factors_(4 * channels),
        sums_(blocks_ * channels) {}

  ChannelMap<T> map() const {
    return {&factors_[0], &factors_[channels], &factors_[2 * channels], &factors_[3 * channels]};
  }

  // Each channel's sums about the map's centre.
  const CentredSums* sum(const T* input, const T* grad) const {
    const auto kernel = with_isa_for<T>([]<Isa isa>() { return ChannelNormKernels<isa, T>::sum; });
    parallel_tasks(blocks_, [&](int64_t block) {
      kernel(tile(block), input + start(block), grad ? grad + start(block) : nullptr, map().centre,
             &sums_[block * channels]);
    });
    for (int64_t block = 1; block < blocks_; ++block) {
      for (int64_t i = 0; i < channels; ++i) {
        sums_[i].add(sums_[block * channels + i]);
      }
    }
    return sums_.data();
  }

  void apply(const T* input, const T* grad, T* result) const {
    const auto kernel =
        with_isa_for<T>([]<Isa isa>() { return ChannelNormKernels<isa, T>::apply; });
    parallel_tasks(blocks_, [&](int64_t block) {
      kernel(tile(block), input + start(block), grad ? grad + start(block) : nullptr, map(),
             result + start(block));
    });
  }

  const int64_t set;
  const int64_t first_channel;
  const int64_t channels;
  const int64_t first_group;  // counted over all the sets

 private:
  ChannelTile tile(int64_t block) const {
    return {std::min(block_rows_, layout_.rows - block * block_rows_),
            layout_.channels * layout_.plane, channels, layout_.plane};
  }
  int64_t start(int64_t block) const {
    const int64_t row = set * layout_.rows + block * block_rows_;
    return (row * layout_.channels + first_channel) * layout_.plane;
  }

  const ChannelLayout& layout_;
  int64_t block_rows_;
  int64_t blocks_;
  Scratch<T> factors_;
  Scratch<CentredSums> sums_;
};

template <class T>
void for_each_strip(const ChannelLayout& layout, FunctionRef<void(const Strip<T>&)> body) {
  const int64_t channels = Strip<T>::channels_in(layout);
  const int64_t per_set = divide_up(layout.channels, channels);
  const int64_t count = layout.sets * per_set;
  const auto run = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      body(Strip<T>(layout, i / per_set, i % per_set * channels));
    }
  };
  const int64_t blocks = divide_up(layout.rows, Strip<T>::block_rows_in(layout));
  if (count < blocks && count < int64_t{4} * thread_count()) return run(0, count);
  parallel_for(count, grain_for(layout.rows * channels * layout.plane), run);
}

// Writes the mean and the variance of the strip's groups. See Note [Variance in one pass].
template <class T>
void measure(const ChannelLayout& layout, const Strip<T>& strip, const T* input, T* mean,
             double* variance) {
  const double inverse_count = 1 / static_cast<double>(layout.group_elements());
  T* centre = strip.map().centre;
  std::fill_n(centre, strip.channels, 0);
  for (int pass = 0; pass < 2; ++pass) {
    const CentredSums* sums = strip.sum(input, nullptr);
    bool accurate = true;
    int64_t group = strip.first_group;
    for (int64_t first = 0; first < strip.channels; first += layout.group_channels, ++group) {
      CentredSums total{};
      for (int64_t i = first; i < first + layout.group_channels; ++i) {
        total.add(sums[i]);
      }
      const Moments moments(total, centre[first], inverse_count);
      mean[group] = static_cast<T>(moments.mean);
      variance[group] = moments.variance;
      std::fill_n(centre + first, layout.group_channels, mean[group]);
      accurate = accurate && moments.accurate;
    }
    if (accurate) return;
  }
}

// Holds dense operands, with the input in the memory format of `result`.
struct ChannelOperands {
  ChannelOperands(const Tensor& result, const Tensor& input, const Tensor& weight,
                  const Tensor& bias, const Tensor& mean, const Tensor& rstd,
                  std::optional<int64_t> groups)
      : layout(result, groups),
        input(contiguous(input, channel_norm_format(result))),
        weight(contiguous(weight, input.dtype())),
        bias(contiguous(bias, input.dtype())),
        mean(contiguous(mean)),
        rstd(contiguous(rstd)) {}

  ChannelLayout layout;
  Tensor input, weight, bias, mean, rstd;
};

// With `training` this finds the mean and the variance, and otherwise it is given them.
void normalize_channels(const Tensor& result, const ChannelOperands& operands, double* variance,
                        bool training, double eps) {
  visit_float(result.dtype(), [&]<class T>() {
    const ChannelLayout& layout = operands.layout;
    const T* input = operands.input.data<T>();
    const T* weight = operands.weight.data_or_null<T>();
    const T* bias = operands.bias.data_or_null<T>();
    T* mean = operands.mean.data<T>();
    T* rstd = operands.rstd.data<T>();
    for_each_strip<T>(layout, [&](const Strip<T>& strip) {
      if (training) measure(layout, strip, input, mean, variance);
      const ChannelMap<T> map = strip.map();
      int64_t group = strip.first_group;
      for (int64_t first = 0; first < strip.channels; first += layout.group_channels, ++group) {
        rstd[group] = static_cast<T>(1 / std::sqrt(variance[group] + eps));
        for (int64_t i = first; i < first + layout.group_channels; ++i) {
          map.centre[i] = mean[group];
          map.scale[i] = weight ? weight[strip.first_channel + i] * rstd[group] : rstd[group];
          map.shift[i] = bias ? bias[strip.first_channel + i] : 0;
        }
      }
      strip.apply(input, nullptr, result.data<T>());
    });
  });
}

// Writes the strip's part of `grad_input` unless that is null, and to `parameter_sums` what each
// channel adds to the gradients of the bias and the weight.
template <class T>
void differentiate_strip(const ChannelOperands& operands, const Strip<T>& strip, bool training,
                         const T* grad, T* grad_input, CentredSums* parameter_sums) {
  const ChannelLayout& layout = operands.layout;
  const double inverse_count = 1 / static_cast<double>(layout.group_elements());
  const T* input = operands.input.data<T>();
  const T* weight = operands.weight.data_or_null<T>();
  const T* mean = operands.mean.data<T>() + strip.first_group;
  const T* rstds = operands.rstd.data<T>() + strip.first_group;
  const ChannelMap<T> map = strip.map();
  for (int64_t first = 0; first < strip.channels; first += layout.group_channels) {
    std::fill_n(map.centre + first, layout.group_channels, *mean++);
  }
  const CentredSums* sums = strip.sum(input, grad);
  for (int64_t first = 0; first < strip.channels; first += layout.group_channels) {
    const double rstd = *rstds++;
    CentredSums total{};
    for (int64_t i = first; i < first + layout.group_channels; ++i) {
      const double factor = weight ? weight[strip.first_channel + i] * rstd : rstd;
      parameter_sums[i] = {sums[i].plain, sums[i].weighted * rstd};
      total.plain += factor * sums[i].plain;
      total.weighted += factor * sums[i].weighted;
      map.grad_scale[i] = static_cast<T>(factor);
    }
    // These two are the gradient that flows through the variance and through the mean.
    const auto scale = static_cast<T>(-total.weighted * rstd * rstd * inverse_count);
    const auto shift = static_cast<T>(-total.plain * inverse_count);
    std::fill_n(map.scale + first, layout.group_channels, scale);
    std::fill_n(map.shift + first, layout.group_channels, shift);
  }
  if (!grad_input) return;
  if (training) return strip.apply(input, grad, grad_input);
  std::fill_n(map.centre, strip.channels, 0);
  std::fill_n(map.shift, strip.channels, 0);
  std::copy_n(map.grad_scale, strip.channels, map.scale);
  strip.apply(grad, nullptr, grad_input);
}

// running = (1 - momentum) * running + momentum * correction * measured
template <class T, class Measured>
void update_running(const Tensor& running, DType dtype, const Measured* measured, double correction,
                    double momentum) {
  const Tensor dense = contiguous(running, dtype);
  T* values = dense.data<T>();
  for (int64_t i = 0; i < dense.numel(); ++i) {
    values[i] = static_cast<T>((1 - momentum) * values[i] + momentum * correction * measured[i]);
  }
  if (!dense.is(running)) copy_elements(running, dense);
}

}  // namespace

void layer_norm(const Tensor& result, const Tensor& mean, const Tensor& rstd, const Tensor& input,
                IntList /*normalized_shape*/, const Tensor& weight, const Tensor& bias,
                double eps) {
  normalize_rows(result, {input, weight, bias, mean, rstd}, eps);
}

void rms_norm(const Tensor& result, const Tensor& rstd, const Tensor& input,
              IntList /*normalized_shape*/, const Tensor& weight, double eps) {
  normalize_rows(result, {input, weight, Tensor(), Tensor(), rstd}, eps);
}

void row_norm_backward(const Tensor& grad_input, const Tensor& grad_weight, const Tensor& grad_bias,
                       const Tensor& grad_output, const Tensor& input, IntList /*normalized_shape*/,
                       const Tensor& weight, const Tensor& mean, const Tensor& rstd, double /*eps*/,
                       IntList /*wanted*/) {
  if (input.numel() == 0) {
    fill_if_defined(grad_weight, 0);
    return fill_if_defined(grad_bias, 0);
  }
  const RowOperands operands(input, weight, Tensor(), mean, rstd);
  const Tensor grad = contiguous(grad_output, input.dtype());
  visit_float(input.dtype(), [&]<class T>() {
    differentiate_rows(operands.rows<T>(), rstd.numel(), grad.data<T>(),
                       grad_input.data_or_null<T>(), grad_weight.data_or_null<T>(),
                       grad_bias.data_or_null<T>());
  });
}

void batch_norm_training(const Tensor& result, const Tensor& mean, const Tensor& rstd,
                         const Tensor& input, const Tensor& weight, const Tensor& bias,
                         const Tensor& running_mean, const Tensor& running_var, double momentum,
                         double eps) {
  if (input.numel() == 0) return fill_empty_statistics(mean, rstd);
  const ChannelOperands operands(result, input, weight, bias, mean, rstd, std::nullopt);
  const Scratch<double> variance(mean.numel());
  normalize_channels(result, operands, variance.data(), true, eps);
  if (!running_mean.defined()) return;
  const auto count = static_cast<double>(operands.layout.group_elements());
  visit_float(input.dtype(), [&]<class T>() {
    update_running<T>(running_mean, input.dtype(), mean.data<T>(), 1, momentum);
    update_running<T>(running_var, input.dtype(), variance.data(), count / (count - 1), momentum);
  });
}

void batch_norm_evaluation(const Tensor& result, const Tensor& mean, const Tensor& rstd,
                           const Tensor& input, const Tensor& weight, const Tensor& bias,
                           const Tensor& running_mean, const Tensor& running_var, double eps) {
  if (input.numel() == 0) return fill_empty_statistics(mean, rstd);
  copy_elements(mean, running_mean);
  const Tensor variance = contiguous(running_var, DType::Float64);
  normalize_channels(result, {result, input, weight, bias, mean, rstd, std::nullopt},
                     variance.data<double>(), false, eps);
}

void group_norm(const Tensor& result, const Tensor& mean, const Tensor& rstd, const Tensor& input,
                int64_t num_groups, const Tensor& weight, const Tensor& bias, double eps) {
  if (input.numel() == 0) return fill_empty_statistics(mean, rstd);
  const Scratch<double> variance(mean.numel());
  normalize_channels(result, {result, input, weight, bias, mean, rstd, num_groups}, variance.data(),
                     true, eps);
}

void channel_norm_backward(const Tensor& grad_input, const Tensor& grad_weight,
                           const Tensor& grad_bias, const Tensor& grad_output, const Tensor& input,
                           const Tensor& weight, const Tensor& mean, const Tensor& rstd,
                           std::optional<int64_t> num_groups, bool training, double /*eps*/,
                           IntList /*wanted*/) {
  if (input.numel() == 0) {
    fill_if_defined(grad_weight, 0);
    return fill_if_defined(grad_bias, 0);
  }
  const Tensor& model = grad_input.defined() ? grad_input : input;
  const ChannelOperands operands(model, input, weight, Tensor(), mean, rstd, num_groups);
  const ChannelLayout& layout = operands.layout;
  const Tensor grad = contiguous(grad_output, input.dtype(), channel_norm_format(model));
  const Scratch<CentredSums> sums(layout.sets * layout.channels);
  visit_float(input.dtype(), [&]<class T>() {
    for_each_strip<T>(layout, [&](const Strip<T>& strip) {
      differentiate_strip(operands, strip, training, grad.data<T>(), grad_input.data_or_null<T>(),
                          &sums[strip.set * layout.channels + strip.first_channel]);
    });
    T* weight_sums = grad_weight.data_or_null<T>();
    T* bias_sums = grad_bias.data_or_null<T>();
    for (int64_t channel = 0; channel < layout.channels; ++channel) {
      CentredSums total{};
      for (int64_t set = 0; set < layout.sets; ++set) {
        total.add(sums[set * layout.channels + channel]);
      }
      if (weight_sums) weight_sums[channel] = static_cast<T>(total.weighted);
      if (bias_sums) bias_sums[channel] = static_cast<T>(total.plain);
    }
  });
}

}  // namespace glass::cpu

// The short-time Fourier transform and its inverse.
#include "generated/spectrogram.h"

#include <algorithm>
#include <atomic>

#include "generated/complex.h"
#include "generated/extremes.h"
#include "generated/factories.h"
#include "generated/fft.h"
#include "generated/padding.h"
#include "generated/views.h"
#include "ops/fft.h"
#include "ops/operators.h"

namespace glass {
namespace {

using Count = std::optional<int64_t>;
using Choice = std::optional<bool>;

void warn_once(std::atomic<bool>& has_warned, const char* message) {
  if (!has_warned.exchange(true)) host.warn(message);
}

// How a signal is cut into frames of `size` samples, `hop` apart, each tapered by a window.
struct Framing {
  Framing(int64_t n_fft, Count hop_length, Count win_length, const Tensor& window)
      : size(n_fft), hop(hop_length.value_or(n_fft / 4)), width(win_length.value_or(n_fft)) {
    check(size > 0, "expected 0 < n_fft, but got n_fft={}", size);
    check(hop > 0, "expected hop_length > 0, but got hop_length={}", hop);
    check(width > 0 && width <= size,
          "expected 0 < win_length <= n_fft, but got win_length={} and n_fft={}", width, size);
    if (window.defined()) {
      check(window.dim() == 1 && window.size(0) == width,
            "the window must have the shape [{}] that win_length gives, but has {}", width,
            window.sizes());
    } else {
      static std::atomic<bool> has_warned = false;
      warn_once(has_warned,
                "A window was not provided, so the frames have sharp edges that leak into other "
                "frequencies; pass window=torch.ones(n_fft) if that is meant");
    }
  }

  // Adds the zeros that lie on either side of a window in its frame.
  Tensor with_margins(const Tensor& tensor) const {
    const int64_t before = (size - width) / 2;
    return width == size ? tensor : ops::constant_pad_nd(tensor, {before, size - width - before});
  }

  // The window, as long as a frame. With none given, it is flat and of `input`'s precision.
  Tensor taper(const Tensor& window, const Tensor& input) const {
    return with_margins(
        window.defined() ? window : ops::new_ones(input, {width}, real_dtype(input.dtype())));
  }

  // Adds `[..., frame, sample]` up into `[..., time]`.
  Tensor overlap_add(const Tensor& frames) const {
    const int64_t length = checked_add(size, checked_multiply(hop, frames.size(-2) - 1));
    if (frames.dim() == 2) return ops::_as_strided_sum(frames, length, {hop, 1}, 0);
    const int64_t batch = frames.size(0);
    const Tensor flat =
        ops::_as_strided_sum(frames, checked_multiply(batch, length), {length, hop, 1}, 0);
    return ops::view(flat, {batch, length});
  }

  int64_t size;
  int64_t hop;
  int64_t width;  // of the window
};

bool holds_complex(const Tensor& tensor) { return tensor.defined() && is_complex(tensor.dtype()); }

Tensor pad_both_ends(const Tensor& signal, int64_t width, std::string_view mode) {
  if (holds_complex(signal)) {
    return ops::complex(pad_both_ends(ops::real(signal), width, mode),
                        pad_both_ends(ops::imag(signal), width, mode));
  }
  return ops::squeeze(ops::pad(ops::unsqueeze(signal, -2), {width, width}, mode), -2);
}

// Dividing by the windows' summed squares undoes the tapering, unless a sample had no weight.
void check_coverage(const Tensor& weights) {
  constexpr double least_weight = 1e-11;
  if (weights.is_meta()) return;
  const auto least = ops::min(ops::abs(ops::detach(weights))).item().to<double>();
  check(!(least < least_weight),
        "window overlap add min: the windows give some samples a weight of only {}, so the signal "
        "cannot be recovered; use a shorter hop_length, or center=True",
        least);
}

}  // namespace

Tensor composite::stft(const Tensor& input, int64_t n_fft, Count hop_length, Count win_length,
                       const Tensor& window, bool center, std::string_view pad_mode,
                       bool normalized, Choice onesided, Choice return_complex,
                       Choice align_to_window) {
  check(is_differentiable(input.dtype()),
        "expected a tensor of floating point or complex values, but got {}", input.dtype());
  check(input.dim() == 1 || input.dim() == 2, "expected a 1D or 2D tensor, but got shape {}",
        input.sizes());
  const bool has_complex = holds_complex(input) || holds_complex(window);
  check(has_complex || return_complex, "real inputs need the return_complex parameter; pass True");
  check(!has_complex || !onesided.value_or(false),
        "Cannot have onesided output if window or input is complex");
  check(!center || !align_to_window, "align_to_window should only be set when center=False");
  const Framing framing(n_fft, hop_length, win_length, window);

  Tensor signal = center ? pad_both_ends(input, n_fft / 2, pad_mode) : input;
  check(n_fft <= signal.size(-1), "n_fft={} is longer than the signal, which has {} samples", n_fft,
        signal.size(-1));
  if (align_to_window.value_or(false)) signal = framing.with_margins(signal);
  Tensor frames = ops::unfold(signal, -1, n_fft, framing.hop);
  if (window.defined() || framing.width < n_fft) frames = frames * framing.taper(window, input);

  const int64_t scaling = normalized ? by_root_of_size : unscaled;
  const Tensor spectra = onesided.value_or(!has_complex)
                             ? ops::_fft_to_half(frames, {-1}, scaling, /*forward=*/true)
                             : ops::_fft_to_complex(frames, {-1}, scaling, /*forward=*/true);
  Tensor result = ops::transpose(spectra, -1, -2);
  if (return_complex.value_or(true)) return result;
  static std::atomic<bool> has_warned = false;
  warn_once(has_warned,
            "stft with return_complex=False is deprecated; pass True, and use view_as_real");
  return ops::view_as_real(result);
}

Tensor composite::istft(const Tensor& input, int64_t n_fft, Count hop_length, Count win_length,
                        const Tensor& window, bool center, bool normalized, Choice onesided,
                        Count length, bool return_complex) {
  check(holds_complex(input), "the input must be complex, as stft returns it, but is {}",
        input.dtype());
  check((input.dim() == 2 || input.dim() == 3) && input.numel() > 0,
        "expected [frequency, frame] or a batch of such, and not empty, but got shape {}",
        input.sizes());
  const Framing framing(n_fft, hop_length, win_length, window);
  check(framing.hop <= framing.width,
        "expected 0 < hop_length <= win_length, but got hop_length={} and win_length={}",
        framing.hop, framing.width);
  const bool is_onesided = onesided.value_or(input.size(-2) != n_fft);
  const int64_t half = n_fft / 2 + 1;
  check(input.size(-2) == (is_onesided ? half : n_fft),
        "n_fft={} gives {} frequencies, but the input has {}", n_fft, is_onesided ? half : n_fft,
        input.size(-2));
  check(!return_complex || !is_onesided, "a onesided input cannot have return_complex=True");
  check(return_complex || !holds_complex(window), "a complex window needs return_complex=True");

  const Tensor spectra = ops::transpose(input, -1, -2);
  const int64_t scaling = normalized ? by_root_of_size : by_size;
  const Tensor frames =
      return_complex
          ? ops::_fft_to_complex(spectra, {-1}, scaling, /*forward=*/false)
          : ops::_fft_to_real(ops::narrow(spectra, -1, 0, half), {-1}, scaling, false, n_fft);
  const Tensor taper = framing.taper(window, input);
  const Tensor sums = framing.overlap_add(frames * taper);
  const Tensor weights = framing.overlap_add(ops::expand(taper * taper, frames.sizes().last(2)));

  const int64_t start = center ? n_fft / 2 : 0;
  const int64_t wanted = length.value_or(sums.size(-1) - 2 * start);
  check(wanted > 0, "the signal would have {} samples", wanted);
  const int64_t kept = std::min(wanted, sums.size(-1) - start);
  const Tensor kept_weights = ops::narrow(weights, -1, start, kept);
  check_coverage(kept_weights);
  Tensor signal = ops::narrow(sums, -1, start, kept) / kept_weights;
  if (kept == wanted) return signal;
  static std::atomic<bool> has_warned = false;
  warn_once(has_warned,
            "The length of signal is shorter than the length parameter, so zeros follow it");
  return ops::constant_pad_nd(signal, {0, wanted - kept});
}

}  // namespace glass

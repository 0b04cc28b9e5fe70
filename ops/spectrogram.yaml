# The short-time Fourier transform, its inverse, and the windows that taper its frames.

- op: >
    stft(Tensor input, int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None,
    bool center=True, str pad_mode="reflect", bool normalized=False, bool? onesided=None,
    bool? return_complex=None, bool? align_to_window=None) -> Tensor
  doc: The spectra of a signal's overlapping frames, as `[batch, frequency, frame]`.
  composite: stft
  complex: same
  autocast: float32
  variants: [function, method]

- op: >
    istft(Tensor input, int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None,
    bool center=True, bool normalized=False, bool? onesided=None, int? length=None,
    bool return_complex=False) -> Tensor
  doc: The signal whose `stft` is nearest to `input`.
  composite: istft
  complex: same
  variants: [function, method]

- op: >
    hann_window(int window_length, bool periodic=True, *, DType? dtype=None,
    Device? device=None) -> Tensor
  doc: One period of a cosine, from 0 up to 1 and back.
  composite: hann_window
  factory: true
  variants: [function]

- op: >
    hamming_window(int window_length, bool periodic=True, float alpha=0.54, float beta=0.46, *,
    DType? dtype=None, Device? device=None) -> Tensor
  doc: One period of `alpha - beta * cos`.
  composite: hamming_window
  factory: true
  variants: [function]

- op: >
    blackman_window(int window_length, bool periodic=True, *, DType? dtype=None,
    Device? device=None) -> Tensor
  doc: A window of three cosine terms, with lower side lobes than `hann_window`.
  composite: blackman_window
  factory: true
  variants: [function]

- op: >
    bartlett_window(int window_length, bool periodic=True, *, DType? dtype=None,
    Device? device=None) -> Tensor
  doc: A triangle, from 0 up to 1 and back.
  composite: bartlett_window
  factory: true
  variants: [function]

- op: >
    kaiser_window(int window_length, bool periodic=True, float beta=12.0, *, DType? dtype=None,
    Device? device=None) -> Tensor
  doc: A window made from the Bessel function `i0`, which narrows as `beta` grows.
  composite: kaiser_window
  factory: true
  variants: [function]

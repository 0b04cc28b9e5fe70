# Discrete Fourier transforms, which Python knows as `glasstorch.fft`. Three primitives do the work.
# Their `scaling` divides the result by 1 (0), the root of the signal's size (1) or its size (2).

- op: _fft_to_complex(Tensor input, int[] dim, int scaling, bool forward) -> Tensor
  doc: All the frequencies of a real or complex signal.
  shape: fft_to_complex
  kernel: fft_to_complex
  complex: same
  gradient: {input: "gradient::fft_to_complex(grad, input.dtype(), dim, scaling, forward)"}
  node: FftC2CBackward0

- op: _fft_to_half(Tensor input, int[] dim, int scaling, bool forward) -> Tensor
  doc: The frequencies of a real signal that are not negative in the last of `dim`.
  shape: fft_to_half
  kernel: fft_to_half
  gradient: {input: "gradient::fft_to_half(grad, input.sizes(), dim, scaling, forward)"}
  node: FftR2CBackward0

- op: _fft_to_real(Tensor input, int[] dim, int scaling, bool forward, int length) -> Tensor
  doc: The real signal, `length` long in the last of `dim`, that has this half of a spectrum.
  shape: fft_to_real
  kernel: fft_to_real
  complex: same
  gradient: {input: "gradient::fft_to_real(grad, dim, scaling, forward)"}
  node: FftC2RBackward0

- op: fft_fft(Tensor input, int? n=None, int dim=-1, str? norm=None) -> Tensor
  doc: The discrete Fourier transform along one dimension.
  composite: fft
  complex: same
  autocast: float32
  variants: [out]

- op: fft_fft2(Tensor input, int[1]? s=None, int[1]? dim=[-2, -1], str? norm=None) -> Tensor
  doc: The discrete Fourier transform over two dimensions.
  composite: fftn
  complex: same
  autocast: float32
  variants: [out]

- op: fft_fftn(Tensor input, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  doc: The discrete Fourier transform over several dimensions.
  composite: fftn
  complex: same
  autocast: float32
  variants: [out]

- op: fft_ifft(Tensor input, int? n=None, int dim=-1, str? norm=None) -> Tensor
  doc: The inverse of `fft`, along one dimension.
  composite: ifft
  complex: same
  autocast: float32
  variants: [out]

- op: fft_ifft2(Tensor input, int[1]? s=None, int[1]? dim=[-2, -1], str? norm=None) -> Tensor
  doc: The inverse of `fft2`, over two dimensions.
  composite: ifftn
  complex: same
  autocast: float32
  variants: [out]

- op: fft_ifftn(Tensor input, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  doc: The inverse of `fftn`, over several dimensions.
  composite: ifftn
  complex: same
  autocast: float32
  variants: [out]

- op: fft_rfft(Tensor input, int? n=None, int dim=-1, str? norm=None) -> Tensor
  doc: The non-negative frequencies of a real signal along one dimension.
  composite: rfft
  complex: same
  autocast: float32
  variants: [out]

- op: fft_rfft2(Tensor input, int[1]? s=None, int[1]? dim=[-2, -1], str? norm=None) -> Tensor
  doc: The non-negative frequencies of a real signal over two dimensions.
  composite: rfftn
  complex: same
  autocast: float32
  variants: [out]

- op: fft_rfftn(Tensor input, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  doc: The non-negative frequencies of a real signal over several dimensions.
  composite: rfftn
  complex: same
  autocast: float32
  variants: [out]

- op: fft_irfft(Tensor input, int? n=None, int dim=-1, str? norm=None) -> Tensor
  doc: The inverse of `rfft`, along one dimension.
  composite: irfft
  complex: same
  autocast: float32
  variants: [out]

- op: fft_irfft2(Tensor input, int[1]? s=None, int[1]? dim=[-2, -1], str? norm=None) -> Tensor
  doc: The inverse of `rfft2`, over two dimensions.
  composite: irfftn
  complex: same
  autocast: float32
  variants: [out]

- op: fft_irfftn(Tensor input, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  doc: The inverse of `rfftn`, over several dimensions.
  composite: irfftn
  complex: same
  autocast: float32
  variants: [out]

- op: fft_hfft(Tensor input, int? n=None, int dim=-1, str? norm=None) -> Tensor
  doc: The real spectrum of a Hermitian signal, given by its first half, along one dimension.
  composite: hfft
  complex: same
  autocast: float32
  variants: [out]

- op: fft_hfft2(Tensor input, int[1]? s=None, int[1]? dim=[-2, -1], str? norm=None) -> Tensor
  doc: The real spectrum of a Hermitian signal, given by its first half, over two dimensions.
  composite: hfftn
  complex: same
  autocast: float32
  variants: [out]

- op: fft_hfftn(Tensor input, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  doc: The real spectrum of a Hermitian signal, given by its first half, over several dimensions.
  composite: hfftn
  complex: same
  autocast: float32
  variants: [out]

- op: fft_ihfft(Tensor input, int? n=None, int dim=-1, str? norm=None) -> Tensor
  doc: The inverse of `hfft`, along one dimension.
  composite: ihfft
  complex: same
  autocast: float32
  variants: [out]

- op: fft_ihfft2(Tensor input, int[1]? s=None, int[1]? dim=[-2, -1], str? norm=None) -> Tensor
  doc: The inverse of `hfft2`, over two dimensions.
  composite: ihfftn
  complex: same
  autocast: float32
  variants: [out]

- op: fft_ihfftn(Tensor input, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  doc: The inverse of `hfftn`, over several dimensions.
  composite: ihfftn
  complex: same
  autocast: float32
  variants: [out]

- op: fft_fftfreq(int n, float d=1.0, *, DType? dtype=None, Device? device=None) -> Tensor
  doc: The frequency of each element of `fft`, for `n` samples that are `d` apart.
  composite: fftfreq
  factory: true
  variants: [out]

- op: fft_rfftfreq(int n, float d=1.0, *, DType? dtype=None, Device? device=None) -> Tensor
  doc: The frequency of each element of `rfft`, for `n` samples that are `d` apart.
  composite: rfftfreq
  factory: true
  variants: [out]

- op: fft_fftshift(Tensor input, int[1]? dim=None) -> Tensor
  doc: Rolls a spectrum so that its frequencies ascend, with zero in the middle.
  composite: fftshift
  complex: same

- op: fft_ifftshift(Tensor input, int[1]? dim=None) -> Tensor
  doc: The inverse of `fftshift`.
  composite: ifftshift
  complex: same

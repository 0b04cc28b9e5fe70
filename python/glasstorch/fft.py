"""Discrete Fourier transforms. The ops are declared in ops/fft.yaml."""

from glasstorch import _C

fft = _C.fft_fft
fft2 = _C.fft_fft2
fftn = _C.fft_fftn
ifft = _C.fft_ifft
ifft2 = _C.fft_ifft2
ifftn = _C.fft_ifftn
rfft = _C.fft_rfft
rfft2 = _C.fft_rfft2
rfftn = _C.fft_rfftn
irfft = _C.fft_irfft
irfft2 = _C.fft_irfft2
irfftn = _C.fft_irfftn
hfft = _C.fft_hfft
hfft2 = _C.fft_hfft2
hfftn = _C.fft_hfftn
ihfft = _C.fft_ihfft
ihfft2 = _C.fft_ihfft2
ihfftn = _C.fft_ihfftn
fftfreq = _C.fft_fftfreq
rfftfreq = _C.fft_rfftfreq
fftshift = _C.fft_fftshift
ifftshift = _C.fft_ifftshift

__all__ = [name for name in dir() if not name.startswith("_")]

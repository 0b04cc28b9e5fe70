"""Runs the Fourier kernels of src/cpu/fft.cpp in SciPy.

`scipy.fft` allocates its results, which then have to be copied. The compiled module behind it
writes into our memory, but is private to SciPy, so it is used only where it is found.
"""

import numpy as np
import scipy.fft  # type: ignore[import-untyped]

try:
    from scipy.fft._pocketfft import pypocketfft as engine  # type: ignore[import-untyped]
except ImportError:
    engine = None

# By the kind of result: the backward transform, then the forward one.
PUBLIC = {
    "complex": (scipy.fft.ifftn, scipy.fft.fftn),
    "half": (scipy.fft.ihfftn, scipy.fft.rfftn),
    "real": (scipy.fft.irfftn, scipy.fft.hfftn),
}
NORMS = ("backward", "ortho", "forward")  # by scaling, for a forward transform


def transform(
    kind: str,
    result: object,
    input: object,
    axes: tuple[int, ...],
    scaling: int,
    forward: bool,
    threads: int,
) -> None:
    """Fills `result` with the transform of `input`. The arguments have been checked."""
    source, target = np.asarray(input), np.asarray(result)
    if engine is None:
        signal = target if kind == "real" else source
        lengths = [signal.shape[axis] for axis in axes]
        norm = NORMS[scaling if forward else 2 - scaling]
        target[...] = PUBLIC[kind][forward](source, lengths, axes, norm, workers=threads)
    elif kind == "real":
        engine.c2r(source, axes, target.shape[axes[-1]], forward, scaling, target, threads)
    else:
        function = engine.c2c if kind == "complex" else engine.r2c
        function(source, axes, forward, scaling, target, threads)

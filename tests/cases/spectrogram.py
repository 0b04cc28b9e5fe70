"""Cases for ops/spectrogram.yaml, and for the windows of `signal.windows`."""

from cases.fft import on_parts
from oracle import Case, Named, T


def window(length):
    return T(length, low=0.5, high=1.5)


def stft(*args, shape=(2, 21), **options):
    return on_parts("stft", *args, shape=shape, **({"return_complex": True} | options))


def istft(*args, shape=(2, 5, 6), **options):
    return on_parts("istft", *args, shape=shape, complex_input=True, **options)


def round_trip(torch, x):
    taper = torch.hann_window(8, dtype=x.dtype, device=x.device)
    return x.stft(8, window=taper, return_complex=True).istft(8, window=taper, length=21) - x


FACTORIES = ["hann", "hamming", "blackman", "bartlett", "kaiser"]
WINDOWS = {name: {} for name in [*FACTORIES, "cosine", "nuttall"]}
WINDOWS |= {"kaiser": {"beta": 3.5}, "gaussian": {"std": 1.5}, "exponential": {"tau": 2}}
WINDOWS |= {"general_cosine": {"a": [0.5, 0.3, 0.2]}, "general_hamming": {"alpha": 0.7}}
SIZES = [(0, True, "float32"), (1, False, "float32"), (6, True, "float32"), (7, False, "float64")]

CASES = [
    stft(8),
    stft(8, window=window(8), normalized=True),
    stft(7, 3, 4, window=window(4), shape=(21,), onesided=False),
    stft(8, 3, 5, center=False),
    stft(8, 3, 4, center=False, align_to_window=True),
    stft(8, return_complex=False),
    stft(6, 2, window=window(6), complex_input=True),
    *(stft(8, pad_mode=mode) for mode in ["constant", "replicate", "circular"]),
    istft(8),
    istft(9, 3, 6, window=window(6), normalized=True),
    istft(8, shape=(5, 6), center=False, window=window(8)),
    istft(5, 2),
    istft(5, 2, window=window(5), return_complex=True),
    *(istft(8, length=length) for length in [3, 12, 20]),
    Case(round_trip, T(2, 21), node=False, strides=False, terms=8),
    *(
        stft(*args, raises=RuntimeError, **options)
        for args, options in [
            ((3,), {}),
            ((8, 2, 9), {}),
            ((8,), {"window": window(7)}),
            ((30,), {"center": False}),
            ((8,), {"return_complex": None}),
            ((8,), {"align_to_window": True}),
            ((8,), {"complex_input": True, "onesided": True}),
            ((8,), {"shape": (2, 2, 21)}),
            ((8,), {"dtypes": "int64"}),
        ]
    ),
    *(istft(*args, raises=RuntimeError) for args in [(12,), (8, 9)]),
    istft(8, 2, 4, center=False, raises=RuntimeError),
    istft(8, return_complex=True, raises=RuntimeError),
    istft(8, length=0, raises=RuntimeError),
    *(
        Case(f"{name}_window", length, periodic, dtype=Named(dtype))
        for name in FACTORIES
        for length, periodic, dtype in SIZES
    ),
    Case("hamming_window", 5, True, 0.6, 0.3, requires_grad=True),
    Case("kaiser_window", 5, False, 2.5),
    Case("hann_window", -1, raises=RuntimeError),
    Case("hann_window", 3, dtype=Named("int64"), raises=RuntimeError),
    *(
        Case(f"signal.windows.{name}", length, sym=sym, dtype=Named(dtype), **options)
        for name, options in WINDOWS.items()
        for length, sym, dtype in SIZES
    ),
    Case("signal.windows.exponential", 5, center=1, sym=False, dtype=Named("float64")),
    Case("signal.windows.exponential", 5, center=1, raises=ValueError),
    Case("signal.windows.general_cosine", 5, a=[], raises=ValueError),
    Case("signal.windows.hann", -1, raises=ValueError),
    Case("signal.windows.hann", 4, dtype=Named("float16"), raises=ValueError),
]

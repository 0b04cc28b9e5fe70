"""Cases for ops/fft.yaml."""

import functools

from oracle import ALL, WIDE, Case, Named, T


def on_parts(path, *args, shape, complex_input=False, **options):
    """A case whose complex input and result are pairs of real tensors, so that gradients count."""
    case_keys = {"dtypes", "raises", "order", "meta"}
    keywords = {key: value for key, value in options.items() if key not in case_keys}

    def target(torch, *parts, **tensors):
        signal = torch.complex(*parts) if complex_input else parts[0]
        function = functools.reduce(getattr, path.split("."), torch)
        result = function(signal, *args, **(keywords | tensors))
        return (torch.view_as_real(result.resolve_conj()) if result.is_complex() else result) * 1

    kept = {key: value for key, value in options.items() if key in case_keys or key == "window"}
    # PyTorch's strides are those that its FFT library prefers, and ours are contiguous.
    settings = {"order": 2, "terms": 400, "strides": False, "node": False} | kept
    name = f"{path}{args}{keywords}" + "complex" * complex_input
    return Case(target, *[T(*shape)] * (1 + complex_input), name=name, **settings)


def transform(name, *args, shape=(3, 4, 5), **options):
    return on_parts(f"fft.{name}", *args, shape=shape, **options)


def into_out(torch, x):
    out = torch.empty(0, dtype=torch.complex64)
    return torch.fft.rfft(x, out=out) is out, out


OF_COMPLEX = ["fft", "ifft", "irfft", "hfft"]
KINDS = [(name, True) for name in OF_COMPLEX]
KINDS += [(name, False) for name in [*OF_COMPLEX, "rfft", "ihfft"]]
CALLS = [
    ("", ()),
    ("", (7, 1, "ortho")),
    ("", (2, 0, "forward")),
    ("2", ((5, 3), (2, 0))),
    ("n", (None, None, "ortho")),
    ("n", ((-1, 6),)),
]

CASES = [
    *(
        transform(name + suffix, *args, complex_input=is_complex)
        for name, is_complex in KINDS
        for suffix, args in CALLS
    ),
    *(transform(name, dtypes=["int64", "bool"]) for name in ["fft2", "rfft", "irfft"]),
    transform("fftn", None, ()),
    transform("rfft", shape=(1,)),
    transform("irfft", 1),
    transform("fft", 3, shape=(2, 0)),
    Case("fft.rfft", T(3, 8, layout="contiguous"), terms=8),
    Case("fft.irfft", T(3, 8, layout="expanded"), order=0, terms=8, strides=False),
    Case(into_out, T(2, 6), dtypes="float32", order=0, meta=False, strides=False),
    *(
        Case(f"fft.{name}", n, 0.3, dtype=Named(dtype))
        for name in ["fftfreq", "rfftfreq"]
        for n in [0, 1, 6, 7]
        for dtype in WIDE
    ),
    *(
        Case(f"fft.{name}", T(4, 5), dim, dtypes=ALL)
        for name in ["fftshift", "ifftshift"]
        for dim in [None, -1]
    ),
    transform("fft", dtypes="float16", raises=RuntimeError),
    transform("irfft", dtypes="bfloat16", raises=RuntimeError),
    transform("rfft", complex_input=True, raises=RuntimeError),
    transform("fft", shape=(), raises=IndexError),
    transform("fft2", shape=(3,), raises=IndexError),
    transform("irfft", shape=(2, 1), raises=RuntimeError),
    transform("fft", shape=(2, 0), raises=RuntimeError),
    *(transform("fft", *args, raises=RuntimeError) for args in [(0,), (-1,), (3, 0, "none")]),
    *(
        transform("rfftn", *args, raises=RuntimeError)
        for args in [(None, ()), (None, (0, -3)), ((2,), (0, 1)), ((1, 1, 1, 1),), ((0,),)]
    ),
    Case("fft.fftfreq", -1, raises=RuntimeError),
    Case("fft.fftfreq", 4, dtype=Named("int64"), raises=RuntimeError),
]

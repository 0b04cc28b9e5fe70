"""The ranges of the dtypes."""

from glasstorch import _C, _types

# Bits of exponent, bits of fraction, and decimal digits that always survive.
_FLOAT_FORMATS = {
    _types.float16: (5, 10, 3),
    _types.bfloat16: (8, 7, 2),
    _types.float32: (8, 23, 6),
    _types.float64: (11, 52, 15),
}
# These give up infinities for range, each in its own way: eps, the largest and the least normal.
_BYTE_FORMATS = {
    _types.float8_e4m3fn: (2.0**-3, 448.0, 2.0**-6),
    _types.float8_e4m3fnuz: (2.0**-3, 240.0, 2.0**-7),
    _types.float8_e5m2: (2.0**-2, 57344.0, 2.0**-14),
    _types.float8_e5m2fnuz: (2.0**-3, 57344.0, 2.0**-15),  # PyTorch's eps, for 2 bits of fraction
    _types.float8_e8m0fnu: (1.0, 2.0**127, 2.0**-127),
}
_REAL_PARTS = {
    _types.complex32: _types.float16,
    _types.complex64: _types.float32,
    _types.complex128: _types.float64,
    float: _types.float64,
}


class _Limits:
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(vars(self)["dtype"])


class finfo(_Limits):
    """The range and precision of a floating-point dtype."""

    def __init__(self, type: _types.dtype | None = None) -> None:
        dtype = _C.get_default_dtype() if type is None else _REAL_PARTS.get(type, type)
        if dtype in _BYTE_FORMATS:
            (self.eps, self.max, self.tiny), digits = _BYTE_FORMATS[dtype], 0
        elif dtype in _FLOAT_FORMATS:
            exponent, fraction, digits = _FLOAT_FORMATS[dtype]
            bias = 2 ** (exponent - 1) - 1
            self.eps = 2.0**-fraction
            self.max, self.tiny = (2 - self.eps) * 2.0**bias, 2.0 ** (1 - bias)
        else:
            raise TypeError(f"finfo needs a floating-point dtype, not {type}; see iinfo")
        self.bits = 8 * dtype.itemsize
        self.min = -self.max if dtype.is_signed else self.tiny
        self.smallest_normal = self.tiny
        self.resolution = 10.0**-digits
        self.dtype = str(dtype).removeprefix("torch.")

    def __repr__(self) -> str:
        names = ("resolution", "min", "max", "eps", "smallest_normal", "tiny")
        fields = ", ".join(f"{name}={getattr(self, name):g}" for name in names)
        return f"finfo({fields}, dtype={self.dtype})"


class iinfo(_Limits):
    """The range of an integer dtype."""

    def __init__(self, type: _types.dtype) -> None:
        dtype = _types.int64 if type is int else type  # type: ignore[comparison-overlap]
        if not isinstance(dtype, _types.dtype) or "int" not in str(dtype):
            raise TypeError(f"iinfo needs an integer dtype, not {type}; see finfo")
        self.bits = 8 * dtype.itemsize
        self.min = -(2 ** (self.bits - 1)) if dtype.is_signed else 0
        self.max = self.min + 2**self.bits - 1
        self.dtype = str(dtype).removeprefix("torch.")

    def __repr__(self) -> str:
        return f"iinfo(min={self.min:g}, max={self.max:g}, dtype={self.dtype})"

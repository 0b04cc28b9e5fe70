from oracle import ALL, Case, Named, T

CASES = [
    Case("clone", T(3, 5), dtypes=ALL, order=2),
    Case("clone", T(0, 5)),
    Case("clone", T(3, 5, layout="expanded")),
    Case("clone", T(2, 19, 5, 7), memory_format=Named("channels_last")),
    Case("clone", T(2, 3), memory_format=Named("channels_last"), raises=RuntimeError),
    Case("Tensor.contiguous", T(131, 3, 77), dtypes=ALL),
    Case("Tensor.contiguous", T(3, 70, 9, 11, layout="channels_last")),
    *(Case("Tensor.to", T(5, 37, low=0, high=100), Named(dtype), dtypes=ALL) for dtype in ALL),
    *(
        Case(lambda torch, x, to: x.to(to).long(), T(9, low=0, high=99), Named(dtype), name="to")
        for dtype in ("uint16", "uint32", "uint64")
    ),
    Case(
        "Tensor.half", T(values=[6e-8, 2e-8, 65519.0, 65520.0, -1e9, float("nan"), -0.0]), order=0
    ),
    Case("Tensor.to", T(3), "cpu", Named("float64"), copy=True, meta=False),
    Case("Tensor.to", T(3), T(2, dtype="int32")),
    Case("Tensor.type_as", T(3), T(2, dtype="float64")),
    Case("Tensor.copy_", T(3, 5), T(5), dtypes=ALL, order=2),
    Case("Tensor.copy_", T(3, 5), T(3, 1, dtype="int16")),
    Case("Tensor.copy_", T(3, 5), T(2, 5), raises=RuntimeError),
    Case("Tensor.copy_", T(3, 5, layout="expanded"), T(3, 5), raises=RuntimeError),
    Case("Tensor.fill_", T(3, 37), 3, dtypes=ALL),
    Case("Tensor.fill_", T(3, 5), T(), terms=15),
    Case("Tensor.fill_", T(3), 300, dtypes="uint8", raises=RuntimeError),
    Case("Tensor.fill_", T(3), T(3), raises=RuntimeError),
    Case("Tensor.zero_", T(3, 37), dtypes=ALL),
    Case("Tensor.resize_", T(3, 4, layout="contiguous"), 2, 5, order=0),
    Case("Tensor.resize_", T(3), 20, 5, values=False, order=0),
    Case("Tensor.resize_", T(3), -1, raises=RuntimeError),
    Case("Tensor.resize_as_", T(3, 4, layout="contiguous"), T(5), order=0),
]

"""Cases for linear algebra: expressions over well-conditioned matrices, real and complex."""

from oracle import Case, T, flatten


def _names(torch):
    def strong(matrices):
        """Far from singular, with rows that must be swapped, and well-spread singular values."""
        rows, columns = matrices.shape[-2:]
        ramp = torch.eye(rows, columns, dtype=matrices.dtype, device=matrices.device).cumsum(-1)
        return matrices * 0.2 + ramp.cumsum(-2).tril().triu().roll(1, -2)

    def positive(matrices):
        return strong(matrices) @ strong(matrices).mH

    functions = {name: getattr(torch.linalg, name) for name in dir(torch.linalg)}
    return {**functions, "torch": torch, "strong": strong, "positive": positive}


def matrix_cases(expressions, *shapes, kinds=("real", "complex"), **options):
    """A case of each kind for each expression, over tensors `a`, `b` and `c` of the given shapes.

    The expressions are separated by semicolons or lines. They may use the names of `linalg`,
    `strong(a)`, and `positive(a)` for a positive-definite matrix.
    """

    def make(expression, kind):
        def target(torch, *tensors):
            if kind == "complex":
                tensors = [torch.complex(*tensors[i : i + 2]) for i in range(0, len(tensors), 2)]
            found = eval(expression, _names(torch) | dict(zip("abc", tensors, strict=False)))
            if kind == "real" and not any(each.is_complex() for each in flatten(found)):
                return found
            return [
                torch.view_as_real(each.resolve_conj()) if each.is_complex() else each
                for each in flatten(found)
            ]

        # Complex ops around the factorisations run on the parts, with their own nodes and strides.
        own = {"node": False, "strides": False, "dtypes": "float64"} if kind == "complex" else {}
        parts = [T(*shape) for shape in shapes for _ in range(2 if kind == "complex" else 1)]
        settings = {"order": 2, "terms": 256, **options, **own}
        return Case(target, *parts, name=f"{kind}:{expression}", **settings)

    lines = expressions.replace("\n", ";").split(";")
    return [make(line.strip(), kind) for line in lines if line.strip() for kind in kinds]


def refusals(expressions, *shapes, raises=RuntimeError):
    return matrix_cases(expressions, *shapes, kinds=["real"], raises=raises, dtypes="float64")

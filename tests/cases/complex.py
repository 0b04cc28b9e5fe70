from oracle import Case, Named, T


def pair(*shape, **options):
    return T(*shape, **options), T(*shape, **options)


def on_complex(expression, *shapes, **options):
    """A case that evaluates `expression` on complex tensors `a`, `b`, ... and a real `x`."""

    def target(torch, x, *parts):
        tensors = [torch.complex(*parts[i : i + 2]) for i in range(0, len(parts), 2)]
        result = eval(
            expression, {"torch": torch, "x": x, **dict(zip("abc", tensors, strict=False))}
        )
        return (
            torch.view_as_real(result.resolve_conj()).clone()
            if result.is_complex()
            else result.clone()
        )

    parts = [part for shape in shapes or [(3, 4)] * 2 for part in pair(*shape, low=-1.2, high=1.2)]
    # Complex ops run as real ones on their parts, whose nodes and strides are their own.
    options = {"node": False, "strides": False, "order": 2, "terms": 16, **options}
    return Case(target, T(4, low=0.5), *parts, name=expression, **options)


EXPRESSIONS = """
a + b; a - x; 2j - a; a.add(b, alpha=2 - 1j); -a; a * b; a * x; x * 1.5j; a / b; x / a; a / (1 + 2j)
a.clone().mul_(b); a.clone().add_(1j); a.reciprocal(); a.conj(); a.real; a.imag; a.mH
a.abs(); a.angle(); a.sgn(); a.exp(); a.log(); a.sqrt(); a.rsqrt(); a**2; a**1.5; a**b; 2**a; x**1j
a.sin(); a.cos(); a.tan(); a.sinh(); a.cosh(); a.tanh(); a.sigmoid(); a.square()
a.asin(); a.acos(); a.atan(); a.asinh(); a.acosh(); a.atanh(); a.expm1(); a.log1p(); a.exp2()
a.log2(); a.log10(); a.ldexp(x.detach()); a.sub(b, alpha=1j); torch.rsub(a, b, alpha=2j)
a.addcmul(a, b, value=1j); a.addcdiv(a, b, value=2); a.lerp(b, 0.3j); a.lerp(b, a); a.isreal()
a.logical_and(x); a.logical_or(b); a.logical_xor(b); a.logical_not(); a.conj_physical()
(a.detach() / 0).nan_to_num(1, 2, 3); a.float_power(2); a.cdouble().clone().float_power_(b)
a == b; a != a; a.isnan(); a.isinf(); a.isfinite(); torch.isclose(a, a + 1e-7)
a.sum(); a.sum(0); a.mean(-1, keepdim=True); a.cumsum(1); a.trace(); a.norm(); a.var(0); a.std()
a @ b.T; a @ b[0]; a[0] @ b[0]; torch.vdot(a[0], b[0]); a[None] @ b.T[None]
torch.addmm(a[:, :3], a, b.T, beta=1j, alpha=2); torch.nn.functional.linear(a, b, b[:, 0])
torch.einsum('ij,kj->ki', a, b); torch.outer(a[0], b[1])
torch.cat([a, x[None]]); torch.stack([a, b], 1); a[[2, 0]]
a[:, 1::2].reshape(-1); a.flip(0); a.roll(1)
a.tril(); a.repeat(2, 1); torch.where(x > 1, a, 1j); a.masked_fill(x > 1, 2j)
a.unfold(1, 2, 1); a.to(torch.complex64).to(a.dtype).detach(); x.to(a.dtype)
a.bool(); torch.ones_like(a) * x
a.prod(); a.prod(0, True); a[:0].prod(0); x.detach().prod(dtype=a.dtype); a.cumprod(1)
a.logsumexp(1); a.logcumsumexp(1); a.tril().all(0); a.tril().any(1); a.tril().count_nonzero()
torch.var_mean(a, 0)[1]; torch.std_mean(a)[0]; a.dist(b); a.renorm(2, 0, 1); a.adjoint(); a.cov()
a.corrcoef(); a.diff(); torch.trapezoid(a, b); torch.linspace(1j, 2, 5); torch.logspace(1j, 1, 3)
a.index_add(0, torch.tensor([2, 0, 2]), b.detach(), alpha=2j)
a.detach().scatter(1, torch.tensor([[0, 2, 0]]), b.detach(), reduce='multiply')
"""


def write_parts(torch, real, imag, x):
    z = torch.complex(real, imag)
    row = z[0]
    z.real[0].mul_(x)
    z.imag = z.imag * 2
    pairs = torch.stack([real, imag], -1)
    torch.view_as_complex(pairs)[1:].mul_(row)
    return torch.view_as_real(row), pairs


CASES = [
    *(on_complex(text.strip()) for text in EXPRESSIONS.replace("\n", ";").split(";") if text),
    Case(write_parts, *pair(3, 4), T(4), order=2, node=False, strides=False, terms=4),
    Case("complex", *pair(3, 4), order=0),
    Case("complex", T(3), T(3, dtype="int32"), raises=RuntimeError),
    Case("polar", *pair(3, 4), order=0),
    Case("angle", T(7), dtypes=("float32", "int64"), order=0),
    Case("conj", T(3)),
    Case("view_as_complex", T(3, 2, layout="contiguous"), order=0),
    Case("view_as_complex", T(3, 3), raises=RuntimeError),
    Case("view_as_real", T(3), raises=RuntimeError),
    Case("imag", T(3), raises=RuntimeError),
    Case("randn", 3, 20, dtype=Named("complex64")),
    Case("rand", 5, dtype=Named("complex128")),
    Case("eye", 2, dtype=Named("complex64")),
    Case("full", (2,), 1 - 2j),
]
CASES += [on_complex("a.tril().nonzero()", meta=False)]

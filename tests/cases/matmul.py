"""Matrix products, einsum and tensordot."""

from math import nan

from matrix_cases import matrix_cases
from oracle import FLOATS, NUMBERS, Case, T

LINEAR = "nn.functional.linear"
BILINEAR = "nn.functional.bilinear"

# Rows, depth and columns that reach each kernel, each edge of a tile, and each kind of block.
SIZES = [
    *[(rows, 19, columns) for rows, columns in [(1, 16), (3, 33), (5, 48), (8, 64), (13, 7)]],
    *[(rows, 70, 131) for rows in (1, 2, 7, 12, 17)],
    (150, 45, 10),
    (150, 5, 2),
    (130, 1, 140),
    (70, 600, 200),
    (200, 530, 150),
    (3, 150, 1100),
    (20, 5000, 9),
    (1, 40000, 1),
    (0, 3, 4),
    (3, 0, 4),
    (3, 4, 0),
]

MATMUL_SHAPES = [
    ((3,), (3,)),
    ((2, 3), (3,)),
    ((5, 2, 3), (3, 4)),
    ((5, 2, 3), (3,)),
    ((2, 3), (5, 3, 4)),
    ((3,), (5, 3, 4)),
    ((5, 2, 3), (5, 3, 4)),
    ((5, 1, 2, 3), (4, 3, 2)),
    ((3, 4, 2, 2, 3), (3, 1, 2, 3, 2)),
    ((9, 3, 17, 8), (9, 3, 8, 17)),
    ((0, 2, 3), (3, 4)),
    ((2, 2, 0), (2, 0, 4)),
]

EQUATIONS = [
    ("ij,jk->ik", (2, 3), (3, 4)),
    ("ij,jk->ki", (2, 3), (3, 4)),
    (" i j , j k ", (2, 3), (3, 4)),
    ("ij->ji", (2, 3)),
    ("ij->ij", (2, 3)),
    ("aB", (2, 3)),
    ("ii", (3, 3)),
    ("iji->ij", (3, 2, 3)),
    ("iii->i", (3, 3, 3)),
    ("i,i", (3,), (3,)),
    ("i,j", (3,), (2,)),
    (",", (), ()),
    ("ij,ij->ij", (2, 3), (2, 3)),
    ("ij,k->i", (2, 3), (4,)),
    ("ij,jk->ik", (2, 0), (0, 4)),
    ("bij,bjk->bik", (1, 2, 3), (5, 3, 4)),
    ("bqhd,bkhd->bhqk", (2, 4, 3, 5), (2, 6, 3, 5)),
    ("bhqk,bkhd->bqhd", (2, 3, 4, 6), (2, 6, 3, 5)),
    ("abk,kcd->dbca", (2, 3, 7), (7, 4, 5)),
    ("abk,kdc->cdab", (2, 3, 7), (7, 4, 5)),
    ("...ij,...jk", (4, 2, 2, 3), (2, 3, 4)),
    ("i...->...", (2, 3, 4)),
    ("...i->i", (2, 3, 4)),
    ("bn,anm,bm->ba", (2, 5), (3, 5, 4), (2, 4)),
    ("ij,jk,kl,li", (2, 3), (3, 4), (4, 5), (5, 2)),
]

BAD_EQUATIONS = [
    ("ij,jk", (2, 3)),
    ("ij", (2, 3), (3,)),
    ("i", (2, 3)),
    ("...ijk", (2, 3)),
    ("i1", (2, 3)),
    ("..i", (2, 3)),
    ("......", (2, 3)),
    ("ij-i", (2, 3)),
    ("ii", (2, 3)),
    ("ij->k", (2, 3)),
    ("ij->ii", (2, 3)),
    ("ij,jk", (2, 3), (4, 2)),
    ("...,...", (2,), (3,)),
]


def dense(*shape):
    return T(*shape, layout="contiguous")


def into_out(torch, a, b):
    return torch.mm(a, b, out=a.new_empty(0))


def weight_gradient(torch, x, weight):
    """It arrives in the weight's own layout, so no copy is needed to keep it."""
    weight = weight.contiguous().requires_grad_()
    return torch.autograd.grad(torch.nn.functional.linear(x, weight).sum(), weight)


CASES = [
    *[Case("mm", T(m, k), T(k, n), terms=max(m, k, n)) for m, k, n in SIZES],
    *[Case(LINEAR, T(m, k), dense(n, k), T(n), terms=max(m, k, n)) for m, k, n in SIZES],
    Case("mm", T(7, 9), T(9, 5), dtypes=NUMBERS, terms=9, order=2),
    Case("mm", T(20, 9, layout="expanded"), T(9, 40, layout="expanded"), terms=40),
    Case(into_out, T(2, 3), T(3, 4), order=0),
    Case(weight_gradient, T(5, 2, 3), T(4, 3), order=0, meta=False),
    Case("bmm", T(3, 7, 9), T(3, 9, 5), dtypes=NUMBERS, terms=9, order=2),
    Case("bmm", T(40, 30, 33), T(40, 33, 35), terms=35),
    Case("bmm", T(3, 90, 80), T(3, 80, 100, layout="expanded"), terms=300),
    Case("mv", T(7, 9), T(9), dtypes=NUMBERS, terms=9, order=2),
    Case("mv", T(301, 700), T(700), terms=700),
    *[Case(name, T(37), T(37), dtypes=NUMBERS, terms=37, order=2) for name in ("dot", "vdot")],
    Case("dot", T(0), T(0)),
    *[
        Case("addmm", T(*shape), T(14, 9), T(9, 21), beta=0.5, alpha=-2, terms=294)
        for shape in [(), (21,), (14, 1), (14, 21)]
    ],
    Case("addmm", T(3), T(2, 4), T(4, 3), beta=3, alpha=2, dtypes=NUMBERS, terms=16, order=2),
    Case("addmm", T(values=[nan] * 3), T(2, 4), T(4, 3), beta=0, terms=4),
    Case("addmm", T(3), T(2, 0), T(0, 3), beta=2),
    Case("addmm", T(5), T(4, 3000), T(3000, 5), beta=2, alpha=0.5, terms=3000),
    Case("Tensor.addmm_", T(2, 3), T(2, 4), T(4, 3), terms=4),
    Case(
        "baddbmm",
        T(2, 1, 3),
        T(2, 5, 4),
        T(2, 4, 3),
        beta=2,
        alpha=3,
        dtypes=NUMBERS,
        terms=36,
        order=2,
    ),
    Case("addbmm", T(3), T(2, 5, 4), T(2, 4, 3), beta=2, alpha=3, terms=72, order=2),
    # One row for each matrix, against one column, and against every width of whole and cut vectors.
    *(
        Case("baddbmm", T(width), T(3, 1, depth), T(3, depth, width), beta=2, alpha=3, terms=512)
        for depth, width in [(3, 1), (150, 1), (1, 16), *((5, n) for n in range(17, 140, 11))]
    ),
    Case("bmm", T(70, 2, 3), T(70, 3, 2), terms=3),
    # It is a product and a copy here.
    Case("Tensor.addbmm_", T(5, 3), T(2, 5, 4), T(2, 4, 3), beta=2, terms=8, node=False, order=2),
    Case("Tensor.addbmm_", T(1), T(2, 5, 4), T(2, 4, 3), terms=8, order=0),
    *matrix_cases(
        """
        a.addbmm(b, b.mT, beta=2j, alpha=0.5); a.addmv(b[0], b[1, 0], beta=0, alpha=1 - 1j)
        a.addr(b[0, 0, :3], a, beta=1j)
        """,
        (3,),
        (2, 3, 4),
        kinds=["complex"],
    ),
    Case("addbmm", T(5, 3), T(0, 5, 4), T(0, 4, 3), dtypes=NUMBERS),
    Case("addmv", T(1), T(5, 4), T(4), beta=2, alpha=3, dtypes=NUMBERS, terms=36, order=2),
    Case(
        "addr", T(4), T(5), T(4), beta=2, alpha=3, dtypes=NUMBERS, terms=36, order=2, strides=False
    ),
    Case("addr", dense(5, 4), T(5), T(4), dtypes="bool"),
    *[Case("matmul", T(*a), T(*b), terms=36, order=2) for a, b in MATMUL_SHAPES],
    *[
        Case("matmul", T(*a), T(*b), dtypes=("int64", "bfloat16"), terms=36, order=0)
        for a, b in MATMUL_SHAPES
    ],
    Case(lambda torch, a, b: a @ b, T(2, 3), T(3, 4), name="@", terms=4),
    # PyTorch squeezes in place, which gives its node another number.
    Case("matmul", T(3), T(3, 2), terms=3, node=False),
    Case("Tensor.__rmatmul__", T(3, 4), T(2, 3), terms=4),
    Case(LINEAR, dense(5, 2, 3), T(4, 3), dense(4), dtypes=FLOATS, terms=10, order=2),
    # PyTorch adds the bias separately when it or the input has gaps. Here it is always fused.
    Case(LINEAR, T(5, 2, 3), T(4, 3), T(4), terms=10, node=False),
    Case(LINEAR, T(5, 2, 3), T(4, 3), T(2, 4), terms=10),
    Case(LINEAR, T(5, 2, 3), T(4, 3), terms=10),
    Case(LINEAR, dense(3), T(4, 3), dense(4), terms=4),
    Case(LINEAR, T(2, 3), T(3), terms=3),
    Case(BILINEAR, T(6, 2, 3), T(6, 2, 4), T(5, 3, 4), T(5), terms=60, order=2),
    Case(BILINEAR, T(3), T(4), T(5, 3, 4), terms=20),
    Case("outer", T(3), T(4), dtypes=(*NUMBERS, "bool"), terms=4),
    Case("ger", T(3, dtype="int64"), T(4), terms=4),
    *[
        Case("inner", T(*a), T(*b), terms=10)
        for a, b in [((3,), (3,)), ((2, 3), (5, 2, 3)), ((), (3,))]
    ],
    *[
        Case("kron", dense(*a), T(*b, layout="gaps"), terms=12)
        for a, b in [((2, 3), (4, 2)), ((3,), (2, 2, 3)), ((), (2,)), ((0, 2), (2, 2))]
    ],
    *[
        Case("tensordot", T(3, 4, 5), T(4, 5, 3), dims, terms=60, order=2)
        for dims in (0, 2, ([1], [0]), ([0, -1], [2, 1]), ([0, 1, 2], [2, 0, 1]))
    ],
    Case("tensordot", T(2, 3), T(1, 4), 1, terms=12),
    Case("tensordot", T(2, 3), T(3, 4), T(values=[[1], [0]], dtype="int64"), terms=4, meta=False),
    # einsum ends in whichever view it needs, and PyTorch in one more.
    *[
        Case("einsum", equation, *(T(*shape) for shape in shapes), terms=120, order=2, node=False)
        for equation, *shapes in EQUATIONS
    ],
    Case("einsum", "ij,jk", [T(2, 3), T(3, 4)], dtypes=NUMBERS, terms=4),
    Case("einsum", T(5, 2, 3), [..., 0, 30], T(3, 4), [30, 2], [..., 0, 2], terms=10),
    Case("einsum", T(2, 3), [26, 0]),
    Case("einsum", "ij,jk", dense(2, 1), T(3, 4), terms=12, node=False),
    *[
        Case("einsum", equation, *(T(*shape) for shape in shapes), raises=RuntimeError)
        for equation, *shapes in BAD_EQUATIONS
    ],
    Case("einsum", "i", raises=ValueError),
    Case("einsum", T(2), [52], raises=ValueError),
    *[
        Case(name, *(T(*shape) for shape in shapes), raises=RuntimeError)
        for name, *shapes in [
            ("mm", (2, 3), (4, 2)),
            ("mm", (3,), (3, 2)),
            ("bmm", (1, 2, 3), (2, 3, 2)),
            ("mv", (2, 3), (2,)),
            ("dot", (3,), (4,)),
            ("addmm", (5,), (2, 3), (3, 2)),
            ("Tensor.addmm_", (1, 2), (2, 3), (3, 2)),
            ("addr", (5,), (2,), (3,)),
            ("matmul", (), (3,)),
            ("matmul", (2, 2, 3), (4, 2)),
            ("matmul", (2, 2, 3), (3, 3, 2)),
            ("outer", (2, 1), (3,)),
            ("inner", (2, 3), (4, 1)),
            ("tensordot", (2, 3), (3, 2)),
            ("tensordot", (2,), (2,)),
            (LINEAR, (2, 3), (4, 5)),
            (LINEAR, (2, 3), (4, 3), (5,)),
            (BILINEAR, (2, 3), (1, 4), (5, 3, 4)),
            (BILINEAR, (2, 3), (2, 4), (5, 4, 3)),
        ]
    ],
    Case("mm", T(2, 3, dtype="int64"), T(3, 2), raises=RuntimeError),
    Case("mm", T(2, 3), T(3, 2), dtypes="bool", raises=NotImplementedError),
]

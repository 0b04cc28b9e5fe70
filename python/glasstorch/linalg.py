"""Linear algebra on matrices, and on batches of them in the leading dimensions.

Each function is an op from ops/linalg_*.yaml. The factorisations run in the LAPACK that SciPy
ships, which is imported when the first of them is called.
"""

from glasstorch import _C
from glasstorch._types import LinAlgError

__all__ = [
    "LinAlgError",
    "cholesky",
    "cholesky_ex",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "householder_product",
    "inv",
    "inv_ex",
    "ldl_factor",
    "ldl_factor_ex",
    "ldl_solve",
    "lstsq",
    "lu",
    "lu_factor",
    "lu_factor_ex",
    "lu_solve",
    "matmul",
    "matrix_exp",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "multi_dot",
    "norm",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_ex",
    "solve_triangular",
    "svd",
    "svdvals",
    "tensorinv",
    "tensorsolve",
    "vander",
    "vecdot",
    "vector_norm",
]

cholesky = _C.linalg_cholesky
cholesky_ex = _C.linalg_cholesky_ex
cond = _C.linalg_cond
cross = _C.linalg_cross
det = _C.linalg_det
diagonal = _C.linalg_diagonal
eig = _C.linalg_eig
eigh = _C.linalg_eigh
eigvals = _C.linalg_eigvals
eigvalsh = _C.linalg_eigvalsh
householder_product = _C.linalg_householder_product
inv = _C.linalg_inv
inv_ex = _C.linalg_inv_ex
ldl_factor = _C.linalg_ldl_factor
ldl_factor_ex = _C.linalg_ldl_factor_ex
ldl_solve = _C.linalg_ldl_solve
lstsq = _C.linalg_lstsq
lu = _C.linalg_lu
lu_factor = _C.linalg_lu_factor
lu_factor_ex = _C.linalg_lu_factor_ex
lu_solve = _C.linalg_lu_solve
matmul = _C.matmul
matrix_exp = _C.matrix_exp
matrix_norm = _C.linalg_matrix_norm
matrix_power = _C.linalg_matrix_power
matrix_rank = _C.linalg_matrix_rank
multi_dot = _C.linalg_multi_dot
norm = _C.linalg_norm
pinv = _C.linalg_pinv
qr = _C.linalg_qr
slogdet = _C.linalg_slogdet
solve = _C.linalg_solve
solve_ex = _C.linalg_solve_ex
solve_triangular = _C.linalg_solve_triangular
svd = _C.linalg_svd
svdvals = _C.linalg_svdvals
tensorinv = _C.linalg_tensorinv
tensorsolve = _C.linalg_tensorsolve
vander = _C.linalg_vander
vecdot = _C.linalg_vecdot
vector_norm = _C.linalg_vector_norm

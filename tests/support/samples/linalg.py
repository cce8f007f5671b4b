"""Linear algebra. What has no single answer is tested through OpInfo and by its identities."""

import torch

from .. import INTEGERS
from ..layouts import T

HALVES = (torch.float16, torch.bfloat16)
FACTOR = T((3, 3), values=[[3, 0, 0], [1, 4, 0], [0, 1, 2]], distinct=True)
SIDES = T((2, 3, 2))
SMALL = dict(low=-1, high=1)
DISTANCES = dict(low=1, high=3)
GRADIENT = "grad" if torch.__version__ < "2.12" else "grad_output"

SAMPLES = {
    "trace": [dict(self=T(shape)) for shape in [(3, 4), (0, 2), (3,)]],
    "vdot": [dict(self=T((5,)), other=T((size,))) for size in (5, 4)],
    "addbmm": [
        dict(
            self=T((3, 4)),
            batch1=T((2, 3, 2), **SMALL),
            batch2=T((2, 2, 4), **SMALL),
            beta=2,
            alpha=3,
        )
    ],
    "int_mm": [dict(self=T((3, 8), torch.int8), mat2=T((8, 5), torch.int8))],
    "linalg_cross": [
        dict(self=T((2, 3, 4), **SMALL), other=T((1, 3, 4)), dim=dim) for dim in (1, 2)
    ],
    "renorm": [dict(self=T((3, 4)), p=p, dim=1, maxnorm=4) for p in (1, 2, -1)],
    "linalg_matrix_exp": [dict(self=T(shape, **SMALL)) for shape in [(2, 3, 3), (0, 0), (2, 3)]],
    "linalg_solve_triangular": [dict(self=FACTOR, B=SIDES, upper=False)],
    "triangular_solve": [
        dict(self=SIDES, A=FACTOR, upper=False, transpose=flag) for flag in (False, True)
    ],
    "linalg_solve": [dict(A=FACTOR, B=SIDES)],
    "linalg_inv": [dict(A=FACTOR)],
    "cholesky": [dict(self=FACTOR)],
    "cholesky_solve": [dict(self=SIDES, input2=FACTOR)],
    "cholesky_inverse": [dict(self=FACTOR)],
    "geqrf": [dict(self=FACTOR)],
    "ormqr": [dict(self=T((3, 2), **SMALL), input2=T((2,), **SMALL), input3=T((3, 4)))],
    "lu_unpack": [dict(LU_data=T((3, 4)), LU_pivots=T((3,), torch.int32, 1, 4))],
    "cdist_backward": [
        {
            GRADIENT: T((3, 4)),
            "x1": T((3, 2)),
            "x2": T((4, 2)),
            "p": p,
            "cdist": T((3, 4), **DISTANCES),
        }
        for p in (1.0, 2.0, 3.0)
    ],
    "pdist_backward": [
        {GRADIENT: T((6,)), "self": T((4, 2)), "p": 2.0, "pdist": T((6,), **DISTANCES)}
    ],
}
LEFT_OUT = {
    **{("linalg_matrix_exp", dtype): "PyTorch's CPU gives NaN" for dtype in HALVES},
    **{
        ("lu_unpack", dtype): "no factorization has it"
        for dtype in (*HALVES, *INTEGERS, torch.bool)
    },
}
STRIDES_ARE_OPEN = list(SAMPLES)
ELSEWHERE = dict.fromkeys(
    """
    linalg_lu_factor_ex linalg_lu linalg_lu_solve linalg_solve_ex linalg_inv_ex linalg_det
    linalg_slogdet linalg_cholesky_ex linalg_ldl_factor_ex linalg_ldl_solve linalg_qr linalg_lstsq
    linalg_householder_product linalg_eigh linalg_eig linalg_eigvals linalg_svd linalg_polar
    linalg_matrix_sqrth linalg_pinv linalg_matrix_rank linalg_matrix_rank_tensor
    """.split(),
    "test_opinfo.py",
)

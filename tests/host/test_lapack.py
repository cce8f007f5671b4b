"""Where the factorizations find their LAPACK."""

import ctypes.util

import pytest
from support import run_python

FACTORIZE = """
import torch, torch_wick
for dtype in (torch.float32, torch.complex128):
    a, b = torch.randn(2, 3, 70, 40, dtype=dtype).to("wick")
    close = lambda x, y: torch.testing.assert_close(x, y, rtol=1e-3, atol=1e-3)
    u, s, vh = torch.linalg.svd(a, full_matrices=False)
    close(u * s[:, None] @ vh, a)
    close(torch.matmul(*torch.linalg.qr(a)), a)
    square = a.mH @ a
    for values, vectors in (torch.linalg.eigh(square), torch.linalg.eig(square)):
        close(square.to(vectors) @ vectors, vectors * values[:, None])
    for driver in ("gels", "gelsy", "gelsd", "gelss"):
        close(torch.linalg.lstsq(a, b, driver=driver)[0], torch.linalg.solve(square, a.mH @ b))
"""


@pytest.mark.skipif(not ctypes.util.find_library("lapack"), reason="the system has no LAPACK")
def test_the_systems_serves_as_well_as_pytorchs():
    result = run_python(FACTORIZE, WICK_LAPACK=ctypes.util.find_library("lapack"))
    assert result.returncode == 0, result.stderr


def test_with_none_the_error_has_the_remedy():
    assert "install OpenBLAS" in run_python(FACTORIZE, WICK_LAPACK="no such library").stderr

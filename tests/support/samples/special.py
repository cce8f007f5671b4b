"""Special functions. PyTorch's own are too rough in places to be the reference."""

from .common import DEVICE

SAMPLES = {
    "kaiser_window": [
        dict(window_length=length, dtype=None, device=DEVICE, **options)
        for length in (9, 0, 1, -1)
        for options in ({}, dict(periodic=False), dict(periodic=True, beta=3.0))
    ]
}
ELSEWHERE = dict.fromkeys(
    """
    sinc entr erfcx log_ndtr ndtri lgamma digamma polygamma mvlgamma igamma igammac zeta logit
    xlogy xlog1py i0 i0e i1 i1e bessel_j0 bessel_j1 bessel_y0 bessel_y1 spherical_bessel_j0 airy_ai
    modified_bessel_i0 modified_bessel_i1 modified_bessel_k0 modified_bessel_k1
    scaled_modified_bessel_k0 scaled_modified_bessel_k1 hermite_polynomial_h
    legendre_polynomial_p laguerre_polynomial_l chebyshev_polynomial_t chebyshev_polynomial_u
    """.split(),
    "test_special.py",
) | dict.fromkeys(
    [
        *("hermite_polynomial_he", "chebyshev_polynomial_v", "chebyshev_polynomial_w"),
        *(f"shifted_chebyshev_polynomial_{kind}" for kind in "tuvw"),
    ],
    "test_opinfo.py",
)

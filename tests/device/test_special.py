"""Special functions against mpmath, over far wider ranges than OpInfo's samples."""

import mpmath as mp
import pytest
import torch
from support import FLOATS, dtype_params
from torch import special

POSITIVE = torch.logspace(-3, 2, 24).tolist()
BOTH = [*POSITIVE[:-1], *(-x for x in POSITIVE[:-3])]
CHANCES = [1e-30, 1e-6, 0.04, 0.06, 0.5, 0.7, 0.97, 0.9999]
SHAPES = [0.01, 0.5, 3, 9.5, 40, 900, 30000]


def pairs(first, second):
    return [(a, b) for a in first for b in second]


GAMMAS = [(a, a + side * a**0.5) for a in SHAPES for side in (-0.09, 0, 0.5, 3)]
POLYNOMIALS = pairs([-1, -0.7, 0.2, 1, 1.3], [0, 1, 5, 12])

# The function, the reference, and the arguments. Those that change sign get an absolute tolerance.
SMOOTH = {
    "lgamma": (
        torch.lgamma,
        lambda x: mp.re(mp.loggamma(x)),
        [*POSITIVE, 1, 2, 1.001, 1.999, 1e20],
    ),
    "erfcx": (special.erfcx, lambda x: mp.exp(x * x) * mp.erfc(x), [*POSITIVE, -3, -0.1, 7.9]),
    "log_ndtr": (special.log_ndtr, lambda x: mp.log(mp.ncdf(x)), [-80, -9, -1.1, -0.9, 0, 2]),
    "ndtri": (special.ndtri, lambda p: mp.sqrt(2) * mp.erfinv(2 * p - 1), CHANCES),
    "zeta": (special.zeta, mp.zeta, pairs([1.1, 2, 7], [0.3, 1, 50]) + pairs([2, 3], [-2.3])),
    "polygamma": (lambda x: torch.polygamma(3, x), lambda x: mp.psi(3, x), POSITIVE),
    "mvlgamma": (
        lambda x: x.mvlgamma(2),
        lambda x: mp.log(mp.sqrt(mp.pi) * mp.gamma(x) * mp.gamma(x - 0.5)),
        [0.7, 3, 20],
    ),
    "igamma": (torch.igamma, lambda a, x: 1 - mp.gammainc(a, x, regularized=True), GAMMAS),
    "igammac": (torch.igammac, lambda a, x: mp.gammainc(a, x, regularized=True), GAMMAS),
    "i0": (torch.i0, lambda x: mp.besseli(0, x), BOTH),
    "i1": (special.i1, lambda x: mp.besseli(1, x), BOTH),
    "modified_i0": (special.modified_bessel_i0, lambda x: mp.besseli(0, x), [-2, 30]),
    "modified_i1": (special.modified_bessel_i1, lambda x: mp.besseli(1, x), [-2, 30]),
    "i0e": (special.i0e, lambda x: mp.besseli(0, x) / mp.exp(abs(x)), [*BOTH, 1e6]),
    "i1e": (special.i1e, lambda x: mp.besseli(1, x) / mp.exp(abs(x)), [*BOTH, 1e6]),
    "k0": (special.modified_bessel_k0, lambda x: mp.besselk(0, x), POSITIVE[:-1:2]),
    "k1": (special.modified_bessel_k1, lambda x: mp.besselk(1, x), POSITIVE[:-1:2]),
    "k0e": (
        special.scaled_modified_bessel_k0,
        lambda x: mp.besselk(0, x) * mp.exp(x),
        [0.5, 1, 500],
    ),
    "k1e": (
        special.scaled_modified_bessel_k1,
        lambda x: mp.besselk(1, x) * mp.exp(x),
        [0.5, 1, 500],
    ),
    "entr": (special.entr, lambda x: -x * mp.log(x), POSITIVE),
    "logit": (torch.logit, lambda p: mp.log(p / (1 - p)), CHANCES),
    "xlogy": (torch.xlogy, lambda x, y: x * mp.log(y), pairs([0, 2], [0.5, 9])),
    "xlog1py": (special.xlog1py, lambda x, y: x * mp.log1p(y), pairs([0, 2], [1e-9, 9])),
}
WAVING = {
    "negative lgamma": (torch.lgamma, lambda x: mp.re(mp.loggamma(x)), [-1e-20, -0.5, -2.4, -30.2]),
    "digamma": (torch.digamma, mp.digamma, BOTH),
    "sinc": (torch.sinc, mp.sincpi, [*BOTH, 0]),
    "j0": (special.bessel_j0, lambda x: mp.besselj(0, x), BOTH),
    "j1": (special.bessel_j1, lambda x: mp.besselj(1, x), BOTH),
    "y0": (special.bessel_y0, lambda x: mp.bessely(0, x), POSITIVE[::2]),
    "y1": (special.bessel_y1, lambda x: mp.bessely(1, x), POSITIVE[::2]),
    "spherical_j0": (special.spherical_bessel_j0, mp.sinc, [*BOTH, 0]),
    "airy_ai": (special.airy_ai, mp.airyai, [-9, -4, -1.6, -1.4, 0, 1.4, 1.6, 6]),
    "chebyshev_t": (special.chebyshev_polynomial_t, lambda x, n: mp.chebyt(n, x), POLYNOMIALS),
    "chebyshev_u": (special.chebyshev_polynomial_u, lambda x, n: mp.chebyu(n, x), POLYNOMIALS),
    "hermite_h": (special.hermite_polynomial_h, lambda x, n: mp.hermite(n, x), POLYNOMIALS),
    "legendre": (special.legendre_polynomial_p, lambda x, n: mp.legendre(n, x), POLYNOMIALS),
    "laguerre": (
        special.laguerre_polynomial_l,
        lambda x, n: mp.laguerre(n, 0, x, zeroprec=99),
        POLYNOMIALS,
    ),
}
CASES = SMOOTH | WAVING


@pytest.mark.parametrize("dtype", dtype_params([d for d in FLOATS if d.itemsize > 2]))
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(n, marks=() if n in ("lgamma", "j0") else pytest.mark.slow_to_compile)
        for n in CASES
    ],
)
def test_it_is_within_some_roundings(name, dtype):
    function, reference, arguments = CASES[name]
    arguments = torch.tensor(arguments, dtype=dtype).reshape(len(arguments), -1)
    with mp.workdps(50):
        expected = [float(reference(*map(mp.mpf, row))) for row in arguments.tolist()]
    found = function(*arguments.to("wick").unbind(1)).cpu().double()
    tolerance = 128 * torch.finfo(dtype).eps
    atol = tolerance if name in WAVING else 0
    torch.testing.assert_close(
        found, torch.tensor(expected, dtype=torch.float64), rtol=tolerance, atol=atol
    )

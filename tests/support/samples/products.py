"""Matrix products and convolutions."""

from ..layouts import T


def products(left, right, batch=(), addend=False):
    sizes = [(3, 5, 4), (1, 16, 8), (5, 3, 1), (20, 7, 18), (3, 0, 4), (0, 3, 2)]
    samples = []
    for m, k, n in sizes:
        factors = {
            left: T((*batch, m, k), low=-2, high=2),
            right: T((*batch, k, n), low=-2, high=2),
        }
        if not addend:
            samples.append(factors)
            continue
        samples.append(factors | dict(self=T((*batch, m, n)), beta=2, alpha=3))
        samples.append(factors | dict(self=T((n,))))
    wrong = {left: T((*batch, 3, 4)), right: T((*batch, 5, 2))}
    if addend:
        wrong["self"] = T(())
        samples.append(samples[0] | dict(self=T((*batch, 3, 4), special=True), beta=0))
        samples.append(samples[0] | dict(self=T((3, 1)), beta=1, alpha=0))
    return [*samples, wrong]


def convolution(x, weight, bias=None, **options):
    plain = dict(
        stride=[1], padding=[0], dilation=[1], transposed=False, output_padding=[0], groups=1
    )
    tensors = dict(input=T(x, low=-1, high=2), weight=T(weight, low=-1, high=2))
    return tensors | dict(bias=bias and T((bias,))) | plain | options


SAMPLES = {
    "convolution": [
        convolution((2, 4, 9), (6, 2, 3), 6, stride=[2], padding=[1], groups=2),
        convolution((2, 3, 6, 5), (14, 3, 3, 2), 14, padding=[1, 2], dilation=[2, 1]),
        convolution((1, 2, 3, 4, 5), (3, 2, 2, 2, 2), stride=[1, 2, 3]),
        convolution((2, 4, 3, 4), (4, 3, 2, 3), 6, transposed=True, stride=[2, 3], groups=2),
        convolution((0, 4, 5), (2, 4, 3)),
        convolution((1, 4, 5), (2, 3, 3)),
        convolution((1, 4, 2), (2, 4, 3)),
    ],
    "mm": products("self", "mat2"),
    "bmm": products("self", "mat2", (2,)),
    "addmm": products("mat1", "mat2", addend=True),
    "baddbmm": products("batch1", "batch2", (2,), addend=True),
    "addmv": [
        dict(self=T(bias), mat=T((m, k), low=-2, high=2), vec=T((k,), low=-2, high=2), alpha=2)
        for bias, m, k in [((3,), 3, 5), ((), 4, 2), ((3,), 3, 0), ((2,), 3, 5)]
    ],
    "dot": [dict(self=T((a,)), tensor=T((b,))) for a, b in [(5, 5), (0, 0), (3, 4)]],
    "linear": [
        dict(input=T(x, low=-1, high=2), weight=T(w, low=-1, high=2), bias=b and T(b))
        for x, w, b in [
            ((2, 3, 8), (5, 8), (5,)),
            ((1, 16), (7, 16), None),
            ((8,), (5, 8), (5,)),
            ((3, 8), (8,), None),
            ((2, 0), (3, 0), (3,)),
            ((3, 8), (5, 7), None),
        ]
    ],
}
STRIDES_ARE_OPEN = ["linear"]

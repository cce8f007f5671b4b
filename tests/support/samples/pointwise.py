"""Elementwise ops."""

import torch

from ..layouts import T
from .common import INF, SHAPES, mask, unary


def binary(name="other", first=None, second=None, numbers=(3, 1.5), **options):
    first = {"special": True} if first is None else first
    second = {"special": True} if second is None else second
    pairs = [((3, 4, 5), (3, 4, 5)), ((3, 4, 5), (4, 1)), ((0, 3), (3,)), ((), ()), ((3,), (4,))]
    samples = [{"self": T(a, **first), name: T(b, **second)} for a, b in pairs]
    samples += [{"self": T((4, 5), **first), name: number} for number in numbers]
    return [sample | options for sample in samples]


def division(**options):
    samples = binary(first={}, second={"nonzero": True}, **options)
    return [*samples, dict(self=T((3,)), other=0, **options)]


def part(shape, **options):
    """Of a complex number. Halves would make a complex32, which wick does not have."""
    return T(shape, torch.float32, **options)


UNARY = """
    abs neg conj_physical sign floor ceil trunc round reciprocal sqrt rsqrt exp log tanh erf
    sigmoid relu silu isnan isinf isposinf isneginf logical_not bitwise_not sin cos zero_
    sgn signbit frac expm1 log1p tan sinh asin atan asinh atanh deg2rad rad2deg
    log2 log10 cosh acos acosh square isfinite relu6 rrelu selu hardsigmoid hardswish mish
    log_sigmoid exp2 erfc frexp
""".split()
BINARY = """
    eq ne lt le gt ge logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor
    maximum minimum mul div atan2 fmax fmin copysign hypot nextafter logaddexp logaddexp2
""".split()

SAMPLES = {
    **{row: unary() for row in UNARY},
    **{row: binary() for row in BINARY},
    **{row: binary() + binary(first={}, second={}, alpha=2) for row in ("add", "sub", "rsub")},
    **{row: division() for row in ("floor_divide", "fmod")},
    "remainder": [*division(), dict(self=7, other=T((4, 5), nonzero=True))],
    "div_mode": [
        s for mode in (None, "floor", "trunc", "up") for s in division(rounding_mode=mode)
    ],
    "pow": [
        *binary(
            "exponent", dict(low=0.5), dict(low=-3), numbers=(2, 3, 0.5, -0.5, -1, -2, 0, 1, 5)
        ),
        dict(self=2, exponent=T((4, 5), low=0)),
    ],
    "angle": [dict(self=T(s, special=True, nonzero=True)) for s in SHAPES],  # 2.11 ignores -0
    "erfinv": [*unary(), dict(self=T((40,), low=-1, high=1))],
    "nan_to_num": [*unary(), *unary(nan=2.0, posinf=-INF, neginf=-3.0)],
    "complex": [dict(real=part(s, special=True), imag=part(s[-1:])) for s in SHAPES],
    "polar": [dict(abs=part(s), angle=part(s[-1:])) for s in SHAPES],
    "gelu": [dict(self=T(s), approximate=a) for s in SHAPES for a in ("none", "tanh", "exact")],
    "clamp": [
        *binary("min"),
        dict(self=T((4, 5), special=True), min=1, max=2),
        dict(self=T((4, 5)), min=T((5,)), max=T((4, 1), special=True)),
        dict(self=T((3,))),
    ],
    "clamp_min": binary("min"),
    "clamp_max": binary("max"),
    "where": [
        dict(condition=mask(*c), self=T(a, special=True), other=T(b))
        for c, a, b in [
            ((3, 4), (3, 4), (4,)),
            ((3, 1), (), (2, 1, 4)),
            ((0,), (), ()),
            ((), (), ()),
        ]
    ]
    + [dict(condition=mask(3), self=a, other=b) for a, b in [(1, 2.5), (T((3,)), 2), (2, T((3,)))]],
    "hardtanh": [*unary(), *unary(min_val=1, max_val=2.5)],
    "leaky_relu": [*unary(), *unary(negative_slope=0.5)],
    "elu": [*unary(), *unary(alpha=2, scale=0.5, input_scale=3)],
    "softplus": [*unary(), *unary(beta=2, threshold=3)],
    "prelu": [dict(self=T(s), weight=T(w)) for s in SHAPES for w in [(1,), (4,), ()]],
    "glu": [dict(self=T(shape), dim=dim) for shape in SHAPES for dim in (1, 0)],
    "masked_fill": [
        dict(self=T(shape), mask=mask(*shape[-1:]), value=value)
        for shape in SHAPES
        for value in (1, -INF, T(()))
    ],
}
THREE = [dict(self=T(s), tensor1=T(s[-1:]), tensor2=T(s, nonzero=True)) for s in SHAPES]
SAMPLES |= {
    **{row: binary(first={}, second={}) for row in ("gcd", "lcm")},
    **{
        row: binary(second=dict(low=-2, high=70), numbers=(3,))
        for row in ("bitwise_left_shift", "bitwise_right_shift", "lshift", "rshift")
    },
    **{row: [*THREE, THREE[0] | dict(value=2)] for row in ("addcmul", "addcdiv")},
    **{row: [*unary(), *unary(lambd=1), *unary(lambd=-1)] for row in ("hardshrink", "softshrink")},
    "lerp": [
        dict(self=T(s), end=T(s[-1:]), weight=w)
        for s in SHAPES
        for w in (0.25, T(s, low=0, high=1))
    ],
    "heaviside": binary("values"),
    "round_decimals": [dict(self=T((4, 5)), decimals=decimals) for decimals in (1, 0, -1)],
    "threshold": unary(threshold=1, value=2),
    "prelu_kernel": [dict(self=T(s), weight=T(s[-1:])) for s in SHAPES],
}
ELSEWHERE = dict.fromkeys(["rrelu_with_noise", "log_sigmoid_forward"], "test_opinfo.py")
if torch.__version__ < "2.12":
    LEFT_OUT = {
        ("hardtanh", torch.uint8): "this PyTorch refuses a negative limit, and later ones do not"
    }
STRIDES_ARE_OPEN = ["angle", "conj_physical", "log_sigmoid", "rrelu"]

"""Arguments for every row of the op table, by ATen's names.

A sample runs on each of its row's overloads whose schema it fits. Some are wrong on purpose: where
PyTorch raises, wick must too.
"""

import torch

from .layouts import T

INF = float("inf")
SHAPES = [(3, 4, 5), (0, 3), ()]
DEVICE = object()  # stands for the device under test


def index(shape, size, **options):
    return T(shape, options.pop("dtype", torch.int64), options.pop("low", 0), size, **options)


def mask(*shape):
    return T(shape, torch.bool)


def unary(**options):
    return [dict(self=T(shape, special=True), **options) for shape in SHAPES]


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


def over_dims(special=True, **options):
    x = T((3, 4, 5), special=special, **options)
    return [
        dict(self=x),
        *(dict(self=x, dim=dim) for dim in (1, -1, 3, [0], [0, 2], [], [1, 1])),
        *(dict(self=x, dim=dim, keepdim=True) for dim in (0, [-1, 1], None)),
        *(dict(self=T((0, 3)), dim=dim) for dim in (0, 1, [0], [1])),
        *(dict(self=T(()), dim=dim) for dim in (0, [-1])),
        dict(self=T((0, 3))),
        dict(self=T(())),
    ]


def along_dim(special=True, low=-4, high=4, **options):
    cases = [((3, 4, 5), 2), ((3, 4, 5), 0), ((3, 4, 5), 3), ((0, 3), 0), ((0, 3), 1), ((), 0)]
    return [
        dict(self=T(shape, special=special, low=low, high=high), dim=dim, **options)
        for shape, dim in cases
    ]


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


def attention(q, k, v=None, **options):
    small = dict(low=-1, high=1)
    return dict(query=T(q, **small), key=T(k, **small), value=T(v or k, **small), **options)


def slices(**options):
    return [
        dict(self=T((3, 6, 4)), dim=1, index=index((4,), 6, **options), source=T((3, 4, 4))),
        dict(self=T((3, 6)), dim=-1, index=index((0,), 6), source=T((3, 0))),
        dict(self=T(()), dim=0, index=index((1,), 1), source=T(())),
        dict(self=T((3, 6)), dim=0, index=index((2,), 3), source=T((2, 5))),
    ]


def scatters(name, source, **options):
    return [
        {"self": T((3, 4, 6)), "dim": 2, "index": index((2, 4, 5), 6, **options), name: source},
        {"self": T((3, 4, 6)), "dim": 0, "index": index((0, 4, 5), 3), name: source},
        {"self": T((3, 4, 6)), "dim": 2, "index": index((4, 4, 5), 6), name: source},
        {"self": T(()), "dim": 0, "index": index((), 1), name: 2 if name == "value" else T(())},
    ]


INDEXINGS = [
    ((5, 4, 6), [index((3,), 5, low=-5)]),
    ((5, 4, 6), [None, index((2, 3), 4, dtype=torch.int32)]),
    ((5, 4, 6), [index((2, 1), 5), None, index((3,), 6, low=-6)]),
    ((5, 4, 6), [None, index((3,), 4), index((), 6)]),
    ((5, 4, 6), [mask(5, 4)]),
    ((5, 4, 6), [None, mask(4), index((1,), 6)]),
    ((2, 3, 2, 3, 2, 3), [index((4,), 2, low=-2) for _ in range(6)]),
    ((5, 4), [index((0,), 5)]),
    ((5, 4), [index((2,), 5), index((3,), 4)]),
    ((5, 4), [mask(4)]),
    ((5,), [index((2,), 5), index((2,), 5)]),
]

UNARY = """
    abs neg conj_physical sign floor ceil trunc round reciprocal sqrt rsqrt exp log tanh erf
    sigmoid relu silu isnan isinf isposinf isneginf logical_not bitwise_not sin cos zero_
""".split()
BINARY = """
    eq ne lt le gt ge logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor
    maximum minimum mul div
""".split()
FACTORY = [dict(size=size, dtype=None, device=DEVICE) for size in ([3, 4], [0, 2], [], [-1])]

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
    ],
    "masked_fill": [
        dict(self=T(shape), mask=mask(*shape[-1:]), value=value)
        for shape in SHAPES
        for value in (1, -INF, T(()))
    ],
    "copy_": [
        dict(self=T((3, 4)), src=T(shape, special=True)) for shape in [(3, 4), (4,), (), (5,)]
    ],
    "to_copy": [
        *unary(),
        dict(self=T((3, 4), low=0), dtype=torch.int16),
        dict(self=T((3, 4)), dtype=torch.bfloat16),
        dict(self=T((2, 3, 4, 5)), memory_format=torch.channels_last),
        dict(self=T((2, 3, 4)), memory_format=torch.contiguous_format),
    ],
    "fill_": [dict(self=T(s), value=value) for s in SHAPES for value in (3, 2.5, T(()))]
    + [dict(self=T((3,)), value=1e6)],
    "full": [sample | dict(fill_value=value) for sample in FACTORY for value in (3, True)],
    "scalar_tensor": [dict(s=value, dtype=None, device=DEVICE) for value in (3, True, 0.5, 1e9)],
    "zeros": FACTORY,
    "ones": FACTORY,
    "arange": [
        dict(bounds, dtype=None, device=DEVICE)
        for bounds in [
            dict(end=20),
            dict(start=3, end=3),
            dict(start=2, end=30, step=4),
            dict(start=30, end=2, step=-4),
            dict(start=0, end=5, step=0),
            dict(start=5, end=0, step=1),
        ]
    ],
    "cat": [
        dict(tensors=[T((2, 3, 4)), T((2, 1, 4)), T((2, 0, 4))], dim=1),
        dict(tensors=[T((0,)), T((2, 3)), T((2, 2))], dim=-1),
        dict(tensors=[T((0,)), T((0,))]),
        dict(tensors=[T((2, 3)), T((2, 4))]),
        dict(tensors=[T(()), T(())]),
    ],
    **{
        row: [dict(self=T(s), diagonal=d) for s in [(2, 4, 5), (0, 3), (3,)] for d in (0, 2, -1)]
        for row in ("tril", "triu")
    },
    "flip": [dict(self=T(s), dims=d) for s in SHAPES for d in ([0], [-1, 0], [])],
    "roll": [
        *(dict(self=T(shape), shifts=[7]) for shape in SHAPES),
        dict(self=T((3, 4, 5)), shifts=[-1, 12], dims=[0, 2]),
    ],
    **{row: over_dims() for row in ("any", "all", "amax", "amin", "argmax", "argmin")},
    **{row: over_dims() for row in ("max_dim", "min_dim")},
    **{
        row: [*over_dims(), *over_dims(False), dict(self=T((3, 4)), dim=[1], dtype=torch.float32)]
        for row in ("sum", "nansum", "mean")
    },
    "prod": over_dims(False, values=[1, 2, 1, 1, 1, 1] * 10)
    + over_dims(False, low=-2, high=2)[1:3],
    "logsumexp": [sample for sample in over_dims(False) if sample.get("dim")]
    + [dict(self=T((2, 2), values=[0, 1, 100, 100]), dim=[1])],
    "cumsum": along_dim() + along_dim(False, dtype=torch.float32)[:2],
    "cumprod": along_dim(False, -2, 2),
    "equal": [
        dict(self=T(a, values=[1, 0, 1]), other=T(b, values=[1, 0, last]))
        for a, b, last in [((3,), (3,), 1), ((3,), (3,), 0), ((3,), (1, 3), 1)]
    ],
    "sort": along_dim() + along_dim(stable=True) + along_dim(stable=True, descending=True),
    "topk": [
        *(dict(self=T((3, 9), high=20, distinct=True), k=k, largest=k > 2) for k in (0, 2, 9, 10)),
        dict(self=T(()), k=1),
    ],
    "isin": [
        dict(elements=T(a), test_elements=T(b), invert=a == ())
        for a, b in [((3, 4), (2, 3)), ((3, 4), (0,)), ((0, 3), (4,)), ((), ())]
    ]
    + [dict(elements=T((4,), values=[1, 2, 3, 0]), test_elements=T((3,), values=[3, 9, 1]))],
    "isin_tensor_scalar": [dict(elements=T((3,), values=[1, 2, 1]), test_element=1)],
    "isin_scalar_tensor": [dict(element=e, test_elements=T((2,), values=[3, 1])) for e in (1, 2)],
    "histc": [
        dict(self=T((2, 4), values=[0, 1, 1, 3, 8, 9, 4, 7]), bins=4, **bounds)
        for bounds in (dict(min=0, max=8), dict(), dict(min=3, max=1))
    ],
    "gather": [
        dict(self=T((3, 4, 5)), dim=1, index=index((2, 6, 5), 4)),
        dict(self=T((3, 4)), dim=-1, index=index((3, 0), 4)),
        dict(self=T(()), dim=0, index=index((), 1)),
        dict(self=T((3, 4)), dim=1, index=index((4, 2), 4)),
        dict(self=T((3, 4)), dim=1, index=T((3, 2), torch.float32)),
    ],
    "scatter": scatters("src", T((3, 5, 6)), distinct=True),
    "scatter_value": scatters("value", 2),
    "scatter_add": scatters("src", T((3, 5, 6), low=0, high=2)),
    "index_select": [
        {name: value for name, value in sample.items() if name != "source"} for sample in slices()
    ],
    "index_copy": slices(distinct=True),
    "index_add": [*slices(), slices(distinct=True)[0] | dict(alpha=2)],
    "embedding": [dict(weight=T((7, 16)), indices=index(s, 7)) for s in [(2, 3), (0,), ()]],
    "index": [dict(self=T(shape), indices=indices) for shape, indices in INDEXINGS],
    "index_put": [
        *(dict(self=T(shape), indices=indices, values=T(())) for shape, indices in INDEXINGS),
        dict(self=T((2, 8, 4)), indices=[None, index((3,), 8, distinct=True)], values=T((2, 3, 4))),
        dict(self=T((3, 4)), indices=[index((6,), 3)], values=T((6, 4), low=0), accumulate=True),
        dict(self=T((3, 4)), indices=[index((2,), 3)], values=T((3, 4))),
    ],
    "nonzero": [dict(self=T(shape, special=True)) for shape in SHAPES],
    "masked_select": [dict(self=T(shape), mask=mask(*shape[-1:])) for shape in SHAPES],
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
    "softmax": along_dim(half_to_float=False),
    "log_softmax": along_dim(half_to_float=False),
    "safe_softmax": [
        *along_dim(),
        dict(self=T((2, 2), torch.float32, values=[-INF] * 3 + [1]), dim=1),
    ],
    "native_layer_norm": [
        dict(input=T(x), normalized_shape=list(n), weight=w and T(w), bias=b and T(b), eps=1e-5)
        for x, n, w, b in [
            ((3, 4, 8), (8,), (8,), (8,)),
            ((3, 4, 5), (4, 5), None, (4, 5)),
            ((0, 4), (4,), None, None),
            ((3, 4), (3,), None, None),
        ]
    ],
    "scaled_dot_product_attention": [
        attention((2, 3, 5, 8), (2, 3, 7, 8)),
        attention((2, 3, 5, 8), (2, 3, 7, 8), is_causal=True, scale=0.5),
        attention((2, 4, 5, 8), (2, 2, 7, 8), attn_mask=mask(2, 1, 5, 7), enable_gqa=True),
        attention((2, 4, 1, 8), (2, 2, 7, 8), attn_mask=T((1, 7)), enable_gqa=True),
        attention((2, 4, 3, 8), (2, 2, 7, 8), (2, 1, 7, 8), enable_gqa=True),
        attention((2, 2, 3, 5, 6), (1, 3, 2, 6), (1, 3, 2, 3), attn_mask=mask(2, 1, 1, 5, 2)),
        attention((5, 8), (7, 8)),
        attention((2, 3, 0, 8), (2, 3, 7, 8)),
        attention((2, 3, 5, 8), (2, 3, 0, 8)),
        attention((2, 4, 5, 8), (2, 2, 7, 8)),
        attention((2, 3, 5, 8), (2, 3, 7, 4)),
    ],
}

# Rows that have no values to compare, and where they are tested instead.
ELSEWHERE = {
    "test_random.py": """
    uniform_ normal_ normal exponential_ bernoulli_ random_ multinomial
""".split(),
    "test_views.py": """
    view reshape expand permute transpose slice select squeeze unsqueeze as_strided empty
    empty_strided
""".split(),
}

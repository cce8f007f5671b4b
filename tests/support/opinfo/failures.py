"""What does not match PyTorch, each with its cause. Every case that is listed must fail."""

from .. import HAS_FLOAT64

EVERY = "all but the errors"

# The cause, the entries, and their checks: dtypes, backward, strided, out or errors.
FAILURES = [
    (
        "it compiles CUDA source, and fails on PyTorch's CPU too",
        """jiterator_unary jiterator_binary jiterator_4inputs_with_extra_args
        jiterator_binary_return_by_ref jiterator_2inputs_2outputs""",
        EVERY,
    ),
    ("wick has no compressed sparse layouts", "sparse.sampled_addmm sparse.mm.reduce", EVERY),
    ("wick has no uint64", "hash_tensor", EVERY),
    (
        "only PyTorch's CPU has this op, and wick has its own for attention",
        "torch.ops.aten._scaled_dot_product_flash_attention_for_cpu",
        EVERY,
    ),
]


def cause_of(name, check):
    for cause, names, checks in FAILURES:
        if name in names.split() and (
            check != "errors" if checks == EVERY else check in checks.split()
        ):
            return cause
    return None

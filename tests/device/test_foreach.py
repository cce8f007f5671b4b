"""The _foreach_ ops: PyTorch's results on any lists, and few launches on those that suit."""

import pytest
import torch
from support import DRIVER, DTYPES, dtype_params
from support.costs import launches
from torch.utils._pytree import tree_map_only

SIZES = [(3, 5), (), (0, 2), (4099,), (1,), (16, 8), (70, 301), *[(n,) for n in range(2, 30)]]
OVERLOADS = [
    getattr(packet, overload)
    for name in sorted({op.partition(".")[0] for op in torch._C._dispatch_get_all_op_names()})
    if name.startswith("aten::_foreach_") and name != "aten::_foreach_mm"
    for packet in [getattr(torch.ops.aten, name.removeprefix("aten::"))]
    for overload in packet.overloads()
    if torch._C._dispatch_has_kernel_for_dispatch_key(
        getattr(packet, overload).name(), "PrivateUse1"
    )
]
QUICK = {"_foreach_addcdiv_.ScalarList", "_foreach_mul.Tensor", "_foreach_norm.Scalar"}


def make_list(seed, dtype=torch.float32, sizes=SIZES):
    generator = torch.Generator().manual_seed(seed)
    top = 1 if dtype.is_floating_point else 9
    return [(torch.rand(size, generator=generator) * top + 0.01).to(dtype) for size in sizes]


def on_both(function, *arguments, **tolerances):
    """What it returns, and what it leaves in its arguments."""
    results = []
    for device in ("wick", "cpu"):
        moved = tree_map_only(torch.Tensor, lambda x, to=device: x.to(to, copy=True), arguments)
        results.append([function(*moved) or [], moved])
    torch.testing.assert_close(*results, check_device=False, equal_nan=True, **tolerances)


@pytest.mark.parametrize(
    "op",
    [
        pytest.param(op, marks=() if op.__name__ in QUICK else pytest.mark.slow_to_compile)
        for op in OVERLOADS
    ],
    ids=lambda op: op.__name__,
)
def test_every_overload(op):
    sizes = [size for size in SIZES if 0 not in size or "_max." not in op.__name__]
    by_type = {
        "List[Tensor]": lambda seed: make_list(seed, sizes=sizes),
        "List[number]": lambda _: [0.5 + i / 16 for i in range(len(sizes))],
        "Tensor": lambda _: torch.tensor(0.75),
        "number": lambda _: 0.25,
    }
    given = [a for a in op._schema.arguments if not a.has_default_value() or a.name == "value"]
    on_both(op, *(by_type[str(a.type)](seed) for seed, a in enumerate(given)))


def test_the_optimizers_ops_are_among_them():
    names = {op.__name__.removeprefix("_foreach_") for op in OVERLOADS}
    assert names >= {
        *"add_.List add_.Scalar add_.Tensor mul_.Scalar mul_.Tensor div_.ScalarList".split(),
        *"lerp_.Scalar addcmul_.Scalar addcdiv_.ScalarList maximum_.List".split(),
        "pow.ScalarAndTensor",
        *"sqrt.default neg.default zero_.default copy_.default norm.Scalar max.default".split(),
    }


@pytest.mark.parametrize("dtype", dtype_params(DTYPES, quick=()))
def test_every_dtype(dtype):
    on_both(torch._foreach_mul_, make_list(0, dtype), make_list(1, dtype))
    on_both(lambda xs: torch._foreach_add(xs, 3), make_list(0, dtype))


@pytest.mark.parametrize("dtype", dtype_params([torch.float32, torch.bfloat16], quick=()))
@pytest.mark.parametrize("order", [0, 1, 2, 3, float("inf"), -float("inf")])
def test_norms(order, dtype):
    tensors = [x - 0.5 for x in make_list(0, dtype) if x.numel()]
    tensors[7][-1] = float("nan")
    for wide in (None, torch.float32):
        on_both(
            lambda xs, wide=wide: torch._foreach_norm(xs, order, wide),
            tensors,
            rtol=1e-2 if dtype.itemsize == 2 else 1e-4,
            atol=0,
        )


def test_views_of_one_tensor_at_any_offset():
    def update(whole, other):
        sizes = [5, 1, 4100, 3, 64, 7, 2, 818]
        torch._foreach_add_(whole.split(sizes), other[1:].split(sizes))
        return torch._foreach_norm(whole.split(sizes))

    on_both(update, *make_list(0, sizes=[(5000,), (5001,)]))


def test_entries_that_depend_on_each_other_run_in_order():
    def chain(xs, whole):
        torch._foreach_add_(xs[1:], xs[:-1])
        torch._foreach_add_(xs[:-1], xs[1:])
        torch._foreach_add_([xs[0]] * 6, xs[1:7])
        torch._foreach_add_([whole[i : i + 20] for i in range(0, 80, 10)], [xs[0][:20]] * 8)

    on_both(chain, make_list(0, sizes=[(3000,)] * 12), torch.zeros(100))


@pytest.mark.slow_to_compile
def test_lists_that_do_not_suit():
    def mixed(xs, ys):
        xs = [xs[0].t(), xs[1][:, ::2], xs[2].half(), xs[3].to(torch.complex64).conj(), *xs[4:]]
        ys = [ys[0], ys[1][0, :2], ys[2], ys[3], ys[4][0, 0], ys[5].t(), *ys[6:]]
        torch._foreach_mul_(xs[:3] + xs[4:], ys[:3] + ys[4:])
        return [xs, torch._foreach_sub(xs, ys, alpha=2), torch._foreach_mul(xs, torch.tensor(3))]

    def sparse(xs, ys):
        torch._foreach_add_(xs, [y.to_sparse() for y in ys], alpha=-1)

    for function in (mixed, sparse):
        on_both(function, *(make_list(seed, sizes=[(4, 4)] * 12) for seed in range(2)))


def test_bad_lists_are_refused():
    xs = [torch.ones(3, device="wick") for _ in range(6)]
    before = torch.wick.memory_allocated()
    for call, message in [
        (lambda: torch._foreach_add(xs, xs[1:]), "same number of tensors"),
        (lambda: torch._foreach_add(xs, [1, 2]), "same number of elements"),
        (lambda: torch._foreach_add(xs, [*xs[1:], xs[0][:2]]), "size"),
        (lambda: torch._foreach_add(xs, [*xs[1:], torch.ones(3)]), "same device"),
        (lambda: torch._foreach_add_([*xs, xs[0][0].expand(3)], 1), "wick: add"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            call()
    assert torch.wick.memory_allocated() == before


@pytest.mark.slow_to_compile
def test_autograd_follows_them():
    xs = [torch.full((3,), float(i), device="wick", requires_grad=True) for i in range(5)]
    squares = torch._foreach_mul(xs, xs)
    torch.stack(squares).sum().backward(retain_graph=True)
    assert [x.grad[0].item() for x in xs] == [0, 2, 4, 6, 8]
    with torch.no_grad():
        torch._foreach_mul_(xs, 2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        squares[0].sum().backward()


def test_many_tensors_take_few_launches():
    xs, ys = ([x.to("wick") for x in make_list(0, sizes=[(33,)] * 192)] for _ in range(2))
    by_address = DRIVER in ("cpu", "cuda")
    assert launches(torch._foreach_mul_, xs, 2.0) == (2 if by_address else 8)
    assert launches(torch._foreach_add_, xs, ys) == (2 if by_address else 16)
    assert launches(torch._foreach_norm, xs) <= (4 if by_address else 20)
    assert launches(torch.stack, xs) <= (2 if by_address else 10)
    assert torch.equal(torch.stack(xs).cpu(), torch.stack(ys).cpu() * 3)

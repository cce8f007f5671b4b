"""Sparse COO tensors against PyTorch's CPU."""

import copy
import io
import itertools
import math
import unittest

import pytest
import torch
from support import DTYPES, dtype_params
from support.costs import peak_bytes
from support.layouts import assert_matches

pytestmark = pytest.mark.filterwarnings("ignore:Sparse invariant checks")

broadcast = torch._sparse_broadcast_to
each_dtype = pytest.mark.parametrize("dtype", dtype_params(DTYPES))
NUMBERS = [dtype for dtype in DTYPES if dtype != torch.bool]


class Maker:
    """Makes the same tensors on any device. Values are small whole numbers, so sums are exact."""

    def __init__(self, device, dtype):
        self.device, self.dtype = device, dtype
        self.generator = torch.Generator().manual_seed(0)

    def integers(self, high, *shape):
        return torch.randint(high, shape, generator=self.generator)

    def dense(self, *shape):
        x = self.integers(5, *shape) - 2 * self.dtype.is_signed
        x = x + 1j * self.integers(3, *shape) if self.dtype.is_complex else x
        return x.to(self.dtype).to(self.device)

    def loose(self, *shape, dense_dim=0, nnz=9):
        """Not coalesced, and with neither its indices nor its values contiguous."""
        split = len(shape) - dense_dim
        nnz = nnz if math.prod(shape[:split]) else 0
        indices = torch.zeros(nnz, split, dtype=torch.int64)
        for d in range(split if nnz else 0):
            indices[:, d] = self.integers(shape[d], nnz)
        values = self.dense(2 * nnz + 1, *shape[split:])[1::2]
        return torch.sparse_coo_tensor(indices.to(self.device).t(), values, shape)

    def tidy(self, *shape, **options):
        return self.loose(*shape, **options).coalesce()

    def index(self, *entries):
        return torch.tensor(entries, dtype=torch.int64, device=self.device)


def assert_same(actual, expected, context=""):
    assert actual.device.type == "wick" and actual.layout == expected.layout, context
    actual = actual.cpu()
    if actual.is_sparse:
        assert actual.is_coalesced() or not expected.is_coalesced(), context
        parts = actual._indices(), actual._values(), actual.shape
        torch.sparse_coo_tensor(*parts, is_coalesced=actual.is_coalesced(), check_invariants=True)
        assert actual.shape == expected.shape, context
        actual, expected = actual.coalesce(), expected.coalesce()
        assert_matches(actual.indices(), expected.indices(), context)
        actual, expected = actual.values(), expected.values()
    assert_matches(actual, expected, context)


def check(case, dtype=torch.float32):
    """Runs `case`, which takes a Maker and yields results, on both sides.

    PyTorch's CPU lacks some of the ops for half types, so it computes those in float32.
    """
    wide = torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype
    pairs = zip(case(Maker("wick", dtype)), case(Maker("cpu", wide)), strict=True)
    for number, (actual, expected) in enumerate(pairs):
        if wide != dtype:
            expected = expected.to(dtype)
        assert_same(actual, expected, f"result {number}")


# Sizes, and how many of them are dense.
FORMS = [((4, 5), 0), ((7,), 0), ((3, 4, 2), 1), ((2, 3, 2, 2, 3), 0), ((4, 2, 3), 2), ((2, 3), 2)]
FORMS += [((0, 3), 0), ((3, 0), 1)]


def variety(make):
    for shape, dense_dim in FORMS:
        yield make.loose(*shape, dense_dim=dense_dim)
        yield make.tidy(*shape, dense_dim=dense_dim)
    yield make.loose(4, 5, nnz=0)


def partners(make):
    for x in variety(make):
        options = {"dense_dim": x.dense_dim(), "nnz": 6}
        yield x, make.loose(*x.shape, **options)
        yield x, make.tidy(*x.shape, **options)


@pytest.mark.slow_to_compile
def test_construction():
    def case(make):
        indices, values = make.index([0, 2, 1], [3, 0, 3]), make.dense(3, 2)
        yield torch.sparse_coo_tensor(indices, values)
        yield torch.sparse_coo_tensor(indices, values, (4, 5, 2), check_invariants=True)
        yield torch.sparse_coo_tensor([[1, 0]], [2, 3], dtype=torch.int32, device=make.device)
        yield torch.sparse_coo_tensor(size=(2, 3), device=make.device)
        yield torch.zeros(2, 3, layout=torch.sparse_coo, device=make.device)
        yield torch.zeros_like(make.loose(2, 3))
        yield torch.empty_like(make.loose(2, 3, dense_dim=1))

    check(case)


def test_invariants_are_checked_on_request():
    def build(indices, **options):
        options |= {"device": "wick", "check_invariants": True}
        return torch.sparse_coo_tensor(indices, [1.0, 2.0], (2, 3), **options)

    assert build([[0, 1], [2, 0]], is_coalesced=True).is_coalesced()
    with pytest.raises(RuntimeError, match="uncoalesced"):
        build([[1, 0], [0, 2]], is_coalesced=True)
    with pytest.raises(RuntimeError, match="inconsistent with indices"):
        build([[0, 1], [3, 0]])
    with pytest.raises(RuntimeError, match="negative index"):
        build([[0, -1], [2, 0]])


@pytest.mark.slow_to_emulate
def test_copies():
    def saved(x):
        file = io.BytesIO()
        torch.save(x, file)
        return torch.load(io.BytesIO(file.getvalue()))

    def case(make):
        for x in (make.loose(4, 5), make.tidy(4, 5, dense_dim=1)):
            yield from (x.clone(), x.int(), x.cpu().to(make.device), copy.deepcopy(x), saved(x))
            yield torch.zeros_like(x, dtype=torch.int32).copy_(x.cpu())
            yield x.clone().zero_()
            yield x

    check(case)


def test_printing():
    shown = str(Maker("wick", torch.float32).tidy(4, 5))
    expected = str(Maker("cpu", torch.float32).tidy(4, 5))
    assert shown.replace("device='wick:0',", "").split() == expected.split()


@each_dtype
def test_conversions(dtype):
    def case(make):
        for x in variety(make):
            yield from (x.coalesce(), x.to_dense())
        dense = make.dense(3, 4, 2).transpose(0, 1)
        yield from (dense.to_sparse(count) for count in (1, 2, 3))
        yield from (dense.to_sparse(), dense.to_sparse(dense_dim=1), dense[:0].to_sparse())
        yield from (torch.ones_like(dense[0, 0, 0]).to_sparse(), dense.new_zeros(()).to_sparse())

    check(case, dtype)


@pytest.mark.slow_to_emulate
def test_coalescing_many_entries_repeats_bit_for_bit():
    generator = torch.Generator().manual_seed(0)
    indices = (torch.rand(2, 50_000, generator=generator) ** 4 * 300).long()
    x = torch.sparse_coo_tensor(indices, torch.randn(50_000, generator=generator), (300, 300))
    first, second = (x.to("wick").coalesce().cpu() for _ in range(2))
    assert torch.equal(first.values(), second.values())
    torch.testing.assert_close(first, x.double().coalesce().float(), rtol=1e-5, atol=1e-4)


@pytest.mark.slow_to_compile
def test_half_types_are_summed_in_float32():
    indices = torch.zeros(2, 1024, dtype=torch.int64, device="wick")
    x = torch.sparse_coo_tensor(indices, torch.ones(1024).to("wick", torch.bfloat16), (1, 1))
    one = torch.ones(1, 1).to("wick", torch.bfloat16)
    totals = [x.coalesce().values(), x.to_dense(), x.sum(), x.sum(0).values(), x @ one]
    assert [total.item() for total in totals] == [1024] * 5


@pytest.mark.parametrize("dtype", dtype_params(NUMBERS))
def test_sums_of_two(dtype):
    def case(make):
        for x, y in partners(make):
            dense = make.dense(*x.shape)
            yield from (x + y, torch.add(x, y, alpha=2), torch.add(dense, y, alpha=3))
            yield from (x.clone().add_(y), dense.add_(y))
            if dtype.is_signed:
                yield from (x - y, dense - y)

    check(case, dtype)


def test_a_running_total_stays_small():
    x = Maker("wick", torch.float32).loose(4, 5)
    for _ in range(8):
        x = x + x
    assert x._nnz() <= 20


@pytest.mark.parametrize("dtype", dtype_params(NUMBERS))
def test_elementwise_products(dtype):
    def case(make):
        for x, y in partners(make):
            if x.numel() and x.sparse_dim():
                yield x * y
        for x in filter(torch.numel, variety(make)):
            dense = make.dense(*x.shape)
            yield from (x * 3, x * make.dense(), x * dense, dense * x, x * make.dense(x.shape[-1]))
            yield from (x.clone().mul_(2), dense.mul_(x))
        yield make.tidy(4, 5) * make.dense(2, 1, 5)

    check(case, dtype)


def test_a_sparse_dimension_of_size_one_broadcasts():
    """PyTorch's CPU leaves out the copies here, so the dense product is the oracle."""
    make = Maker("wick", torch.float32)
    x, dense = make.loose(1, 5), make.dense(4, 5)
    assert_matches((x * dense).to_dense(), x.cpu().to_dense() * dense.cpu())


def test_an_absent_entry_times_infinity_is_zero():
    def case(make):
        values = torch.full((2,), math.inf, device=make.device)
        x = torch.sparse_coo_tensor(make.index([1, 0]), values, (3,))
        y = torch.sparse_coo_tensor(make.index([1, 2]), values, (3,)).coalesce()
        yield from (x * y, y * x.coalesce(), y * torch.full((3,), math.inf, device=make.device))

    check(case)


@pytest.mark.slow_to_compile
def test_scalars_and_promotion():
    def case(make):
        x, y = make.loose(4, 5), make.tidy(4, 5)
        yield from (x / 4, x.int() / 4, x // 2, torch.div(x, 2, rounding_mode="trunc"), x**2, -x)
        yield from (x.int() * 2.5, x.int() + y, make.dense(4, 5).int() + y, x * torch.tensor(2.0))
        yield from (x.clone().div_(4), x.clone().floor_divide_(2), x * make.dense().to_sparse())

    check(case)


def test_outputs_take_other_entries_and_sizes():
    def case(make):
        x, y = make.loose(4, 5), make.tidy(4, 5)
        for shape in ((4, 5), (0, 0)):
            out = make.loose(*shape, nnz=0)
            for write in (torch.add, torch.mul):
                assert write(x, y, out=out) is out
                yield out
            yield torch.abs(x, out=out)
        yield torch.add(make.dense(4, 5), x, out=make.dense(0))
        yield torch.mm(x, make.dense(5, 2), out=make.dense(4, 2))

    check(case)


def test_results_and_inputs_share_only_what_they_do_in_pytorch():
    def case(make):
        x = make.tidy(4, 5)
        values = x._values()
        x.abs_().neg_()
        yield values
        for result in (x * 2, x.abs(), x.t(), x.clone(), make.dense(4, 5).sparse_mask(x)):
            yield result.t_().neg_()
            yield x

    check(case)


UNARY = """abs asin asinh atan atanh ceil conj_physical deg2rad erf erfinv expm1 floor frac isinf
isnan isneginf isposinf log1p nan_to_num neg rad2deg relu round sgn sign signbit sin sinh sqrt tan
tanh trunc""".split()


@pytest.mark.slow_to_compile
@pytest.mark.parametrize("name", UNARY)
def test_ops_that_keep_zeros(name):
    def case(make):
        for x in (make.loose(4, 5) * 0.3, make.tidy(4, 5, dense_dim=1) * 0.3):
            yield getattr(torch, name)(x)
            if hasattr(x, f"{name}_"):
                yield getattr(x.coalesce(), f"{name}_")()

    check(case)


@each_dtype
def test_sums_over_dimensions(dtype):
    def case(make):
        for x in (make.loose(3, 4, 2), make.tidy(3, 4, 2, dense_dim=1), make.loose(3, 4, 2, nnz=0)):
            yield from (
                x.sum(),
                torch.sparse.sum(x),
                x.sum(0, dtype=x.dtype),
                torch.sparse.sum(x, 0),
            )
            for dims in ((0,), (-1,), (0, 1), (1, 2), (0, 1, 2)):
                yield from (x.sum(dims), x.sum(dims, keepdim=True))

    check(case, dtype)


def test_masks():
    def case(make):
        for x, mask in partners(make):
            yield make.dense(*x.shape).sparse_mask(mask)
            if x.numel() and x.sparse_dim():
                yield from (x.sparse_mask(mask), x.sparse_mask(x))

    check(case)


def test_broadcasting():
    for build, (shape, dense_dim, sizes) in itertools.product(
        (Maker.loose, Maker.tidy),
        [
            ((4, 5), 0, (3, 4, 5)),
            ((4, 5), 0, (4, 5)),
            ((4, 1), 0, (4, 3)),
            ((1, 4, 1), 0, (2, 3, 4, 2)),
            ((4, 1, 1), 1, (4, 2, 3)),
            ((0, 5), 0, (2, 0, 5)),
        ],
    ):
        actual, expected = (
            broadcast(build(Maker(device, torch.float32), *shape, dense_dim=dense_dim), sizes)
            for device in ("wick", "cpu")
        )
        assert_same(actual, expected)
        assert_matches(actual._indices(), expected._indices())
    assert broadcast(Maker("wick", torch.float32).tidy(4, 1), (0, 4, 0))._nnz() == 0


def test_arrangements():
    def case(make):
        for x in (make.loose(3, 4, 2, 5, dense_dim=2), make.tidy(3, 4, 2, 5, dense_dim=2)):
            yield from (x.transpose(0, 1), x.transpose(1, 1), x.permute(1, 0, 3, 2))
            yield from (x.permute(0, 1, 3, 2), x.clone().transpose_(0, 1), x[1], x[1, 2])
            yield from (x.unsqueeze(dim) for dim in range(5))
        yield from (make.tidy(4, 5).t(), make.tidy(4).t(), make.tidy(3, 4, 2).mT)

    check(case)


def test_index_select():
    def case(make):
        for x in variety(make):
            for dim in range(x.dim() if x.numel() else 0):
                yield x.index_select(dim, make.index(1, 0, 1, 1))
                yield x.index_select(dim, make.index())
                if dim < x.sparse_dim():
                    yield x.index_select(dim, make.index(-1, 0, -2))

    check(case)


@pytest.mark.parametrize("dtype", dtype_params(NUMBERS))
def test_matrix_products(dtype):
    def case(make):
        for x in (make.loose(4, 5), make.tidy(4, 5), make.loose(4, 5, nnz=0)):
            right, left, addend = make.dense(3, 5).t(), make.dense(2, 4), make.dense(4, 3)
            yield from (x @ right, left @ x, x @ right[:, 0], left[0] @ x, x @ right[:, :0])
            yield from (torch.sparse.mm(x, right), torch.addmm(addend[0], x, right))
            yield torch.sparse.addmm(addend, x, right, beta=2, alpha=3)
            yield addend.addmm_(x, right)
        yield torch.bmm(make.loose(2, 4, 5), make.dense(2, 5, 3))

    check(case, dtype)


def test_products_beyond_pytorchs():
    make = Maker("wick", torch.float32)
    x, left = make.loose(2, 4, 5), make.dense(2, 3, 4)
    expected = left.cpu() @ x.cpu().to_dense()
    assert_matches(torch.bmm(left, x), expected)
    unread = torch.full((5,), math.nan, device="wick")
    assert_matches(torch.addmm(unread, left[0], x[0], beta=0, alpha=2), 2 * expected[0])


@pytest.mark.slow_to_compile
def test_a_product_holds_few_of_its_terms_at_once():
    make = Maker("wick", torch.float32)
    x, dense = make.loose(64, 64, nnz=1 << 15), make.dense(64, 1024)
    assert peak_bytes(torch.matmul, x, dense) < x._nnz() * 1024 * 4 / 2
    assert_matches(x @ dense, x.cpu().to_dense() @ dense.cpu())


@pytest.mark.slow_to_compile
def test_sizes_that_no_dense_tensor_could_have():
    size = 2 * 10**6

    def case(make):
        x = make.loose(size, size, size)
        x = x + x
        yield from (x.coalesce(), x * x, x.abs(), x.sum(1), x.transpose(0, 2), x.sparse_mask(x * 2))
        yield from (x * make.dense(size), x.index_select(0, x._indices()[0, :3]))

    check(case)
    x = Maker("wick", torch.float32).loose(size, size, size)
    with pytest.raises(RuntimeError, match="too large"):
        x.to_dense()
    with pytest.raises(RuntimeError, match="too large"):
        broadcast(x, (2, size, size, size))
    with pytest.raises(torch.OutOfMemoryError):
        x.sum(0).to_dense()


@pytest.mark.parametrize("place", [(0, 5), (4, 0), (1, -1), (-1, 2), (2**62, 2**62)])
def test_an_index_out_of_range_is_an_error(place):
    make = Maker("wick", torch.float32)
    x = torch.sparse_coo_tensor(make.index((1, 1), place).t(), make.dense(2), (4, 5))
    dense = make.dense(4, 5)
    uses = [x.coalesce, x.to_dense, lambda: dense + x, lambda: x * dense, lambda: x @ dense.t()]
    for use in [*uses, lambda: dense.t() @ x, lambda: dense.sparse_mask(x), lambda: x.sum(())]:
        with pytest.raises(RuntimeError, match="out of bounds"):
            use().cpu()


@pytest.mark.parametrize(
    "misuse",
    [
        lambda m: m.loose(4, 5) + m.dense(4, 5),
        lambda m: m.loose(4, 5) + m.loose(1, 5),
        lambda m: m.loose(4, 5) + m.loose(4, 5, dense_dim=1),
        lambda m: m.dense(5) + m.loose(4, 5),
        lambda m: m.loose(4, 5).int().add_(m.loose(4, 5)),
        lambda m: m.loose(4, 5) * m.loose(4, 1),
        lambda m: m.loose(4, 5) * m.dense(3),
        lambda m: m.loose(4, 5) / m.dense(5),
        lambda m: m.loose(4, 5) ** 0,
        lambda m: m.loose(4, 5).abs_(),
        lambda m: m.loose(4, 5).cos(),
        lambda m: m.loose(4, 5).indices(),
        lambda m: m.loose(4, 5).sum(2),
        lambda m: m.loose(4, 5, dense_dim=1).permute(1, 0),
        lambda m: m.loose(4, 5).index_select(0, m.index(4)),
        lambda m: m.loose(4, 5, nnz=0).index_select(0, m.index(-5)),
        lambda m: m.loose(4, 5).index_select(0, m.index([0])),
        lambda m: m.loose(4, 5) @ m.dense(4, 5),
        lambda m: m.loose(4, 5) @ m.dense(5, 2).int(),
        lambda m: m.loose(4, 5, dense_dim=1) @ m.dense(5, 2),
        lambda m: m.dense(4, 5).to_sparse(3),
        lambda m: m.dense(4, 5).sparse_mask(m.loose(4, 4)),
        lambda m: m.dense(4, 5).copy_(m.loose(4, 5)),
        lambda m: broadcast(m.loose(4, 5), (4, 6)),
        lambda m: torch.abs(m.dense(4, 5), out=m.loose(4, 5)),
        lambda m: torch.abs(m.loose(4, 5), out=m.dense(4, 5)),
    ],
)
def test_misuse_raises_what_pytorch_does(misuse):
    with pytest.raises((RuntimeError, IndexError)) as expected:
        misuse(Maker("cpu", torch.float32))
    with pytest.raises(expected.type) as actual:
        misuse(Maker("wick", torch.float32)).cpu()
    assert actual.type is expected.type


def test_what_wick_lacks_follows_the_policy(monkeypatch):
    def case(make):
        x = make.loose(4, 5)
        yield from (torch.cat([x, x]), torch.sparse.softmax(x, 1), x @ x.t(), x.norm())
        yield torch.hspmm(x, make.dense(5, 2), out=make.loose(0, 0))

    with pytest.raises(NotImplementedError, match=r"aten::cat.*WICK_FALLBACK=error"):
        check(case)
    with pytest.raises(NotImplementedError, match="compressed sparse layouts"):
        torch.eye(2).to_sparse_csr().to("wick").to_dense()
    monkeypatch.setenv("WICK_FALLBACK", "silent")
    check(case)


@pytest.mark.slow_to_compile
def test_gradients():
    def case(make):
        x, dense = make.tidy(4, 5).requires_grad_(), make.dense(5, 3).requires_grad_()
        yield from torch.autograd.grad(torch.sparse.mm(x * 2, dense).sum(), (x, dense))
        yield from torch.autograd.grad(x.to_dense().sum(), x)
        rows = torch.nn.functional.embedding(make.index(1, 4, 1), dense, sparse=True)
        yield from torch.autograd.grad(rows.sum(), dense)

    check(case)


@pytest.mark.sweep
@each_dtype
def test_opinfo_samples(dtype):
    from torch.testing._internal.common_methods_invocations import op_db

    def on_wick(x):
        return x.to("wick") if isinstance(x, torch.Tensor) else x

    def samples_of(op):
        try:
            return list(op.sample_inputs_sparse(torch.sparse_coo, "cpu", dtype))
        except (NotImplementedError, unittest.SkipTest):  # it has only dense ones
            samples = list(op.sample_inputs("cpu", dtype))
        for sample in samples:
            sample.input = sample.input.to_sparse()
        return samples

    def call(op, sample):
        return op(sample.input, *sample.args, **sample.kwargs)

    for op in op_db:
        is_sparse = op.supports_sparse or op.name == "to_sparse"
        is_beyond = op.name.startswith(("masked.", "randn"))
        if not is_sparse or is_beyond or not op.supports_dtype(dtype, "cpu"):
            continue
        for sample in samples_of(op):
            if "device" in sample.kwargs or sample.kwargs.get("dtype", dtype) not in DTYPES:
                continue
            try:
                expected = call(op, sample)
            except RuntimeError:
                continue
            assert_same(call(op, sample.transform(on_wick)), expected, op.name)


@pytest.mark.slow_to_compile
def test_multiplying_in_place_leaves_shared_values_alone():
    values = torch.tensor([1.0, 2], device="wick")
    x = torch.sparse_coo_tensor(torch.tensor([[0, 1]], device="wick"), values, (3,))
    x *= 2
    x *= torch.tensor([3.0, 5, 7], device="wick")
    assert (values.tolist(), x.to_dense().tolist()) == ([1, 2], [6, 20, 0])

"""Gathers, scatters and repeats: many rows, heavy skew, and a fixed order."""

import pytest
import torch
from support import DRIVER, dtype_params
from support.reference import check, randint, randn

slow = pytest.mark.slow_to_compile


@pytest.fixture
def deterministic():
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


@pytest.mark.parametrize("dtype", dtype_params([torch.float32, torch.int64, torch.bfloat16]))
def test_many_rows(dtype):
    table, rows = randn(500, 128, scale=2).round().to(dtype), randint(500, 1000)
    check(lambda table, rows: table[rows], table, rows)
    check(lambda t, rows: t.index_put((rows,), t[rows], accumulate=True), table, rows)
    check(lambda table: (table.nonzero(), table[table > 0], table[table[:, 0] > 0]), table)


def test_accumulation_carries_into_the_high_word():
    index, parts = torch.zeros(1000, dtype=torch.int64), torch.full((1000,), 2**31 + 12345)
    parts[::3] *= -1
    check(lambda i, parts: parts[:1].index_add(0, i, parts), index, parts)


@pytest.mark.parametrize(
    "dtype", dtype_params([torch.bfloat16, torch.float16], quick=[torch.bfloat16])
)
def test_half_types_accumulate_in_float32(dtype):
    index, ones = randint(2, 5000), torch.ones(5000, 3, dtype=dtype)
    check(lambda i, x: x[:2].index_add(0, i, x), index, ones)
    check(lambda i, x: x[:2].scatter_reduce(0, i[:, None].expand(-1, 3), x, "mean"), index, ones)


SCATTERS = {
    "index_add": lambda t, i, x: t.index_add(0, i, x),
    "index_put": lambda t, i, x: t.index_put((i - len(t),), x, accumulate=True),
    "two indices": lambda t, i, x: t.mT.index_put((i, i % 5), x[..., 0], accumulate=True),
    "scatter_add": lambda t, i, x: t.scatter_add(0, (i[:, None, None] + (x > 0)) % 7, x),
    "index_copy": lambda t, i, x: t.index_copy(0, i, x),
    "scatter": lambda t, i, x: t.scatter(0, i[:, None, None].expand_as(x), x),
}


@pytest.mark.parametrize("op", SCATTERS)
def test_a_deterministic_scatter_repeats_bit_for_bit(op, deterministic):
    arguments = randn(7, 3, 5), randint(7, 3000) ** 2 % 7, randn(3000, 3, 5)
    check(SCATTERS[op], *arguments, slack=30)
    first, *others = (SCATTERS[op](*(x.to("wick") for x in arguments)).cpu() for _ in range(3))
    assert all(torch.equal(first, other) for other in others)


@pytest.mark.parametrize("count", [3, 600])
def test_a_bad_index_in_a_deterministic_scatter_spoils_nothing(count, deterministic):
    index = torch.tensor([0, 4, 3]).repeat(count)
    memory = torch.zeros(12, 8, device="wick")
    with pytest.raises(IndexError, match="index 4"):
        memory[4:8].index_add_(0, index.to("wick"), torch.ones(len(index), 8, device="wick"))
        torch.wick.synchronize()
    written = 0 if DRIVER == "cpu" else count
    assert memory.sum(1).tolist() == [0] * 4 + [8 * written, 0, 0, 8 * written] + [0] * 4


@slow
def test_many_indices_that_broadcast():
    x, picks = randn(*[2] * 9), [randint(2, *[3] + [1] * (d % 3), low=-2) for d in range(9)]
    check(lambda x, picks: (x[tuple(picks)], x.index_put(picks, x.sum(), True)), x, picks, slack=9)


def counts_of(kind):
    counts = randint(4, 3000) if kind == "even" else torch.zeros(3000, dtype=torch.int64)
    if kind == "skewed":
        counts[[3, 4, 1500, 2990]] = torch.tensor([1, 20_000, 1, 9])
    return counts


@pytest.mark.parametrize("kind", ["even", "skewed", "zeros"])
def test_repeat_interleave(kind):
    x, counts = randn(3000, 2), counts_of(kind)
    total = int(counts.sum())
    check(lambda x, c: x[:, 0].repeat_interleave(c, output_size=total), x, counts)
    check(lambda x, c: (x.repeat_interleave(c, dim=0), c.int().repeat_interleave(c)), x, counts)
    check(torch.repeat_interleave, counts.int())


@pytest.mark.parametrize(
    ("counts", "size", "message"),
    [
        ([2, 0, 3], 4, "`output_size` is 4, but the counts add up to 5"),
        ([2, 0, 3], 900, "`output_size` is 900, but the counts add up to 5"),
        ([2, 0, 3], 0, "`output_size` is 0, but the counts add up to 5"),
        ([3, -1, 3], 5, "must not be negative, got -1"),
        ([3, -1, 3], None, "must not be negative, got -1"),
        ([2**62] * 4, None, "exceeds the result's greatest size"),
    ],
)
def test_wrong_counts(counts, size, message):
    counts = torch.tensor(counts, device="wick")
    queued = False
    with pytest.raises(RuntimeError, match=message):
        counts.repeat_interleave(counts, output_size=size)
        queued = True
        torch.wick.synchronize()
    assert queued == (size is not None and DRIVER != "cpu"), "with a size it must not wait"


def test_a_gradient_passes_through_repeat_interleave():
    x = torch.ones(3, device="wick", requires_grad=True)
    x.repeat_interleave(torch.tensor([2, 0, 3], device="wick")).sum().backward()
    assert x.grad.tolist() == [2, 0, 3]


@pytest.mark.slow_to_compile
@pytest.mark.parametrize("count", [2, 0])
def test_masked_scatter_reports_a_source_that_is_too_short(count):
    x = torch.ones(3, device="wick")
    with pytest.raises((RuntimeError, IndexError), match="masked_scatter"):
        x.masked_scatter(x > 0, x[:count]).cpu()

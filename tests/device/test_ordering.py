"""Scans, sorts, topk and unique, at sizes that reach each of their paths."""

import pytest
import torch
from support import DTYPES, dtype_params
from support.reference import check, randint, randn

NAN, INF = float("nan"), float("inf")
slow = pytest.mark.slow_to_compile
ALL = dict(return_inverse=True, return_counts=True)


@pytest.mark.parametrize(
    "shape", [(500, 7), (41, 200), (3, 5001), (70_003,), pytest.param((2, 2_200_001), marks=slow)]
)
def test_scans(shape):
    check(lambda x: x.cumsum(-1), randn(*shape, dtype=torch.int64, scale=1e12))
    check(lambda x: (x.cumsum(-1), x[..., 1:].cumsum(0)), randn(*shape).abs())


@pytest.mark.parametrize("dtype", dtype_params([d for d in DTYPES if not d.is_complex]))
@pytest.mark.parametrize(
    "shape",
    [(700, 3), (9, 256), (3, 257), (2, 6144), (2, 6145), pytest.param((2, 70_001), marks=slow)],
)
def test_sorts_are_stable(dtype, shape):
    x = randn(*shape, scale=1e17 if dtype == torch.int64 else 200).round().to(dtype)
    x[:, ::5] = x[:, :1]
    check(lambda x: (*x.sort(stable=True), *x.sort(stable=True, descending=True)), x)


@pytest.mark.parametrize("repeats", [5, 100, 1000])
def test_a_sort_keeps_every_bit(repeats):
    x = torch.tensor([NAN, 0.0, -INF, -0.0, -NAN, INF, 1e-30]).repeat(repeats)
    for descending in (False, True):
        values, order = (t.cpu() for t in x.to("wick").sort(stable=True, descending=descending))
        assert torch.equal(order, x.argsort(stable=True, descending=descending))
        assert torch.equal(values.view(torch.int32), x[order].view(torch.int32))


@pytest.mark.parametrize(("length", "k"), [(5003, 1), (20_011, 50), (5000, 2000)])
@pytest.mark.parametrize("largest", [True, False])
def test_topk(length, k, largest):
    x = randn(3, length)
    x[0] = x[0].sort().values
    x[1, 7:] = NAN
    x[1, -9] = INF
    values, places = (t.cpu() for t in x.t().to("wick").topk(k, 0, largest))
    expected = x.t().topk(k, 0, largest).values
    for found in (values, x.t().gather(0, places)):
        torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)
    assert all(len(column.unique()) == k for column in places.t())


ROWS = {
    "one narrow key": lambda: randint(4, 5000, 4, low=-3),
    "one wide key": lambda: randint(3, 900, 2) * 2**25,
    "several keys": lambda: randint(2, 900, 3, low=-1) * (2**63 - 1),
    "too many keys": lambda: randint(2, 300, 7, low=-1) * 2**62,
    "too many columns": lambda: randint(2, 40, 300).repeat(3, 1),
    "many bools": lambda: randint(2, 150, 70).bool().repeat(2, 1),
    "all equal": lambda: torch.full((300, 3), 7),
    "floats": lambda: randint(3, 900, 3, low=-2) * 0.3,
    "one column": lambda: randint(50, 700, 1, low=-50).to(torch.int8),
}


@pytest.mark.parametrize(
    "kind", [kind if "key" in kind else pytest.param(kind, marks=slow) for kind in ROWS]
)
def test_unique(kind):
    x = ROWS[kind]()
    check(lambda x: (x.unique(dim=0, **ALL), x.t().unique(dim=1, **ALL)), x)
    check(lambda x: (x.unique(**ALL), x[:, :2].unique_consecutive(dim=0, **ALL)), x)


def test_unique_joins_the_zeros_and_keeps_each_nan():
    x = torch.tensor([NAN, 0.0, 2.0, -0.0, NAN, 2.0], device="wick")
    for values, inverse, counts in (x.unique(**ALL), x[:, None].expand(6, 2).unique(dim=0, **ALL)):
        assert values[2:].isnan().all() and values[:2].sum() == 2 * values.dim()
        assert (inverse.tolist(), counts.tolist()) == ([2, 0, 1, 0, 3, 1], [2, 2, 1, 1])


@slow
def test_unique_orders_complex_numbers_by_their_parts():
    values, counts = torch.tensor([1 + 2j, 1j, 1 + 1j, 1j], device="wick").unique(
        return_counts=True
    )
    assert (values.tolist(), counts.tolist()) == ([1j, 1 + 1j, 1 + 2j], [2, 1, 1])

"""More than 2^31 elements."""

import pytest
import torch
from support import DRIVER

COUNT = 2**31 + 4099
pytestmark = pytest.mark.sweep


@pytest.fixture(autouse=True)
def memory_is_given_back():
    yield
    torch.wick.empty_cache()


def test_maps_reductions_and_indices():
    x = torch.zeros(COUNT, dtype=torch.uint8, device="wick")
    x[-1] = 5
    x += 1
    assert x[[0, 2**31, -1]].tolist() == [1, 1, 6]
    assert x.sum().item() == COUNT + 5
    assert x.argmax().item() == COUNT - 1


@pytest.mark.skipif(DRIVER != "cuda", reason="it needs 60 GB and a real GPU")
def test_every_element_of_the_results():
    ones = torch.ones(COUNT, dtype=torch.uint8, device="wick")
    places = torch.arange(COUNT, device="wick")
    assert places[[0, 2**31, -1]].tolist() == [0, 2**31, COUNT - 1]
    assert places.sum().item() == COUNT * (COUNT - 1) // 2
    assert torch.equal(ones.cumsum(0).sub_(1), places)

    x = places.remainder(251).to(torch.uint8)
    assert (x + ones).sum().item() == x.sum().item() + COUNT
    assert torch.equal(x[places.neg_().sub_(1)], x.flip(0))
    del places
    assert (x == 250).nonzero()[-1].item() == COUNT // 251 * 251 - 1
    assert torch.equal(x[:2].repeat_interleave(torch.tensor([0, COUNT], device="wick")), ones)

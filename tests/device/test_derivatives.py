"""Derivatives beyond one eager backward pass: second ones, forward ones and compiled ones."""

import copy

import pytest
import torch
import torch.nn.functional as F
from support.reference import randn
from torch import nn
from torch.testing import assert_close

pytestmark = pytest.mark.slow_to_compile


def assert_as_on_the_cpu(function, *inputs):
    found = function(*(x.to("wick") for x in inputs))
    assert_close(found, function(*inputs), check_device=False)


def test_a_penalty_on_the_gradient_of_an_l1_loss():
    """The derivative of a sign is one of PyTorch's zero tensors, which have no memory."""

    def second_gradient(x, y):
        x, y = (each.clone().requires_grad_() for each in (x, y))
        (first,) = torch.autograd.grad(F.l1_loss(x.sigmoid(), y), x, create_graph=True)
        return torch.autograd.grad(first.square().sum(), (x, y))

    assert_as_on_the_cpu(second_gradient, randn(5), randn(5) + 1)


@pytest.mark.parametrize("op", [torch.dot, torch.vdot, torch.atan2, lambda x, w: F.glu(x - w)])
def test_a_tangent_beside_a_constant(op):
    def tangent(x, w):
        return torch.func.jvp(lambda x: op(x, w), (x,), (x * x,))

    assert_as_on_the_cpu(tangent, randn(6), randn(6) + 1)


def test_the_hessian_of_a_gate():
    assert_as_on_the_cpu(torch.func.hessian(lambda x: F.glu(x).square().sum()), randn(6))


IDS, OFFSETS = torch.tensor([1, 4, 4, 0, 2]), torch.tensor([0, 2, 5])

# These keep results for their gradients, whose shapes the trace has settled beforehand.
KEEPERS = {
    "frozen batch norm": (lambda: nn.BatchNorm1d(3).eval(), [randn(2, 3, 4)]),
    "log sigmoid": (lambda: nn.Sequential(nn.Linear(4, 4), nn.LogSigmoid()), [randn(3, 4)]),
    "bags": (lambda: nn.EmbeddingBag(5, 3, mode="sum"), [IDS, OFFSETS]),
    "bags with an end": (lambda: nn.EmbeddingBag(5, 3, include_last_offset=True), [IDS, OFFSETS]),
    "maxima": (lambda: nn.EmbeddingBag(5, 3, mode="max", include_last_offset=True), [IDS, OFFSETS]),
}


@pytest.mark.parametrize("home", ["wick", "cpu"])
@pytest.mark.parametrize("name", KEEPERS)
def test_a_compiled_layer_trains(name, home):
    make, inputs = KEEPERS[name]
    layer = make()
    ours = copy.deepcopy(layer).to(home)
    torch.compiler.reset()
    torch.compile(ours, backend="wick")(*(x.to(home) for x in inputs)).square().sum().backward()
    layer(*inputs).square().sum().backward()
    for found, wanted in zip(ours.parameters(), layer.parameters(), strict=True):
        assert_close(found.grad.cpu(), wanted.grad)

"""Recurrent layers and CTC, forward and backward."""

import copy

import pytest
import torch
from support.reference import randint, randn
from torch import nn
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves

pytestmark = pytest.mark.slow_to_compile


def results_and_gradients(layer, x, lengths):
    x = x.clone().requires_grad_()
    packed = nn.utils.rnn.pack_padded_sequence(x, lengths) if lengths else x
    output, state = layer(packed)
    results = [output.data if lengths else output, *tree_leaves(state)]
    loss = sum((each * each).sum() for each in results)
    return [*results, *torch.autograd.grad(loss, [x, *layer.parameters()])]


@pytest.mark.parametrize("lengths", [None, [5, 3, 1]])
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
def test_a_recurrent_layer_matches(kind, bias, lengths):
    torch.manual_seed(0)
    layer, x = kind(4, 6, num_layers=2, bias=bias, bidirectional=True), randn(5, 3, 4)
    found = results_and_gradients(copy.deepcopy(layer).to("wick"), x.to("wick"), lengths)
    assert_close([each.cpu() for each in found], results_and_gradients(layer, x, lengths))


@pytest.mark.parametrize("zero_infinity", [False, True])
@pytest.mark.parametrize("is_joined", [False, True])
def test_ctc_with_empty_repeated_and_impossible_targets(is_joined, zero_infinity):
    targets, lengths = randint(3, 4, 5, low=1), torch.tensor([0, 5, 3, 5])
    targets = targets[torch.arange(5) < lengths[:, None]] if is_joined else targets
    found = []
    for device in ("cpu", "wick"):
        x = randn(12, 4, 3).log_softmax(2).to(device).requires_grad_()
        rest = (each.to(device) for each in (targets, torch.tensor([12, 12, 7, 2]), lengths))
        losses = torch.ops.aten._ctc_loss.Tensor(x, *rest, 0, zero_infinity)[0]
        found.append([each.cpu() for each in (losses, *torch.autograd.grad(losses.sum(), x))])
    assert_close(*found, equal_nan=True)

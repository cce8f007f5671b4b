"""Losses and their gradients."""

import torch

from .. import INTEGERS
from ..layouts import T
from .common import index

SHAPE = (3, 4)
CHANCES = dict(self=T(SHAPE, low=0.1, high=0.9), target=T(SHAPE, low=0, high=1), weight=T((4,)))
PAIR = dict(self=T(SHAPE), target=T(SHAPE))
CLASSES = dict(self=T(SHAPE), target=index((3,), 4), weight=T((4,), low=1, high=2))
PLANES = CLASSES | dict(self=T((2, 4, 3, 2)), target=index((2, 3, 2), 4))
LABELS = dict(
    self=T(SHAPE), target=T(SHAPE, torch.int64, values=[[3, 0, -1, 1], [-1] * 4, [2, 2, 1, 0]])
)


def reduced(*samples, **options):
    return [
        dict(sample, reduction=reduction, **options) for sample in samples for reduction in range(3)
    ]


def backward(samples, **options):
    def each(sample):
        return sample["target"].shape if sample["reduction"] == 0 else ()

    return [dict(sample, grad_output=T(each(sample)), **options) for sample in samples]


FORWARD = {
    "mse_loss": reduced(PAIR),
    "smooth_l1_loss": reduced(PAIR, beta=2.0),
    "huber_loss": reduced(PAIR, delta=2.0),
    "binary_cross_entropy": reduced(CHANCES),
    "multi_margin_loss": [*reduced(CLASSES, p=1, margin=1), *reduced(CLASSES, p=2, margin=0.5)],
}
LIKELIHOODS = reduced(CLASSES, PLANES, ignore_index=1)
SAMPLES = {
    **FORWARD,
    **{f"{row}_backward": backward(samples) for row, samples in FORWARD.items()},
    "huber_loss": FORWARD["huber_loss"][:1],  # PyTorch writes beyond a reduced out
    "nll_loss_forward": LIKELIHOODS,
    "nll_loss_backward": backward(LIKELIHOODS, total_weight=T((), low=1)),
    "multilabel_margin_loss_forward": reduced(LABELS),
}
LEFT_OUT = {
    (f"{row}_backward", dtype): "integers have no gradients"
    for row in FORWARD
    for dtype in INTEGERS
}
STRIDES_ARE_OPEN = list(SAMPLES)
ELSEWHERE = {
    **dict.fromkeys(
        ["multilabel_margin_loss_backward", "ctc_loss", "ctc_loss_backward"], "test_opinfo.py"
    ),
    **dict.fromkeys(
        [
            "embedding_bag_forward",
            "embedding_renorm_",
            "embedding_bag_backward",
            "embedding_bag_per_sample_weights_backward",
        ],
        "test_opinfo.py",
    ),
    **dict.fromkeys(["ctc_loss_tensor", "ctc_loss_backward_tensor"], "test_sequences.py"),
    **dict.fromkeys(
        ["lstm_cell", "lstm_cell_backward", "gru_cell", "gru_cell_backward"], "test_sequences.py"
    ),
}

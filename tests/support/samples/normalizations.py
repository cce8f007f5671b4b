"""Softmax and the norms."""

import torch

from ..layouts import T
from .common import INF, along_dim

# The sizes of the input, of what is normalized, of the weight and of the bias.
ROWS = [
    ((3, 4, 8), (8,), (8,), (8,)),
    ((3, 4, 5), (4, 5), None, (4, 5)),
    ((0, 4), (4,), None, None),
    ((3, 4), (3,), None, None),
]
LAYERS = [
    dict(input=T(x), normalized_shape=list(n), weight=w and T(w), bias=b and T(b), eps=1e-5)
    for x, n, w, b in ROWS
]


def channels(shape):
    return dict(input=T(shape), weight=T(shape[1:2]), bias=T(shape[1:2]), eps=1e-5)


def running(count):
    """A broadcast layout would make them unwritable."""
    values = [0.5 + i for i in range(count)]
    return {
        name: T((count,), distinct=True, values=values) for name in ("running_mean", "running_var")
    }


def batches(flag, **options):
    bare = dict(weight=None, bias=None, running_mean=None, running_var=None)
    options = dict(options, momentum=0.25)
    samples = [channels(shape) | running(3) for shape in [(2, 3, 8), (2, 3, 4, 5)]]
    return [
        *(sample | options | {flag: own} for sample in samples for own in (False, True)),
        samples[0] | bare | options | {flag: True},
    ]


SAMPLES = {
    "softmax": along_dim(half_to_float=False),
    "log_softmax": along_dim(half_to_float=False),
    "safe_softmax": [
        *along_dim(),
        dict(self=T((2, 2), torch.float32, values=[-INF] * 3 + [1]), dim=1),
    ],
    "layer_norm": LAYERS,
    "native_layer_norm": LAYERS,
    "rms_norm": [
        dict(input=T(x), normalized_shape=list(n), weight=w and T(w), eps=eps)
        for (x, n, w, _), eps in zip(ROWS, [None, 0.5, None, None], strict=True)
    ],
    "weight_norm": [
        dict(v=T((3, 4, 5)), g=T(sizes), dim=dim)
        for sizes, dim in [((3, 1, 1), 0), ((1, 1, 5), 2), ((1, 1, 1), -1)]
    ],
    "batch_norm": batches("training", cudnn_enabled=False),
    "instance_norm": batches("use_input_stats", cudnn_enabled=False),
    # In training PyTorch's out= forms misread strides, which one element cannot have. OpInfo's
    # samples cover the rest.
    "native_batch_norm": [
        *(sample for sample in batches("training") if not sample["training"]),
        dict(channels((1, 1)), training=True, momentum=0.1, eps=0.5),
        dict(channels((2, 3, 4)), **running(3), momentum=0.1),
    ],
    "group_norm": [
        dict(channels(shape), num_groups=groups)
        for shape, groups in [((2, 6, 3, 4), 2), ((3, 4), 1), ((0, 4, 3), 2), ((2, 4, 3), 3)]
    ],
}
ELSEWHERE = {"native_group_norm": "test_normalization.py"}  # 2.11 refuses strides

# Their arguments must come from a forward pass, and are judged against float64.
ELSEWHERE |= dict.fromkeys(
    (
        "native_layer_norm_backward native_batch_norm_backward batch_norm_backward "
        "native_group_norm_backward batch_norm_with_update batch_norm_no_update fused_rms_norm "
        "fused_rms_norm_backward weight_norm_interface weight_norm_interface_backward "
        "softmax_backward_data log_softmax_backward_data"
    ).split(),
    "test_norm_gradients.py",
)
STRIDES_ARE_OPEN = ["weight_norm"]
KEEP_FLOAT32_STATISTICS = {"native_layer_norm", "native_batch_norm"}  # as PyTorch's cuda does

"""The gradients of activations."""

import torch

from ..layouts import T
from .common import SHAPES


def of(name="self", gradient="grad_output", **options):
    return [{gradient: T(shape), name: T(shape), **options} for shape in SHAPES]


ELU = dict(alpha=2, scale=0.5, input_scale=0.25)
SAMPLES = {
    **{f"{name}_backward": of() for name in ("hardsigmoid", "hardswish", "mish", "silu")},
    **{f"{name}_backward": of("output") for name in ("sigmoid", "tanh")},
    "threshold_backward": of(threshold=1),
    "hardtanh_backward": of(min_val=-1, max_val=2),
    "leaky_relu_backward": [
        *of(negative_slope=0.5, self_is_result=False),
        *of(negative_slope=-1, self_is_result=True),
    ],
    "prelu_kernel_backward": of(weight=T(())),
    "elu_backward": [
        s for flag in (False, True) for s in of("self_or_result", is_result=flag, **ELU)
    ],
    "hardshrink_backward": of(gradient="grad_out", lambd=1),
    "softshrink_backward": of(lambd=1),
    "softplus_backward": of(beta=2, threshold=3),
    "gelu_backward": [*of(), *of(approximate="tanh")],
    "glu_backward": [dict(grad_output=T((3, 2, 5)), self=T((3, 4, 5)), dim=1)],
    "glu_jvp": [dict(glu=T((3, 2, 5)), x=T((3, 4, 5)), dx=T((3, 4, 5)), dim=1)],
    "logit_backward": [*of(), *of(eps=0.125)],
}
ELSEWHERE = {"log_sigmoid_backward": "test_opinfo.py", "glu_backward_jvp": "test_derivatives.py"}

LEFT_OUT = {("hardsigmoid_backward", torch.float64): "PyTorch's CPU takes its sixth from float32"}

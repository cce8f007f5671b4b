"""torch.optim, gradient clipping and loss scaling, against PyTorch's CPU."""

import pytest
import torch
from support import DRIVER, needs_float64
from support.costs import launches
from torch import optim

SIZES = [(7, 11), (5,), (), (0,), (4100,), (3, 2, 4), (16,), (9,)]
slow = pytest.mark.slow_to_compile
FUSED = [
    (optim.AdamW, {}),
    *[
        pytest.param(*case, marks=slow)
        for case in [
            (optim.Adam, dict(weight_decay=0.1, maximize=True, amsgrad=True, betas=(0.0, 0.5))),
            (optim.AdamW, dict(weight_decay=0.3, maximize=True, eps=0.1)),
            (optim.SGD, {}),
            (optim.SGD, dict(momentum=0.9, dampening=0.2, weight_decay=0.1)),
            (optim.SGD, dict(momentum=0.9, nesterov=True, weight_decay=0.1, maximize=True)),
            (optim.Adagrad, dict(lr_decay=0.1, weight_decay=0.1, maximize=True)),
        ]
    ],
]


def parameters(device, dtype=torch.float32, sizes=SIZES):
    """The first is transposed."""
    generator = torch.Generator().manual_seed(0)
    values = [torch.randn(size, generator=generator).to(device, dtype) for size in sizes]
    return [torch.nn.Parameter(x) for x in (values[0].t(), *values[1:])]


def set_gradients(params, scale=1):
    """They are worked out on the CPU, which spares the device some kernels."""
    for i, p in enumerate(params):
        x = p.detach().cpu()
        p.grad = (x * (x + i) * scale / 4).to(p.device)


def descend(device, kind, dtype=torch.float32, **options):
    params = parameters(device, dtype)
    optimizer = kind(params, **{"lr": 0.01} | options)
    for step in range(4):
        optimizer.zero_grad()
        set_gradients(params[: 3 if step == 1 and kind is not optim.SGD else None])
        optimizer.step()
    return params, optimizer.state_dict()["state"]


def assert_same(actual, expected, **tolerances):
    torch.testing.assert_close(actual, expected, check_device=False, **tolerances)


@slow
@pytest.mark.parametrize(
    "name", "Adam AdamW SGD Adagrad Adadelta Adamax ASGD NAdam RAdam RMSprop Rprop".split()
)
def test_foreach_steps(name):
    kind = getattr(optim, name)
    assert_same(descend("wick", kind, foreach=True), descend("cpu", kind))


@pytest.mark.parametrize(("kind", "options"), FUSED)
def test_fused_steps(kind, options):
    assert_same(descend("wick", kind, fused=True, **options), descend("cpu", kind, **options))


@slow
@pytest.mark.parametrize("kind", [optim.AdamW, optim.SGD])
@pytest.mark.parametrize("place", ["wick", "cpu"])
def test_the_rate_may_be_a_tensor(kind, place):
    actual = descend("wick", kind, fused=True, lr=torch.tensor(0.01, device=place))
    assert_same(actual, descend("cpu", kind))


@slow
@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [(torch.bfloat16, 3e-2), pytest.param(torch.float64, 1e-12, marks=needs_float64)],
)
def test_fused_steps_in_other_dtypes(dtype, tolerance):
    actual, expected = (
        descend(d, optim.AdamW, dtype, fused=d == "wick")[0] for d in ("wick", "cpu")
    )
    assert_same(actual, expected, rtol=tolerance, atol=tolerance)


def test_a_fused_step_checks_its_lists_first():
    x = torch.ones(3, device="wick")
    options = dict(weight_decay=0, momentum=0.5, lr=1, dampening=0, nesterov=False)
    options |= dict(maximize=False, is_first_step=False)
    for grads, buffers, message in [
        ([x], [], "expected 1 tensors in `momentum_buffer_list`"),
        ([x[:2]], [x], "grads"),
        ([x.long()], [x], "int64"),
        ([x.cpu()], [x], "same device"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            torch._fused_sgd_([x], grads, buffers, **options)
    assert x.tolist() == [1, 1, 1]


@slow
@pytest.mark.parametrize("order", [2, float("inf")])
def test_clipping(order):
    def clip(device):
        params = [p for p in parameters(device) if p.numel()]
        set_gradients(params)
        return torch.nn.utils.clip_grad_norm_(params, 1.0, order), [p.grad for p in params]

    assert_same(clip("wick"), clip("cpu"))


@slow
@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize("clips", [True, False])
def test_a_scaler_skips_steps_that_overflow(fused, clips):
    def train(device, fused):
        params = parameters(device)
        optimizer = optim.AdamW(params, 0.01, fused=fused)
        scaler = torch.amp.GradScaler(device, init_scale=256, growth_interval=2)
        scales = []
        for poison in (None, "inf", None, None, "nan", "-inf", None):
            optimizer.zero_grad()
            set_gradients(params, scaler.scale(torch.ones((), device=device)).item())
            if poison:
                params[4].grad[-1] = float(poison)
            if clips:
                scaler.unscale_(optimizer)
                torch.nn.utils.clip_grad_norm_(params, 1.0)
            scaler.step(optimizer)
            scaler.update()
            scales.append(scaler.get_scale())
        assert scales == [256, 128, 128, 256, 128, 64, 64]
        return params, [p.grad for p in params], optimizer.state_dict()["state"]

    assert_same(train("wick", fused), train("cpu", False))


def test_a_scale_never_grows_to_infinity():
    scale, found = torch.tensor(2.0**127, device="wick"), torch.zeros(1, device="wick")
    count = torch.zeros((), dtype=torch.int32, device="wick")
    torch._amp_update_scale_(scale, count, found, 2.0, 0.5, 1)
    assert (scale.item(), count.item()) == (2.0**127, 0)


@pytest.mark.parametrize(
    ("fused", "by_address", "by_slot"), [pytest.param(False, 16, 100, marks=slow), (True, 12, 60)]
)
def test_a_step_takes_few_launches(fused, by_address, by_slot):
    """One by one, these tensors would take 768."""
    params = parameters("wick", sizes=[(33,)] * 96)
    optimizer = optim.AdamW(params, fused=fused or None)
    for p in params:
        p.grad = torch.ones_like(p)
    optimizer.step()
    assert launches(optimizer.step) <= (by_address if DRIVER in ("cpu", "cuda") else by_slot)

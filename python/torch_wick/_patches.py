"""Where PyTorch has no hook for an outside device, its function is wrapped. Each wrapper leaves
other devices as they were."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from ._indices import is_on_wick
from ._queries import ask

_Function = Callable[..., Any]


def wrap(owner: type, name: str, wrapper: _Function) -> None:
    """`wrapper` gets the original method, and then its arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def method(*arguments: Any, **options: Any) -> Any:
        return wrapper(original, *arguments, **options)

    setattr(owner, name, method)


def _format_on_the_host(choose_format: _Function, formatter: object, tensor: torch.Tensor) -> None:
    """To choose a format, `print` computes in float64 on any device that PyTorch does not know to
    lack it, and waits once for each element."""
    choose_format(formatter, tensor.cpu() if is_on_wick(tensor) else tensor)


class _NeverDouble(torch.Tensor):
    def double(self) -> torch.Tensor:
        return self.as_subclass(torch.Tensor)


def _unscale_in_float32(unscale: _Function, scaler: Any, optimizer: object) -> None:
    """GradScaler inverts its scale in float64, except on mps."""
    scale = getattr(scaler, "_scale", None)
    if scale is None or not is_on_wick(scale) or ask.has_dtype(scale.device.index, torch.float64):
        unscale(scaler, optimizer)
        return
    scaler._scale = scale.as_subclass(_NeverDouble)
    try:
        unscale(scaler, optimizer)
    finally:
        scaler._scale = scale


def _compile_with_wick(
    inductor: _Function, backend: object, module: Any, inputs: Sequence[Any], **options: Any
) -> Any:
    """Inductor, the default backend of `torch.compile`, has no code for this device."""
    values = tree_leaves([node.meta.get("example_value") for node in module.graph.nodes])
    if not any(map(is_on_wick, [*inputs, *values])):
        return inductor(backend, module, inputs, **options)
    from . import _compile  # importing Dynamo takes seconds

    return _compile.backend(module, inputs)


def _profile_with_events(create: _Function, profile: Any, *arguments: Any, **options: Any) -> None:
    """Later versions of the profiler expect a plug-in for Kineto, whose interface keeps changing,
    but can still time ops by events."""
    create(profile, *arguments, **options)
    if getattr(profile, "use_device", None) == "wick":
        profile.profiler_kind = torch._C._profiler.ProfilerState.KINETO_PRIVATEUSE1_FALLBACK
        profile.kineto_activities = {torch.profiler.ProfilerActivity.CPU}


def apply() -> None:
    wrap(torch._tensor_str._Formatter, "__init__", _format_on_the_host)
    wrap(torch.amp.GradScaler, "unscale_", _unscale_in_float32)
    wrap(torch._TorchCompileInductorWrapper, "__call__", _compile_with_wick)
    wrap(torch.autograd.profiler.profile, "__init__", _profile_with_events)

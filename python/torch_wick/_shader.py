"""Kernels in the Metal Shading Language, called as those of `torch.mps.compile_shader` are."""

import functools
import weakref
from collections.abc import Sequence
from typing import Any

import torch

from ._indices import resolved_index
from ._queries import ask

_Grid = int | Sequence[int] | None
_CASTS = {
    **{"fp16": torch.float16, "bf16": torch.bfloat16},
    **{name: getattr(torch, name) for name in ("int32", "int16", "int8", "uint8")},
}


def _as_tensor(value: Any, cast: str | None, device: torch.device) -> torch.Tensor:
    """A number stays on the CPU, and goes by value."""
    if isinstance(value, torch.Tensor):
        return value.float() if value.is_cpu and value.dtype == torch.float64 else value
    if cast is not None and cast not in _CASTS:
        raise ValueError(f"expected a cast among {', '.join(_CASTS)}, got {cast!r}")
    x = torch.tensor(value, device="cpu")
    x = x.to(_CASTS[cast] if cast else torch.float32 if x.is_floating_point() else x.dtype)
    return x.to(device) if x.dim() else x


def _sides(grid: _Grid) -> list[int]:
    return [] if grid is None else [grid] if isinstance(grid, int) else list(grid)


class _Shader:
    def __init__(self, device: torch.device, source: str, name: str) -> None:
        self._device = device
        self._address = ask.compile_shader(device.index, source, name)
        weakref.finalize(self, ask.destroy_shader, device.index, self._address).atexit = False

    def __deepcopy__(self, memo: object) -> "_Shader":
        """What is compiled has one owner."""
        return self

    def __call__(
        self,
        *arguments: Any,
        threads: _Grid = None,
        group_size: _Grid = None,
        arg_casts: str | dict[int, str] | None = None,
    ) -> None:
        """Without `threads`, each element of the first tensor gets one."""
        casts = arg_casts if isinstance(arg_casts, dict) else {}
        usual = arg_casts if isinstance(arg_casts, str) else None
        tensors = [
            _as_tensor(x, casts.get(i, usual), self._device) for i, x in enumerate(arguments)
        ]
        if threads is None:
            threads = next((x.numel() for x in arguments if isinstance(x, torch.Tensor)), None)
        grid = _sides(threads), _sides(group_size)
        torch.ops._wick.launch_shader(self._device.index, self._address, tensors, *grid)


class _Library:
    def __init__(self, source: str) -> None:
        device = torch.device("wick", resolved_index(None))
        self._compile = functools.partial(_Shader, device, source)

    def __getattr__(self, name: str) -> _Shader:
        if name.startswith("__") or name == "_compile":
            raise AttributeError(name)
        shader = vars(self)[name] = self._compile(name)
        return shader


def compile_shader(source: str) -> _Library:
    """The kernels of `source` as attributes, each compiled for the current device when first named.

    Only the metal driver takes them. `compile_kernel` serves every GPU.
    """
    if (driver := ask.driver(-1)) != "metal":
        raise NotImplementedError(f"the {driver} driver takes no shaders: see compile_kernel")
    return _Library(source)

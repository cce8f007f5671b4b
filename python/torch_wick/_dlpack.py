"""DLPack, on the drivers whose memory has addresses.

PyTorch calls any outside device an extension, which no other library takes. So a capsule's device
is rewritten on its way out and on its way in.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import torch
from torch.utils import dlpack
from torch.utils.dlpack import DLDeviceType

from ._indices import is_on_wick
from ._patches import wrap
from ._queries import ask

_Place = tuple[DLDeviceType, int]
_HOST = (DLDeviceType.kDLCPU, 0)

# Where the device lies in DLManagedTensor, and in DLManagedTensorVersioned.
_DEVICE_OFFSETS = {b"dltensor": 8, b"dltensor_versioned": 40}
_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_contents_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _relabel(capsule: Any, place: _Place) -> Any:
    name = _name_of(capsule)
    address = _contents_of(capsule, name) + _DEVICE_OFFSETS[name]
    (ctypes.c_int32 * 2).from_address(address)[:] = [*place]
    return capsule


def _place_of(index: int) -> _Place:
    driver = ask.driver(index)
    if driver not in ("cpu", "cuda"):
        raise BufferError(
            f"wick: DLPack needs addresses, which memory on {driver} does not have. "
            'Copy instead, with .cpu() or .to("wick")'
        )
    return _HOST if driver == "cpu" else (DLDeviceType.kDLCUDA, index)


def _describe(original: Callable[..., Any], x: torch.Tensor) -> Any:
    return _place_of(x.device.index) if is_on_wick(x) else original(x)


def _export(original: Callable[..., Any], x: torch.Tensor, *arguments: Any, **options: Any) -> Any:
    if not is_on_wick(x):
        return original(x, *arguments, **options)
    wanted = options.pop("dl_device", None)
    options.pop("stream", None)
    if wanted == _HOST and options.get("copy") is not False and ask.driver(x.device.index) != "cpu":
        return original(x.cpu(), **options)
    place = _place_of(x.device.index)
    if wanted not in (None, place):
        raise BufferError(f"wick: cannot export memory of {place} to {wanted}")
    capsule = original(x, **options)
    ask.synchronize(x.device.index)  # which serves a reader on any stream
    return _relabel(capsule, place)


def from_dlpack(source: Any) -> torch.Tensor:
    """A wick tensor that shares the memory of another library's array.

    That must be in the host's memory for the cpu driver, and on one of the GPUs for cuda.
    """
    kind, index = source.__dlpack_device__()
    if kind == DLDeviceType.kDLCUDAHost:
        kind = DLDeviceType.kDLCPU
    native, _ = _place_of(-1)
    if kind != native:
        raise BufferError(
            f"wick: expected memory of {native.name}, got DLPack's device {int(kind)}"
        )
    index = index if kind == DLDeviceType.kDLCUDA else 0
    capsule = source.__dlpack__(stream=ask.stream(index) if kind == DLDeviceType.kDLCUDA else None)
    bare = dlpack.from_dlpack(_relabel(capsule, (DLDeviceType.kDLExtDev, index)))
    adopted: torch.Tensor = torch.ops._wick.adopt_memory(bare)
    return adopted


def register() -> None:
    wrap(torch.Tensor, "__dlpack_device__", _describe)
    wrap(torch.Tensor, "__dlpack__", _export)

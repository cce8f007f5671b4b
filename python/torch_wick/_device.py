"""Makes the device known to PyTorch."""

import atexit
import ctypes
import os
import sys
from pathlib import Path

import torch

from . import _build, _dlpack, _patches, _runtime


def _finish_queued_work(process: int) -> None:
    """A driver's threads must not be at work while its library is torn down."""
    if os.getpid() == process and _runtime.is_initialized():
        _runtime.synchronize()


def register(glue: Path) -> None:
    taken_by = torch._C._get_privateuse1_backend_name()
    if taken_by != "privateuseone":
        raise ImportError(f"PyTorch has room for one outside device, and {taken_by!r} has taken it")
    # The glue names libwick but not its folder, so one build serves every environment.
    ctypes.CDLL(str(_build.LIBRARY))
    torch.ops.load_library(str(glue))  # type: ignore[no-untyped-call]
    torch.utils.rename_privateuse1_backend("wick")
    torch._register_device_module("wick", _runtime)
    torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
    sys.modules["torch.wick.profiler"] = _runtime.profiler
    _patches.apply()
    _dlpack.register()
    atexit.register(_finish_queued_work, os.getpid())

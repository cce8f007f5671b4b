"""Adds the backend to ExecuTorch's Python runtime."""

import ctypes
import importlib
import importlib.metadata
import re
from pathlib import Path

from .. import _build

_OLDEST = (1, 5, 1)


def register() -> None:
    version = importlib.metadata.version("executorch")
    if tuple(map(int, re.findall(r"\d+", version)[:3])) < _OLDEST:
        raise ImportError(f"torch_wick needs executorch 1.5.1 or later, got {version}")
    # This loads libexecutorch, which holds the list of backends.
    bindings = importlib.import_module("executorch.extension.pybindings.portable_lib")
    home = Path(str(bindings.__file__)).parents[2]
    flags = [
        *("-isystem", str(home / "include")),
        *("-isystem", str(home / "include/executorch/runtime/core/portable_type/c10")),
        *("-DC10_USING_CUSTOM_GENERATED_MACROS", "-DET_EVENT_TRACER_ENABLED"),
        *(f"-L{home / 'lib'}", "-lexecutorch"),
    ]
    sources = [Path(__file__), _build.PACKAGE / "share/wick/executorch/backend.cpp"]
    ctypes.CDLL(str(_build.build(f"executorch {version}", version, sources, flags)))

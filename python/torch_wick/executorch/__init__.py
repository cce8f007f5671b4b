"""The ExecuTorch delegate. Importing this also registers it with ExecuTorch's Python runtime."""

import importlib.util

if importlib.util.find_spec("executorch") is None:
    raise ImportError(
        'torch_wick.executorch needs ExecuTorch: pip install "torch-wick[executorch]"'
    )

from . import _runtime
from ._partitioner import WickPartitioner

__all__ = ["WickPartitioner"]

_runtime.register()

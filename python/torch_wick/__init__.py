"""Importing this registers the PyTorch device "wick", and `torch.wick` to manage it."""

# ruff: noqa: E402

import importlib.metadata

from . import _glue

_GLUE = _glue.build()  # first, since it refuses a torch that is too old to import the rest

from . import _device, _encodings
from ._export import export
from ._export_llm import export_llm
from ._load import Program, load

__all__ = ["Program", "export", "export_llm", "load"]
__version__ = importlib.metadata.version("torch-wick")

_device.register(_GLUE)
_encodings.register()

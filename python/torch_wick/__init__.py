"""Importing this registers the PyTorch device "wick", and `torch.wick` to manage it."""

import importlib.metadata

from . import _device, _encodings, _glue
from ._export import export
from ._export_llm import export_llm
from ._load import Program, load

__all__ = ["Program", "export", "export_llm", "load"]
__version__ = importlib.metadata.version("torch-wick")

_device.register(_glue.build())
_encodings.register()

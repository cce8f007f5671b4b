"""Importing this registers the PyTorch device "wick", and `torch.wick` to manage it."""

import importlib.metadata

from . import _device, _glue

__all__: list[str] = []
__version__ = importlib.metadata.version("torch-wick")

_device.register(_glue.build())

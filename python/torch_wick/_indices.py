"""The ways to name a device. None means the current one."""

from typing import TypeGuard

import torch

Device = torch.device | str | int | None


def index_of(device: Device) -> int:
    """As the glue takes it, with -1 for the current device."""
    if isinstance(device, str):
        device = torch.device(device)
    if isinstance(device, torch.device):
        if device.type != "wick":
            raise ValueError(f"expected a wick device, got {device}")
        device = device.index
    return -1 if device is None else device


def resolved_index(device: Device) -> int:
    index = index_of(device)
    return index if index >= 0 else torch.accelerator.current_device_index()


def is_on_wick(x: object) -> TypeGuard[torch.Tensor]:
    return isinstance(x, torch.Tensor) and x.device.type == "wick"

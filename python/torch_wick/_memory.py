"""The memory calls of `torch.mps` and `torch.cuda`."""

import enum

import torch

from ._indices import Device, index_of, resolved_index
from ._queries import ask


class _Figure(enum.IntEnum):
    """wk_memory_figure"""

    TOTAL = 0
    ALLOCATED = 1
    RESERVED = 2
    PEAK_ALLOCATED = 3
    PEAK_RESERVED = 4
    LIMIT = 5


def _memory(device: Device, figure: _Figure) -> int:
    return int(ask.memory_bytes(index_of(device), figure.value))


def memory_allocated(device: Device = None) -> int:
    """The bytes that live tensors hold."""
    return _memory(device, _Figure.ALLOCATED)


def max_memory_allocated(device: Device = None) -> int:
    return _memory(device, _Figure.PEAK_ALLOCATED)


def memory_reserved(device: Device = None) -> int:
    """The bytes that live tensors hold, plus those kept for reuse."""
    return _memory(device, _Figure.RESERVED)


def max_memory_reserved(device: Device = None) -> int:
    return _memory(device, _Figure.PEAK_RESERVED)


def current_allocated_memory() -> int:
    return memory_allocated()


def driver_allocated_memory() -> int:
    return memory_reserved()


def recommended_max_memory() -> int:
    """All the memory that the device has."""
    return _memory(None, _Figure.TOTAL)


def reset_peak_memory_stats(device: Device = None) -> None:
    ask.reset_peaks(index_of(device))


def empty_cache() -> None:
    """Gives the memory that is kept for reuse back to the driver."""
    if ask.has_started():
        ask.empty_cache(index_of(None))


def set_per_process_memory_fraction(fraction: float, device: Device = None) -> None:
    """Allocations beyond this share of the device's memory raise `torch.OutOfMemoryError`."""
    if not 0 <= fraction <= 1:
        raise ValueError(f"expected a fraction from 0 to 1, got {fraction}")
    ask.set_memory_limit(index_of(device), int(fraction * _memory(device, _Figure.TOTAL)))


def get_per_process_memory_fraction(device: Device = None) -> float:
    return _memory(device, _Figure.LIMIT) / _memory(device, _Figure.TOTAL)


def mem_get_info(device: Device = None) -> tuple[int, int]:
    """The bytes that this process has not reserved, and all that the device has."""
    total = _memory(device, _Figure.TOTAL)
    return max(total - memory_reserved(device), 0), total


def memory_stats(device: Device = None) -> dict[str, int]:
    """Those of the figures of `torch.cuda.memory_stats` that wick keeps."""
    kinds = ("active", "allocated", "reserved")
    names = [f"{kind}_bytes.all.{moment}" for kind in kinds for moment in ("current", "peak")]
    index = resolved_index(device)
    memory_allocated(index)  # PyTorch has no figures until a device is open
    stats = torch.accelerator.memory_stats(index)
    return {name: stats[name] for name in (*names, "num_alloc_retries", "num_ooms")}


def reset_accumulated_memory_stats(device: Device = None) -> None:
    if ask.has_started():
        torch.accelerator.reset_accumulated_memory_stats(resolved_index(device))


def memory_summary(device: Device = None, abbreviated: bool = False) -> str:
    """`memory_stats` as a table, which is short in any case."""
    stats, index = memory_stats(device), resolved_index(device)
    lines = [f"wick:{index}, {ask.device_name(index)}", f"{'MiB':<10}{'current':>12}{'peak':>12}"]
    for kind in ("allocated", "reserved"):
        current, peak = (stats[f"{kind}_bytes.all.{moment}"] for moment in ("current", "peak"))
        lines.append(f"{kind:<10}{current / 2**20:>12.1f}{peak / 2**20:>12.1f}")
    lines.append(f"{'limit':<10}{_memory(device, _Figure.LIMIT) / 2**20:>12.1f}")
    lines.append(f"retries: {stats['num_alloc_retries']}, failures: {stats['num_ooms']}")
    return "\n".join(lines)

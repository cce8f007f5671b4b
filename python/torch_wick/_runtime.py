"""`torch.wick`: the functions of `torch.mps`, and the memory calls of `torch.cuda`.

Wherever a function takes a device, None means the current one.
"""

import enum

import torch

from ._kernel import Kernel as Kernel
from ._kernel import compile_kernel as compile_kernel
from ._queries import ask

_Device = torch.device | str | int | None

# Without this, torch.utils.checkpoint does not restore random state, and recomputes other dropout.
_initialized = True


class _Figure(enum.IntEnum):
    """wk_memory_figure"""

    TOTAL = 0
    ALLOCATED = 1
    RESERVED = 2
    PEAK_ALLOCATED = 3
    PEAK_RESERVED = 4


def _index(device: _Device) -> int:
    if isinstance(device, str):
        device = torch.device(device)
    if isinstance(device, torch.device):
        if device.type != "wick":
            raise ValueError(f"expected a wick device, got {device}")
        device = device.index
    return -1 if device is None else device


def is_available() -> bool:
    """Whether the driver that WICK_DEVICE chooses has a device. `wick devices` says why not."""
    return device_count() > 0


def is_initialized() -> bool:
    """Whether a device has been opened."""
    return bool(ask.has_started())


def device_count() -> int:
    return int(ask.device_count())


def current_device() -> int:
    return torch.accelerator.current_device_index()


def set_device(device: _Device) -> None:
    torch.accelerator.set_device_index(_index(device))


class device(torch.accelerator.device_index):  # noqa: N801
    """A context in which another device is the current one."""

    def __init__(self, device: _Device) -> None:
        index = _index(device)
        super().__init__(index if index >= 0 else None)


def get_device_name(device: _Device = None) -> str:
    return str(ask.device_name(_index(device)))


def get_driver_name(device: _Device = None) -> str:
    """The driver behind the device: metal, cuda, opencl or cpu."""
    return str(ask.driver(_index(device)))


def synchronize(device: _Device = None) -> None:
    """Waits for all work, and raises any error that it met."""
    ask.synchronize(_index(device))


class Event:
    """A place in the current device's queue, to wait for or to time."""

    def __init__(self, enable_timing: bool = False) -> None:
        # Held and not inherited, because torch.Event cannot time one of its subclasses.
        self._event = torch.Event("wick", enable_timing=enable_timing)

    def record(self) -> None:
        self._event.record()

    def wait(self) -> None:
        """Later work waits for the event, as it always does in a device's one queue."""
        self._event.wait()

    def query(self) -> bool:
        return self._event.query()

    def synchronize(self) -> None:
        self._event.synchronize()

    def elapsed_time(self, end_event: "Event") -> float:
        """In milliseconds. This waits for both events."""
        self.synchronize()
        end_event.synchronize()
        return self._event.elapsed_time(end_event._event)


def _generator(device: _Device) -> torch.Generator:
    generator: torch.Generator = ask.default_generator(_index(device))
    return generator


def manual_seed(seed: int) -> None:
    _generator(None).manual_seed(seed)


def manual_seed_all(seed: int) -> None:
    """Seeds every device without opening any. `torch.manual_seed` calls this."""
    ask.manual_seed_all((int(seed) + 2**63) % 2**64 - 2**63)


def seed() -> None:
    _generator(None).seed()


def initial_seed() -> int:
    return _generator(None).initial_seed()


def get_rng_state(device: _Device = None) -> torch.Tensor:
    return _generator(device).get_state()


def set_rng_state(new_state: torch.Tensor, device: _Device = None) -> None:
    _generator(device).set_state(new_state)


def _memory(device: _Device, figure: _Figure) -> int:
    return int(ask.memory_bytes(_index(device), figure.value))


def memory_allocated(device: _Device = None) -> int:
    """The bytes that live tensors hold."""
    return _memory(device, _Figure.ALLOCATED)


def max_memory_allocated(device: _Device = None) -> int:
    return _memory(device, _Figure.PEAK_ALLOCATED)


def memory_reserved(device: _Device = None) -> int:
    """The bytes that live tensors hold, plus those kept for reuse."""
    return _memory(device, _Figure.RESERVED)


def max_memory_reserved(device: _Device = None) -> int:
    return _memory(device, _Figure.PEAK_RESERVED)


def current_allocated_memory() -> int:
    return memory_allocated()


def driver_allocated_memory() -> int:
    return memory_reserved()


def recommended_max_memory() -> int:
    """All the memory that the device has."""
    return _memory(None, _Figure.TOTAL)


def reset_peak_memory_stats(device: _Device = None) -> None:
    ask.reset_peaks(_index(device))


def empty_cache() -> None:
    """Gives the memory that is kept for reuse back to the driver."""
    if is_initialized():
        ask.empty_cache(_index(None))


def set_per_process_memory_fraction(fraction: float, device: _Device = None) -> None:
    """Allocations beyond this share of the device's memory raise `torch.OutOfMemoryError`."""
    if not 0 <= fraction <= 1:
        raise ValueError(f"expected a fraction from 0 to 1, got {fraction}")
    ask.set_memory_limit(_index(device), int(fraction * _memory(device, _Figure.TOTAL)))


def get_amp_supported_dtype() -> list[torch.dtype]:
    """PyTorch asks for this even to turn autocast off, as rotary embeddings do."""
    return [torch.float16, torch.bfloat16]


def _lazy_init() -> None:
    """Devices open by themselves, but without this `torch.accelerator` 2.11 never waits."""


def _is_in_bad_fork() -> bool:
    """PyTorch asks before it seeds, and seeding touches no driver's queue."""
    return False

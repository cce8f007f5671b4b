"""`torch.wick`: the functions of `torch.mps`, and the memory calls of `torch.cuda`.

Wherever a function takes a device, None means the current one.
"""

import dataclasses
from collections.abc import Iterable

import torch

from . import _profiler
from ._dlpack import from_dlpack as from_dlpack
from ._indices import Device, index_of
from ._kernel import Kernel as Kernel
from ._kernel import compile_kernel as compile_kernel
from ._memory import current_allocated_memory as current_allocated_memory
from ._memory import driver_allocated_memory as driver_allocated_memory
from ._memory import empty_cache as empty_cache
from ._memory import get_per_process_memory_fraction as get_per_process_memory_fraction
from ._memory import max_memory_allocated as max_memory_allocated
from ._memory import max_memory_reserved as max_memory_reserved
from ._memory import mem_get_info as mem_get_info
from ._memory import memory_allocated as memory_allocated
from ._memory import memory_reserved as memory_reserved
from ._memory import memory_stats as memory_stats
from ._memory import memory_summary as memory_summary
from ._memory import recommended_max_memory as recommended_max_memory
from ._memory import reset_accumulated_memory_stats as reset_accumulated_memory_stats
from ._memory import reset_peak_memory_stats as reset_peak_memory_stats
from ._memory import set_per_process_memory_fraction as set_per_process_memory_fraction
from ._queries import ask
from ._queue import Event as Event
from ._queue import Stream as Stream
from ._queue import current_stream as current_stream
from ._queue import default_stream as default_stream
from ._queue import set_stream as set_stream
from ._queue import stream as stream
from ._shader import compile_shader as compile_shader

profiler = _profiler

# Without this, torch.utils.checkpoint does not restore random state, and recomputes other dropout.
_initialized = True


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


def set_device(device: Device) -> None:
    torch.accelerator.set_device_index(index_of(device))


class device(torch.accelerator.device_index):  # noqa: N801
    """A context in which another device is the current one."""

    def __init__(self, device: Device) -> None:
        index = index_of(device)
        super().__init__(index if index >= 0 else None)


def get_device_name(device: Device = None) -> str:
    return str(ask.device_name(index_of(device)))


def get_driver_name(device: Device = None) -> str:
    """The driver behind the device: metal, cuda, opencl or cpu."""
    return str(ask.driver(index_of(device)))


@dataclasses.dataclass(frozen=True)
class _Properties:
    name: str
    driver: str
    total_memory: int


def get_device_properties(device: Device = None) -> _Properties:
    return _Properties(get_device_name(device), get_driver_name(device), mem_get_info(device)[1])


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Every device stores it, and computes it in float32."""
    return True


def synchronize(device: Device = None) -> None:
    """Waits for all work, and raises any error that it met."""
    ask.synchronize(index_of(device))


def _generator(device: Device) -> torch.Generator:
    generator: torch.Generator = ask.default_generator(index_of(device))
    return generator


def manual_seed(seed: int) -> None:
    _generator(None).manual_seed(seed)


def manual_seed_all(seed: int) -> None:
    """Seeds every device without opening any. `torch.manual_seed` calls this."""
    ask.manual_seed_all((int(seed) + 2**63) % 2**64 - 2**63)


def seed() -> None:
    _generator(None).seed()


def seed_all() -> None:
    manual_seed_all(torch.Generator().seed())


def initial_seed() -> int:
    return _generator(None).initial_seed()


def get_rng_state(device: Device = None) -> torch.Tensor:
    return _generator(device).get_state()


def set_rng_state(new_state: torch.Tensor, device: Device = None) -> None:
    _generator(device).set_state(new_state)


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(new_states: Iterable[torch.Tensor]) -> None:
    for index, state in enumerate(new_states):
        set_rng_state(state, index)


def get_amp_supported_dtype() -> list[torch.dtype]:
    """Those that autocast may lower to."""
    return [torch.float16, torch.bfloat16]


def _lazy_init() -> None:
    """Devices open by themselves, but without this `torch.accelerator` 2.11 never waits."""


def _is_in_bad_fork() -> bool:
    """PyTorch asks before it seeds."""
    return bool(ask.is_in_bad_fork())

"""Events and streams. A device has one queue, for which all its streams stand."""

import contextlib
from typing import Any

import torch

from ._indices import Device, resolved_index


class Event:
    """A place in the current device's queue, to wait for or to time."""

    def __init__(self, enable_timing: bool = False, blocking: bool = False) -> None:
        # Held and not inherited, because torch.Event cannot time one of its subclasses.
        self._event = torch.Event("wick", enable_timing=enable_timing)

    def record(self, stream: torch.Stream | None = None) -> None:
        self._event.record(stream)

    def wait(self, stream: torch.Stream | None = None) -> None:
        """Later work waits for the event, as it always does in a device's one queue."""
        self._event.wait(stream)

    def query(self) -> bool:
        return self._event.query()

    def synchronize(self) -> None:
        self._event.synchronize()

    def elapsed_time(self, end_event: "Event") -> float:
        """In milliseconds. This waits for both events."""
        self.synchronize()
        end_event.synchronize()
        return self._event.elapsed_time(end_event._event)


class Stream(torch.Stream):
    """Another name for a device's queue. `query` waits for it, and so is always true."""

    def __new__(cls, device: Device = None, priority: int = 0) -> "Stream":
        return super().__new__(cls, torch.device("wick", resolved_index(device)))

    def __init__(self, device: Device = None, priority: int = 0) -> None:
        pass

    def record_event(self, event: Any = None) -> Any:
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Any) -> None:
        event.wait(self)


def current_stream(device: Device = None) -> Stream:
    return Stream(device)


def default_stream(device: Device = None) -> Stream:
    return Stream(device)


def set_stream(stream: torch.Stream | None) -> None:
    """Makes the stream's device the current one."""
    if stream is not None:
        torch.accelerator.set_device_index(resolved_index(stream.device))


def stream(stream: torch.Stream | None) -> contextlib.AbstractContextManager[None]:
    """A context in which the stream's device is the current one."""
    return torch.accelerator.device_index(None if stream is None else resolved_index(stream.device))

"""`torch.wick.profiler`: the time that each kernel takes on the current device."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Iterator
from pathlib import Path

from ._queries import ask

__all__ = ["Span", "Trace", "profile", "start", "stop"]


@dataclasses.dataclass(frozen=True)
class Span:
    """One primitive, with all that was fused or run together with it."""

    op: str
    kind: str
    launches: int
    start_seconds: float
    seconds: float


@dataclasses.dataclass
class Trace:
    spans: list[Span] = dataclasses.field(default_factory=list)

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """For Perfetto or chrome://tracing."""
        events = [
            {
                **{"ph": "X", "pid": 1, "tid": 1, "name": span.op or span.kind, "cat": span.kind},
                **{"ts": span.start_seconds * 1e6, "dur": span.seconds * 1e6},
                "args": {"launches": span.launches},
            }
            for span in self.spans
        ]
        Path(path).write_text(json.dumps({"displayTimeUnit": "ns", "traceEvents": events}))


def start(mode: str = "interval", wait_until_completed: bool = False) -> None:
    """The arguments are those of `torch.mps.profiler`, and change nothing."""
    ask.start_trace()


def stop() -> Trace:
    """Waits for the work since `start`."""
    return Trace([Span(*entry) for entry in ask.stop_trace()])


@contextlib.contextmanager
def profile(mode: str = "interval", wait_until_completed: bool = False) -> Iterator[Trace]:
    """The trace is filled as the context ends."""
    trace = Trace()
    start(mode, wait_until_completed)
    try:
        yield trace
    finally:
        trace.spans = stop().spans

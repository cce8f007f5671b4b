"""The library's programs, which `load` and the compiler's backend both run."""

import os
import weakref
from collections.abc import Sequence
from typing import Any

import torch

from ._queries import ask

_ops = torch.ops._wick

# In the order of wk_program_figure.
_FIGURES = ("weight_bytes", "state_bytes", "work_bytes", "recordings", "kernels")


def printable(text: str) -> str:
    """For text that may come from a file. What could steer a terminal is escaped."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _defused(error: Exception) -> Exception:
    """The library's messages quote a file's bytes as they are."""
    if isinstance(error, UnicodeDecodeError):
        return RuntimeError(printable(error.object.decode(errors="backslashreplace")))
    error.args = tuple(printable(text) if isinstance(text, str) else text for text in error.args)
    return error


class Handle:
    """Owns a wk_program. Threads may share it, and take turns."""

    def __init__(self, archive: str | torch.Tensor, device_index: int) -> None:
        """From a file's path or its bytes."""
        try:
            if isinstance(archive, str):
                self._address = ask.load_program(device_index, os.fsencode(archive))
            else:
                self._address = _ops.load_program_bytes(device_index, archive)
        except Exception as error:
            raise _defused(error) from None
        self._run = _ops.run_program.default._op
        weakref.finalize(self, ask.destroy_program, self._address).atexit = False

    def __reduce__(self) -> str:
        raise TypeError("a wick program cannot be copied or pickled: load it again instead")

    def run(
        self, tensors: Sequence[torch.Tensor], numbers: Sequence[float] = (), to_host: bool = False
    ) -> list[Any]:
        try:
            outputs: list[Any] = self._run(self._address, tensors, numbers, to_host)
        except Exception as error:
            raise _defused(error) from None
        return outputs

    def reset(self) -> None:
        ask.reset_program(self._address)

    def measure(self) -> dict[str, int]:
        return {name: ask.measure_program(self._address, i) for i, name in enumerate(_FIGURES)}

"""The user's own kernels. docs/dialect.md describes their language."""

import operator
import weakref
from numbers import Integral, Real

import torch

from ._indices import is_on_wick, resolved_index
from ._queries import ask

_ops = torch.ops._wick


def _plain_number(value: object) -> float:
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return float(value)
    raise TypeError(f"a kernel takes tensors, ints and floats, got {type(value)}")


class Kernel:
    """A compiled kernel, from `torch.wick.compile_kernel`."""

    def __init__(self, source: str, name: str | None, group_size: int) -> None:
        self._source = source
        self._name = name
        self._group_size = operator.index(group_size)
        self._by_device: dict[int, int] = {}
        self._compiled_for(resolved_index(None))

    def __reduce__(self) -> tuple[type["Kernel"], tuple[str, str | None, int]]:
        """A copy compiles anew, because what is compiled has one owner."""
        return Kernel, (self._source, self._name, self._group_size)

    def _compiled_for(self, index: int) -> int:
        if index not in self._by_device:
            address = ask.compile_kernel(index, self._source, self._name, self._group_size)
            weakref.finalize(self, ask.destroy_kernel, address).atexit = False
            self._by_device[index] = address
        return self._by_device[index]

    def __call__(self, *arguments: torch.Tensor | float, groups: int | None = None) -> None:
        """Queues the kernel. Tensors are its buffers and numbers its fields, each in their order.

        Without `groups` there are enough to give each element of the first tensor a thread.
        """
        tensors = [x for x in arguments if isinstance(x, torch.Tensor)]
        numbers = [_plain_number(x) for x in arguments if not isinstance(x, torch.Tensor)]
        if not tensors:
            raise TypeError("a kernel takes at least one tensor, got none")
        first = tensors[0]
        if groups is None:
            groups = -(-first.numel() // self._group_size)
        index = resolved_index(first.device if is_on_wick(first) else None)
        _ops.launch_kernel(self._compiled_for(index), operator.index(groups), tensors, numbers)


def compile_kernel(source: str, name: str | None = None, *, group_size: int = 256) -> Kernel:
    """Compiles a kernel in wick's dialect, for the current device and later for any other.

    `name` picks one of several kernels in `source`. `group_size` becomes the dialect's THREADS, and
    is a power of two from 32 to 1024.
    """
    return Kernel(source, name, group_size)

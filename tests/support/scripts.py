"""Seeded random scripts over tensors. A script is Python source, so a failure can print it."""

import contextlib
import random

import pytest
import torch
import torch.nn.functional as F

from support import DRIVER


def seeds(quick, long):
    """The first `quick` always run, and the rest with --all. PoCL and the stand-in compile dozens
    of kernels for a seed, so they get few, and only with --all."""
    slow = [pytest.mark.slow_to_compile, pytest.mark.slow_to_emulate]
    count = long // 50 if DRIVER in ("opencl", "metal") else long
    return [pytest.param(n, marks=slow if n < quick else pytest.mark.sweep) for n in range(count)]


def execute(line, tensors):
    exec(line, {"torch": torch, "F": F}, tensors)


def addresses(x):
    """Of each element's first byte."""
    offsets = torch.arange(x.untyped_storage().nbytes() // x.itemsize + 1)
    picked = offsets.as_strided(x.shape, x.stride(), x.storage_offset() if x.numel() else 0)
    return x.untyped_storage().data_ptr() + picked * x.itemsize


def bytes_of(x):
    return (addresses(x).reshape(-1, 1) + torch.arange(x.itemsize)).flatten()


def repeats_elements(x):
    return addresses(x).unique().numel() < x.numel()


def overlap(x, y):
    return bool(torch.isin(bytes_of(x), bytes_of(y)).any())


class Script(random.Random):
    """Its lines so far, and what they gave on PyTorch's CPU, by name."""

    def __init__(self, seed):
        super().__init__(seed)
        self.number, self.lines, self.tensors = seed, [], {}

    @contextlib.contextmanager
    def shown_on_failure(self):
        try:
            yield
        except Exception as error:
            error.add_note("\n    ".join([f"seed {self.number}:", *self.lines]))
            raise

    def new_name(self):
        return f"t{len(self.lines)}"

    def recent(self, fits=lambda x: True):
        """The name of a tensor, more often a late one, or None. Never a constant, whose name
        starts with c."""
        names = [name for name, x in self.tensors.items() if name[0] != "c" and fits(x)]
        return self.choice(names[-3:] if self.random() < 0.6 else names) if names else None

    def dim(self, name):
        rank = max(self.tensors[name].dim(), 1)
        return self.randrange(-rank, rank)

    def size(self, name, dim):
        return self.tensors[name].shape[dim] if self.tensors[name].dim() else 1

    def broadcastable(self, shape):
        """Sizes that broadcast to `shape`."""
        if self.random() < 0.7:
            return list(shape)
        return [self.choice([1, size]) for size in shape[self.randint(0, len(shape)) :]]

    def view(self, a):
        """An expression for a view of `a`, which PyTorch may refuse."""
        x, d, e = self.tensors[a], self.dim(a), self.dim(a)
        size = self.size(a, d)
        start = self.randint(0, size // 2)
        length = self.randint(min(1, size), size - start)
        part = f"{start}:{self.choice(['', start + length, -1])}:{self.choice([1, 1, 2, 3])}"
        factor = self.choice([n for n in range(1, size + 1) if size % n == 0] or [1])
        return self.choice(
            [
                f"{a}[{':, ' * (d % max(x.dim(), 1))}{part}]",
                f"{a}.narrow({d}, {start}, {length})",
                f"{a}.select({d}, {start})",
                f"{a}.chunk(2, {d})[-1]",
                f"{a}.transpose({d}, {e})",
                f"{a}.permute({self.sample(range(x.dim()), x.dim())})",
                f"{a}.unsqueeze({d})",
                f"{a}.squeeze()",
                f"{a}.expand({[2, *(3 if n == 1 else n for n in x.shape)][x.dim() > 2 :]})",
                f"{a}.view(-1, {factor})",
                f"{a}.unflatten({d}, [{factor}, -1])",
                f"{a}.unfold({d}, {min(length, 3)}, {self.randint(1, 3)})",
                f"{a}.diagonal({self.randint(-1, 1)}, {d}, {e})",
            ]
        )

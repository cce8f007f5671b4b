"""Random chains of views and writes. Each line does to all memory what it does on the CPU."""

import math
import warnings

import pytest
import torch
from support import DTYPES
from support.layouts import significant_strides
from support.scripts import Script, execute, repeats_elements, seeds

BASE_ELEMENTS = 120
SHAPES = [[120], [10, 12], [4, 5, 6], [2, 3, 4, 5], [6, 1, 20], [2, 2, 30]]


def attempt(line, tensors):
    try:
        with warnings.catch_warnings(action="ignore"):
            execute(line, tensors)
    except (RuntimeError, TypeError, ValueError, IndexError) as error:
        return error


def as_bytes(x):
    """The whole storage."""
    return torch.empty(0, dtype=torch.uint8, device=x.device).set_(x.untyped_storage())


class Chain(Script):
    def __init__(self, seed):
        super().__init__(seed)
        self.on_wick, self.write_count = {}, 0
        dtypes = [self.choice(DTYPES), torch.float32]
        self.bases = [self.base(self.choice(dtypes)) for _ in range(3)]

    def constant(self, x):
        name = f"c{len(self.lines)}"
        self.lines.append(f"{name} = torch.tensor({x.tolist()}, dtype={x.dtype})")
        self.tensors[name], self.on_wick[name] = x, x.to("wick")
        return name

    def base(self, dtype):
        least, most = (0, 1) if dtype == torch.bool else (-9 * dtype.is_signed, 9)
        values = [self.randint(least, most) for _ in range(BASE_ELEMENTS)]
        if dtype.is_complex:
            values = [complex(value, self.randint(least, most)) for value in values]
        name = self.constant(torch.tensor(values, dtype=dtype))
        self.bind(f"{name}.view({self.choice(SHAPES)})")
        return name

    def bind(self, expression):
        """Gives the new tensor's name, or None if both refuse."""
        name = self.new_name()
        self.lines.append(line := f"{name} = {expression}")
        refusal, error = attempt(line, self.tensors), attempt(line, self.on_wick)
        assert bool(refusal) == bool(error), f"PyTorch: {refusal!r}, wick: {error!r}"
        if refusal:
            self.lines[-1] = f"# refused: {line}"
            return None
        wanted, got = self.tensors[name], self.on_wick[name]
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        assert significant_strides(got) == significant_strides(wanted)
        assert got.storage_offset() == wanted.storage_offset() or not wanted.numel()
        self.compare(name)
        return name

    def compare(self, name, is_open=False):
        """The whole storage, as the dtype of `name`, and without its elements if they are open.
        Then wick gets PyTorch's bits, since a later view may make much of a NaN's sign."""
        wanted, got = self.tensors[name], self.on_wick[name]
        expected, actual = as_bytes(wanted).clone(), as_bytes(got).cpu()
        whole = len(expected) - len(expected) % wanted.itemsize
        assert torch.equal(actual[whole:], expected[whole:])
        if whole:
            expected, actual = (x[:whole].view(wanted.dtype) for x in (expected, actual))
            for x in (expected, actual) if is_open else ():
                x.as_strided(wanted.shape, wanted.stride(), wanted.storage_offset()).zero_()
            torch.testing.assert_close(actual, expected, equal_nan=True)
        as_bytes(got).copy_(as_bytes(wanted))

    def strided(self, shape, base):
        """Any view of these sizes that lies within the storage of `base`."""
        x = self.tensors[base]
        room = x.untyped_storage().nbytes() // x.itemsize
        strides, reach = [0] * len(shape), 1
        for d in self.sample(range(len(shape)), len(shape)):
            stride = self.choice([reach, reach, reach, reach + 1, 2 * reach, 1, 0])
            strides[d] = stride if reach + stride * (shape[d] - 1) <= room else 0
            reach += strides[d] * max(shape[d] - 1, 0)
        offset = self.randint(0, max(room - reach, 0))
        return self.bind(f"{base}.as_strided({list(shape)}, {strides}, {offset})")

    def operand(self, a, shape=None):
        """A tensor to go with `a`: often in the same storage, and at times of a wrong shape."""
        if shape is None and self.random() < 0.15:
            return self.choice([a, self.recent()])
        base = self.choice([a, self.choice(self.bases), self.choice(self.bases)])
        sizes = self.broadcastable(self.tensors[a].shape) if shape is None else shape
        return self.strided(sizes, base) or a

    def like(self, a, shape):
        """The same, in the dtype of `a`."""
        kin = self.recent(lambda x: x.dtype == self.tensors[a].dtype and x.numel() > 0)
        return self.strided(shape, kin or a) or a

    def mask(self, a):
        shape = self.broadcastable(self.tensors[a].shape)
        flat = torch.tensor(
            [self.random() < 0.5 for _ in range(math.prod(shape))], dtype=torch.bool
        )
        return self.constant(flat.view(shape))

    def add_view(self):
        a = self.recent()
        x = self.tensors[a]
        kind = self.random()
        if kind < 0.1:
            self.strided([self.randint(1, 4) for _ in range(self.randint(0, 4))], a)
        elif kind < 0.2 and x.dtype != torch.bool:  # not every byte is a bool
            self.bind(f"{a}.view({self.choice([d for d in DTYPES if d != torch.bool])})")
        elif kind < 0.3 and x.is_complex():
            self.bind(self.choice([f"{a}.real", f"{a}.imag", f"torch.view_as_real({a})"]))
        else:
            self.bind(self.view(a))

    def add_copy(self):
        a = self.recent()
        forms = [".clone()", ".contiguous()", ".reshape(-1)", f".flip({self.dim(a)})", " != 1"]
        self.bind(
            a
            + self.choice([*forms, f" * {self.like(a, self.broadcastable(self.tensors[a].shape))}"])
        )

    def write(self, a, line, *sources):
        """PyTorch refuses some overlaps, and leaves the result of the others open. wick may refuse
        the same, and otherwise reads the sources before it writes. Where the target repeats an
        element, wick may refuse too, and any of the values may stay."""
        self.lines.append(line)
        x = self.tensors[a]
        before = as_bytes(x).clone()
        refusal = attempt(line, self.tensors)
        as_bytes(x).copy_(before)
        if "not implemented for" in str(refusal):
            self.lines.pop()
            return
        error = attempt(line, self.on_wick)
        if error:
            assert refusal or repeats_elements(x), f"only wick refuses: {error!r}"
            self.lines[-1] = f"# refused: {line}"
        else:
            copies = {name: self.tensors[name].clone() for name in sources if name != a}
            is_refused_with_copies = attempt(line, self.tensors | copies)
            assert not (refusal and is_refused_with_copies), f"only PyTorch refuses: {refusal!r}"
            self.write_count += x.numel() > 0
        self.compare(a, is_open=not error and repeats_elements(x))

    def add_map(self, a):
        b, m = self.operand(a), self.mask(a)
        number = self.choice([2, -3, 0.5, True])
        line, *sources = self.choice(
            [
                [f"{a}.{self.choice(['add_', 'sub_', 'mul_', 'lt_', 'ne_'])}({b})", b],
                [f"{a}.{self.choice(['add_', 'mul_', 'fill_', 'clamp_min_'])}({number})"],
                [f"{a}.{self.choice(['neg_', 'zero_', 'logical_not_', 'tril_'])}()"],
                [f"{a}.masked_fill_({m}, {number})"],
                [f"{a}.bitwise_xor_({b})", b],
            ]
        )
        self.write(a, line, *sources)

    def add_copy_(self, a):
        b = self.operand(a)
        x, y = self.tensors[a], self.tensors[b]
        is_rounded = y.is_floating_point() or y.is_complex()
        if is_rounded and not (x.is_floating_point() or x.is_complex()):
            real = y.real.double()
            if not ((real >= -99 * x.dtype.is_signed) & (real <= 99)).all():
                return  # C leaves such a cast open
        self.write(a, f"{a}.copy_({b})", b)

    def add_out(self, a):
        shape = list(self.tensors[a].shape)
        b = self.choice([a, self.operand(a, shape), self.operand(a, shape)])
        c = self.operand(a, self.broadcastable(shape))
        op = self.choice(["add", "mul", "maximum", "ge"])
        self.write(a, f"torch.{op}({b}, {c}, out={a})", b, c)

    def add_indexed(self, a):
        if not self.tensors[a].dim():
            return
        d = self.dim(a)
        count = self.randint(0, min(self.size(a, d), 4))
        i = self.constant(
            torch.tensor(self.sample(range(self.size(a, d)), count), dtype=torch.int64)
        )
        shape = list(self.tensors[a].shape)
        shape[d] = count
        b = self.like(a, shape)
        place = f"{a}[{':, ' * (d % len(shape))}{i}]"
        line, *sources = self.choice(
            [
                [f"{place} = {b}", b],
                [f"{place} = 7"],
                [f"{a}.movedim({d}, 0).index_put_([{i}], {b}.movedim({d}, 0), True)", b],
                [f"{a}.index_copy_({d}, {i}, {b})", b],
                [f"{a}.index_add_({d}, {i}, {b})", b],
                [f"{a}.index_fill_({d}, {i}, 5)"],
                [f"{a}[{self.mask(a)}.expand({a}.shape)] = 3"],
            ]
        )
        self.write(a, line, *sources)

    def add_write(self):
        add = self.choice(
            [self.add_map, self.add_map, self.add_copy_, self.add_out, self.add_indexed]
        )
        add(self.recent())


@pytest.mark.parametrize("seed", seeds(30, 1000))
def test_a_random_chain_does_what_it_does_on_the_cpu(seed):
    chain = Chain(seed)
    with chain.shown_on_failure():
        while chain.write_count < 8:
            chain.choice([chain.add_view] * 4 + [chain.add_write] * 3 + [chain.add_copy])()

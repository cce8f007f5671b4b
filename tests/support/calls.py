"""Calls of every row and of a few programs, as a file that the C tests replay (tests/c/calls.h)."""

import itertools
import struct

import torch

from support.call_samples import PROGRAMS, more_samples
from support.layouts import T, lay_out
from support.samples import SAMPLES
from support.samples.common import DEVICE, INTEGER_ROWS, fits_schema
from support.table import ROWS

_DTYPES = "none bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64".split()
_DTYPES += ["complex64", "complex128"]
_FORMATS = [None, torch.contiguous_format, torch.preserve_format, torch.channels_last]
_FORMATS += [torch.channels_last_3d]
_NUMBERS = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}
_ABSENT, _NUMBER, _DENSE, _SPARSE = range(4)

_TURNS = [(torch.float32, "contiguous"), (torch.int64, "sliced"), (torch.bfloat16, "transposed")]
_TURNS += [(torch.complex64, "offset")]
_OLDER_NAMES = {"grad_output": "grad"}  # in torch 2.11
_IN_CONVOYS = {"add", "copy_", "addcmul", "linalg_vector_norm", "sqrt"}


def _word(value):
    return struct.pack("=q", value)


def _bytes(data):
    return _word(len(data)) + data + bytes(8 - len(data) % 8)


def _list(write):
    def write_list(values):
        values = values if isinstance(values, list | tuple) else [values]
        return _word(len(values)) + b"".join(map(write, values))

    return write_list


def _dtype(dtype):
    return _word(_DTYPES.index(str(dtype).removeprefix("torch.")))


def _scalar(value):
    parts = (value, 0, 0) if isinstance(value, int) else (0, value.real, value.imag)
    return _dtype(_NUMBERS[type(value)]) + struct.pack("=qdd", *parts)


def _tensor(x):
    dims = _list(_word)
    if x is None:
        return _word(_ABSENT)
    if not isinstance(x, torch.Tensor):
        return _word(_NUMBER) + _scalar(x)
    if x.is_sparse:
        parts = _tensor(x._indices()) + _tensor(x._values())
        return _word(_SPARSE) + parts + dims(x.shape) + _word(x.is_coalesced())
    storage = torch.empty(0, dtype=torch.uint8).set_(x.untyped_storage()).numpy().tobytes()
    layout = _word(x.storage_offset()) + dims(x.shape) + dims(x.stride())
    return _word(_DENSE) + _dtype(x.dtype) + _bytes(storage) + layout


_WRITERS = {
    "TENSOR": _tensor,
    "TENSORS": _list(_tensor),
    "INDICES": _list(_tensor),
    "SCALAR": _scalar,
    "SCALARS": _list(_scalar),
    "INT": _word,
    "BOOL": _word,
    "FLOAT": lambda value: struct.pack("=d", value),
    "DIMS": _list(_word),
    "DTYPE": _dtype,
    "FORMAT": lambda value: _word(_FORMATS.index(value)),
    "STRING": lambda value: _bytes(value.encode()),
}


def _call(overload, arguments, copies=1):
    def argument(name, kind):
        value = arguments.get(name, arguments.get(_OLDER_NAMES.get(name)))
        is_given = value is not None and kind in _WRITERS
        return _word(is_given) + (_WRITERS[kind](value) if is_given else b"")

    body = b"".join(argument(name, kind) for name, (kind, _) in overload.arguments.items())
    return _bytes(overload.name.encode()) + _word(copies) + _bytes(body)


def _made(sample, dtype, layout):
    generator = torch.Generator().manual_seed(0)

    def make(value):
        if isinstance(value, list):
            return [make(item) for item in value]
        if isinstance(value, T):
            return lay_out(value.make(dtype, generator), layout, "cpu")[0]
        return value

    arguments = {name: make(value) for name, value in sample.items()}
    return arguments | ({"dtype": dtype} if sample.get("device") is DEVICE else {})


def _sampled(row, overloads, is_thorough):
    """Overloads and their arguments. The quick choice is one sample for each form."""
    turns = _TURNS if is_thorough else [_TURNS[row.startswith(INTEGER_ROWS)]]
    forms = set()
    for (dtype, layout), sample in itertools.product(turns, SAMPLES.get(row, [])):
        fitting = {o.form: o for o in overloads if fits_schema(sample, o.schema)}
        for form in fitting if is_thorough else sorted(fitting.keys() - forms):
            yield fitting[form], _made(sample, dtype, layout)
        forms |= fitting.keys()


def _calls_of(row, is_thorough):
    """An out= form takes the same steps as an in-place one."""
    overloads = [overload for overload in ROWS[row] if overload.form != "out"] or ROWS[row]
    for overload, arguments in _sampled(row, overloads, is_thorough):
        yield _call(overload, arguments)
        if row in _IN_CONVOYS:
            yield _call(overload, arguments, copies=3)
    for arguments in more_samples(row, overloads[0]):
        yield _call(overloads[0], arguments)


def write_calls(path, is_thorough=False):
    calls = [call for row in ROWS if ROWS[row] for call in _calls_of(row, is_thorough)]
    for make in PROGRAMS:
        archive, inputs = make()
        calls.append(_bytes(bytes(archive)) + _word(1) + _bytes(_list(_tensor)(inputs)))
    path.write_bytes(b"".join(calls))
    return path

"""The op table, read through the library's public C API."""

import ctypes
import itertools
from dataclasses import dataclass

import torch
from torch_wick._build import LIBRARY

library = ctypes.CDLL(str(LIBRARY))

KINDS = ["TENSOR", "TENSORS", "INDICES", "SCALAR", "INT", "FLOAT", "BOOL", "DIMS", "DTYPE"]
KINDS += ["DEVICE", "FORMAT", "STRING", "GENERATOR", "SCALARS"]
FORMS = ["functional", "in place", "out"]


def c_function(name, result, *arguments):
    return ctypes.CFUNCTYPE(result, *arguments)((name, library))


@dataclass(frozen=True)
class Overload:
    name: str
    row: str
    form: str
    result_count: int
    takes_sparse: bool
    is_derived: bool  # so only a graph reaches its row
    arguments: dict  # name -> (kind, default or None)

    @property
    def full_name(self):
        return self.name if "::" in self.name else f"aten::{self.name}"

    @property
    def aten(self):
        packet, _, overload = self.full_name.partition(".")
        namespace, packet = packet.split("::")
        return getattr(getattr(getattr(torch.ops, namespace), packet), overload or "default")

    @property
    def schema(self):
        return self.aten._schema


def _read(op):
    def ask(name, result, *index):
        types = [ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p][: 1 + len(index)]
        answer = c_function(f"wk_op_{name}", result, *types)(op, *index)
        return answer.decode() if isinstance(answer, bytes) else answer

    text, number = ctypes.c_char_p, ctypes.c_int
    arguments = {
        ask("argument_name", text, i): (
            KINDS[ask("argument_kind", number, i)],
            ask("argument_default", text, i, None),
        )
        for i in range(ask("argument_count", number))
    }
    row = ask("function", text).removeprefix("wk_")
    form = FORMS[ask("form", number)]
    flags = (ask(name, ctypes.c_bool) for name in ("takes_sparse", "is_derived"))
    facts = ask("result_count", number), *flags
    return Overload(ask("name", text), row, form, *facts, arguments)


_op_at = c_function("wk_op_at", ctypes.c_void_p, ctypes.c_int)
DECLARED = [_read(op) for op in itertools.takewhile(bool, map(_op_at, itertools.count()))]

# Ops that only some of the supported versions of PyTorch have.
_PASSING = (
    "cholesky",
    "linalg_polar",
    "linalg_matrix_sqrth",
    "_upsample_lanczos2d_aa",
    "_upsample_lanczos2d_aa_backward",
)
_ABSENT = [name for name in _PASSING if not hasattr(torch.ops.aten, name)]
OVERLOADS = [overload for overload in DECLARED if overload.name.partition(".")[0] not in _ABSENT]
ROWS = {
    row: [overload for overload in OVERLOADS if overload.row == row]
    for row in sorted({overload.row for overload in DECLARED})
}

"""The shim's functions through ctypes, with PyTorch's CPU tensors on this side."""

import ctypes as c
import re

import torch
from torch_wick._build import LIBRARY

from support import DRIVER, ROOT, name_of

library = c.CDLL(str(LIBRARY.with_stem("libwick_aoti")))
library.wk_aoti_message.restype = c.c_char_p

# PyTorch's name for the device that the driver under test stands for.
DEVICE = dict(cpu="cpu", cuda="cuda", metal="mps").get(DRIVER)

_TEXT = (ROOT / "bindings/aoti/fallbacks.def").read_text()
FALLBACKS = {
    name: (overload, re.findall(r"\((\w+), (\w+)\)", rest))
    for name, overload, rest in re.findall(
        r'^FALLBACK\(\s*(\w+),\s+"(.*?)",(.*?\)\))', _TEXT, re.M | re.S
    )
}

_NAMES = "uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128 bool"


def constant(name):
    return getattr(library, f"aoti_torch_{name}")()


_DTYPES = {constant(f"dtype_{name}"): getattr(torch, name) for name in _NAMES.split()}


def call(name, *arguments):
    """Plain integers go as int64_t, which serves for narrower ones too."""
    words = [c.c_int64(x) if isinstance(x, int) else x for x in arguments]
    if getattr(library, f"aoti_torch_{name}")(*words):
        raise RuntimeError(library.wk_aoti_message().decode())


def array(values, kind=c.c_int64):
    return (kind * len(values))(*values)


class Handle(c.c_void_p):
    def __del__(self):
        library.aoti_torch_delete_tensor_object(c.c_void_p(self.value))

    def get(self, name, kind=c.c_int64):
        value = kind()
        call(f"get_{name}", self, c.byref(value))
        return value.value if hasattr(value, "value") else value[: self.get("dim")]

    def strides(self):
        return tuple(self.get("strides", c.POINTER(c.c_int64)))

    def read(self):
        sizes = self.get("sizes", c.POINTER(c.c_int64))
        x = torch.empty(sizes, dtype=_DTYPES[self.get("dtype", c.c_int32)])
        call("copy_", _over(x), self, 0)
        return x


def made_by(name, *arguments):
    handle = Handle()
    call(name, *arguments, c.byref(handle))
    return handle


def _over(x):
    form = x.dim(), array(x.shape), array(x.stride()), 0, constant(f"dtype_{name_of(x.dtype)}")
    return made_by("create_tensor_from_blob", c.c_void_p(x.data_ptr()), *form, 0, 0)


def put(x):
    """A copy on the device, with the same strides."""
    form = x.dim(), array(x.shape), array(x.stride()), constant(f"dtype_{name_of(x.dtype)}")
    handle = made_by("empty_strided", *form, constant(f"device_type_{DEVICE}"), 0)
    call("copy_", handle, _over(x), 0)
    return handle


def maybe(value, kind):
    return None if value is None else c.pointer(value if kind is Handle else kind(value))

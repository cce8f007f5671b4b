"""What several families use."""

import re

import torch

from ..layouts import T

INF = float("inf")
SHAPES = [(3, 4, 5), (0, 3), ()]
INTEGER_ROWS = ("bitwise", "gcd", "lcm", "lshift", "rshift", "bincount")  # how their names begin
DEVICE = object()  # stands for the device under test


def index(shape, size, **options):
    return T(shape, options.pop("dtype", torch.int64), options.pop("low", 0), size, **options)


def mask(*shape):
    return T(shape, torch.bool)


def unary(**options):
    return [dict(self=T(shape, special=True), **options) for shape in SHAPES]


def along_dim(special=True, low=-4, high=4, **options):
    cases = [((3, 4, 5), 2), ((3, 4, 5), 0), ((3, 4, 5), 3), ((0, 3), 0), ((0, 3), 1), ((), 0)]
    return [
        dict(self=T(shape, special=special, low=low, high=high), dim=dim, **options)
        for shape, dim in cases
    ]


def _fits(argument, value):
    kind = str(argument.type)
    if value is None or value is DEVICE:
        return kind.startswith("Optional") or (value is DEVICE and kind == "Device")
    if isinstance(value, str | torch.dtype):
        return {"str", "ScalarType"} & set(re.findall(r"\w+", str(argument.real_type)))
    is_list = "List" in kind
    wants_tensor = "Tensor" in kind and not is_list
    return isinstance(value, list) == is_list and isinstance(value, T) == wants_tensor


def fits_schema(sample, schema):
    arguments = {argument.name: argument for argument in schema.arguments if not argument.is_out}
    if any(name not in sample and not a.has_default_value() for name, a in arguments.items()):
        return False
    if any(argument.is_out for argument in schema.arguments):
        sample = {name: value for name, value in sample.items() if value is not DEVICE}
        sample = (
            sample if "dtype" in arguments else {n: v for n, v in sample.items() if v is not None}
        )
    return all(
        name in arguments and _fits(arguments[name], value) for name, value in sample.items()
    )

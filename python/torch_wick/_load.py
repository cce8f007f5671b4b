"""Calls an exported model as the model itself was called."""

import json
import numbers
import os
import zipfile
from collections.abc import Iterator
from typing import Any

import torch

from ._program import Handle, printable
from ._structure import Structure

_NUMBERS = ("as_sym_int", "as_sym_float", "as_sym_bool")
_TENSOR, _NUMBER = object(), object()


def _read_description(archive: zipfile.ZipFile) -> dict[str, Any]:
    names = [name for name in archive.namelist() if f"/{name}".endswith("/models/model.json")]
    description: dict[str, Any] = json.loads(archive.read(min(names, key=len)))["graph_module"]
    return description


def _demands(input_specs: list[dict[str, Any]]) -> Iterator[object]:
    """For each leaf of the arguments: _TENSOR, _NUMBER, or the value that the export fixed."""
    for spec in input_specs:
        if "user_input" in spec:
            argument = spec["user_input"]["arg"]
        elif "constant_input" in spec:
            argument = spec["constant_input"]["value"]
        else:
            continue
        ((kind, value),) = argument.items()
        if kind == "as_tensor":
            yield _TENSOR
        elif kind in _NUMBERS:
            yield _NUMBER
        else:
            yield None if kind == "as_none" else float(value) if kind == "as_float" else value


def _is_same(given: Any, fixed: Any) -> bool:
    if not isinstance(given, numbers.Real | str | None):
        return False
    return bool(given == fixed or (given != given and fixed != fixed))


class Program:
    """An exported model, from `torch_wick.load`. Call it with the model's arguments."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        with open(path, "rb") as file:
            self._handle = Handle(os.fsdecode(path), -1)
            try:
                self._describe(_read_description(zipfile.ZipFile(file)))
            except (
                zipfile.BadZipFile,
                AttributeError,
                LookupError,
                TypeError,
                ValueError,
                RecursionError,
            ) as error:
                raise RuntimeError(
                    f"wick: {path} does not describe its arguments as torch.export.save does "
                    f"({printable(repr(error))}). Export the model again."
                ) from None

    def _describe(self, description: dict[str, Any]) -> None:
        call = description["module_call_graph"][0]["signature"]
        named_tuples = description.get("treespec_namedtuple_fields", {})
        inputs, self._outputs = (
            Structure(json.loads(call[spec])[1], named_tuples) for spec in ("in_spec", "out_spec")
        )
        positional, keywords = inputs.children
        self._arguments = positional.children + keywords.children
        count = len(positional.children)
        names = call.get("forward_arg_names") or [f"argument {i}" for i in range(count)]
        self._names = [*names[:count], *(keywords.keys or ())]
        self._demands = list(_demands(description["signature"]["input_specs"]))
        specs = description["signature"]["output_specs"]
        output_count = sum("user_output" in spec or "loss_output" in spec for spec in specs)
        if (inputs.leaf_count, self._outputs.leaf_count) != (len(self._demands), output_count):
            raise ValueError("its containers and its graph hold other numbers of values")
        self._port_count = sum(d is _TENSOR or d is _NUMBER for d in self._demands)

    def _leaves(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        if len(args) > len(self._names) or set(kwargs) != set(self._names[len(args) :]):
            raise TypeError(
                f"the model was exported with the arguments ({printable(', '.join(self._names))}), "
                f"got {len(args)} by position and {sorted(kwargs)} by name"
            )
        values = [*args, *(kwargs[name] for name in self._names[len(args) :])]
        for structure, name, value in zip(self._arguments, self._names, values, strict=True):
            yield from structure.leaves(value, printable(name))

    def _sort(self, leaves: Iterator[tuple[str, Any]]) -> tuple[list[torch.Tensor], list[float]]:
        tensors, scalars = [], []
        for (place, value), demand in zip(leaves, self._demands, strict=True):
            if demand is _TENSOR and isinstance(value, torch.Tensor):
                tensors.append(value)
            elif demand is _NUMBER and isinstance(value, int | float):
                scalars.append(value)
            elif demand is _TENSOR or demand is _NUMBER:
                wanted = "tensor" if demand is _TENSOR else "Python number"
                raise TypeError(f"{place} must be a {wanted}, got {type(value).__name__}")
            elif not _is_same(value, demand):
                raise ValueError(
                    f"the export fixed {place} to {demand!r}, got {value!r}. "
                    "Export the model again with that value."
                )
        return tensors, scalars

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """The results are on the CPU if every input tensor is, and else on wick."""
        is_flat = not kwargs and len(args) == self._port_count
        scalars: list[float]
        if is_flat and all(isinstance(x, torch.Tensor) for x in args):
            tensors, scalars = list(args), []
        else:
            tensors, scalars = self._sort(self._leaves(args, kwargs))
        to_host = bool(tensors) and all(x.is_cpu for x in tensors)
        return self._outputs.build(iter(self._handle.run(tensors, scalars, to_host)))

    def reset(self) -> None:
        """Gives the tensors that calls write, such as a KV cache, their exported values again."""
        self._handle.reset()

    def measure(self) -> dict[str, int]:
        """`weight_bytes`, `state_bytes`, `work_bytes`, `recordings`, and a call's `kernels`."""
        return self._handle.measure()


def load(path: str | os.PathLike[str]) -> Program:
    """Loads a .pt2 file onto the current wick device. It must not change while the result lives."""
    return Program(path)

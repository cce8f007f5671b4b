"""Saves a model as a plain .pt2 file that wick can run."""

import os
import uuid
from pathlib import Path
from typing import Any, Literal, get_args

import torch
from torch.export import ExportedProgram

from . import _support
from ._indices import is_on_wick
from ._quantize import quantize_weights

Quantization = Literal["int8", "int4"]


def check_request(path: str | os.PathLike[str], quantize: Quantization | None) -> None:
    """Fails before the long work, if it would fail after."""
    if quantize is not None and quantize not in get_args(Quantization):
        raise ValueError(f"quantize must be None, 'int8' or 'int4', got {quantize!r}")
    if not Path(path).parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {Path(path).parent}")


def _supported(program: ExportedProgram) -> ExportedProgram:
    if _support.lacking(program.graph_module):
        program = program.run_decompositions(dict(_support.decompositions()))
    if names := _support.lacking(program.graph_module):
        raise NotImplementedError(
            f"wick lacks these ops, and PyTorch cannot express them by others: {', '.join(names)}. "
            "Write those parts of the model another way, or run it with torch.compile."
        )
    return program


def _move_weights_to_the_host(program: ExportedProgram) -> None:
    """By whole storages, so that tied weights stay tied."""
    copies: dict[torch.UntypedStorage, torch.UntypedStorage] = {}
    for tensors in (program.state_dict, program.constants):
        for name, x in tensors.items():
            if not is_on_wick(x):
                continue
            storage = x.untyped_storage()
            if storage not in copies:
                copies[storage] = storage.cpu()  # type: ignore[no-untyped-call]
            copy = torch.empty(0, dtype=x.dtype, device="cpu")
            copy.set_(copies[storage], x.storage_offset(), x.shape, x.stride())
            is_parameter = isinstance(x, torch.nn.Parameter)
            tensors[name] = torch.nn.Parameter(copy, x.requires_grad) if is_parameter else copy


def save(
    program: ExportedProgram,
    path: str | os.PathLike[str],
    quantize: Quantization | None,
    extra_files: dict[str, str] | None = None,
) -> None:
    program = _supported(program)
    _move_weights_to_the_host(program)
    if quantize:
        program = quantize_weights(program, quantize)

    # What is shipped should hold neither the sample data nor the paths of the source files.
    program.example_inputs = None
    for node in _support.calls(program.graph_module):
        node.meta.pop("stack_trace", None)

    # A file that is there may be mapped by a running program, and must outlive a failure.
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with draft.open("xb") as file:
            torch.export.save(program, file, extra_files=extra_files)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def export(
    model: torch.nn.Module,
    args: tuple[Any, ...],
    path: str | os.PathLike[str],
    dynamic_shapes: Any = None,
    quantize: Quantization | None = None,
    *,
    kwargs: dict[str, Any] | None = None,
) -> None:
    """Saves what `model(*args, **kwargs)` computes. `dynamic_shapes` is torch.export.export's."""
    check_request(path, quantize)
    with torch.no_grad():
        program = torch.export.export(model, args, kwargs, dynamic_shapes=dynamic_shapes)
        save(program, path, quantize)

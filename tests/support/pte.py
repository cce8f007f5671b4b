"""Lowers models for ExecuTorch, and loads them into its runtime."""

import pytest
import torch

pytest.importorskip("executorch", reason="ExecuTorch needs a torch of its own choice")

from executorch.exir import to_edge_transform_and_lower
from executorch.runtime import Runtime
from torch_wick.executorch import WickPartitioner

from support import exports

ONE_PARTITION = ["executorch_call_delegate"]


def lower(programs, partitioner=None, **options):
    partitioners = [partitioner or WickPartitioner()]
    return to_edge_transform_and_lower(programs, partitioner=partitioners, **options)


def calls(lowered):
    """What is left for ExecuTorch to do."""
    nodes = lowered.exported_program().graph.nodes
    names = [node.target.__name__ for node in nodes if node.op == "call_function"]
    return [name for name in names if name != "getitem"]


def lowered_whole(name, make_program):
    """The path of a .pte that is one partition, with no weights or state outside it."""

    def write(path):
        lowered = lower(make_program())
        rest = lowered.exported_program()
        given = {node.name for node in rest.graph.find_nodes(op="placeholder") if node.users}
        assert calls(lowered) == ONE_PARTITION and given <= set(rest.graph_signature.user_inputs)
        path.write_bytes(lowered.to_executorch().buffer)

    return exports.cached(f"{name}.pte", write)


def load(source, method="forward", **options):
    """A function from inputs to a list of outputs. `source` is a path, bytes or a lowered model."""
    data = source.to_executorch().buffer if hasattr(source, "to_executorch") else source
    program = Runtime.get().load_program(data, **options)
    program.load_method(method)  # the program keeps it, and the bytes that it needs
    return lambda *inputs: program.load_method(method).execute(inputs)


def export(function, *inputs, shapes=None):
    model = function if isinstance(function, torch.nn.Module) else exports.Function(function)
    if shapes and model is not function:
        shapes = (shapes,)
    return torch.export.export(model, inputs, dynamic_shapes=shapes)

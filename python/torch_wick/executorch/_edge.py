"""ExecuTorch's edge dialect, turned back into the ATen ops that a .pt2 archive holds."""

import dataclasses
import functools
from typing import Any

import torch
from executorch.exir.dialects.edge._ops import EdgeOpOverload
from torch import fx
from torch._export.verifier import TrainingIRVerifier
from torch._ops import OpOverload
from torch.export import ExportedProgram
from torch.export import graph_signature as specs

from .. import _support

_aten = torch.ops.aten

_WITHOUT_DIM_ORDER = {
    "dim_order_ops::_to_dim_order_copy": _aten._to_copy.default,
    "dim_order_ops::_clone_dim_order": _aten.clone.default,
    "dim_order_ops::_empty_dim_order": _aten.empty.memory_format,
}
_FORMATS = {(0, 2, 3, 1): torch.channels_last, (0, 2, 3, 4, 1): torch.channels_last_3d}


def aten_op(target: Any) -> Any:
    op = target._op if isinstance(target, EdgeOpOverload) else target
    return _WITHOUT_DIM_ORDER.get(op._name, op) if isinstance(op, OpOverload) else op


@functools.cache
def _view_of(op: OpOverload) -> OpOverload:
    """The view of which `op` gives a copy, or else `op`."""
    if torch.Tag.view_copy not in op.tags or "as_strided" in op._name:
        return op
    if op is _aten.view_copy.default:
        return _aten.reshape.default  # its operand may now have any strides
    family = getattr(_aten, op.overloadpacket.__name__.replace("_copy", ""), None)
    view = getattr(family, op._overloadname, op)
    shows_strides = any(word in view._name for word in ("view", "_reshape_alias"))
    return view if _support.has_op(view) and not shows_strides else op


def _must_be_a_copy(node: fx.Node) -> bool:
    """An output could be a view of state that then changes, and some ops see past a view."""
    for user in node.users:
        name = _support.name_of(aten_op(user.target))
        if user.op == "output" or "as_strided" in name or "view_as" in name or ".dtype" in name:
            return True
        if name.endswith(".getitem") and _must_be_a_copy(user):
            return True
    return False


def _translate(node: fx.Node) -> None:
    node.target = aten_op(node.target)
    if not isinstance(node.target, OpOverload):
        return
    if node.target in _WITHOUT_DIM_ORDER.values():
        kwargs: dict[str, Any] = dict(node.kwargs)
        kwargs.pop("non_blocking", None)
        if order := kwargs.pop("dim_order", None):
            kwargs["memory_format"] = _FORMATS.get(tuple(order), torch.contiguous_format)
        node.kwargs = kwargs
    if not _must_be_a_copy(node):
        node.target = _view_of(node.target)


def _described(spec: Any, node: Any) -> Any:
    """ExecuTorch calls all that crosses a partition's edge a tensor."""
    if not isinstance(node, fx.Node):
        return spec
    return dataclasses.replace(spec, arg=_support.argument_for(node))


def to_aten(edge: ExportedProgram) -> ExportedProgram:
    """A program of its own, which shares only the weights."""
    graph = fx.Graph()
    copies: dict[fx.Node, fx.Node] = {}
    for node in edge.graph.nodes:
        copies[node] = graph.node_copy(node, copies.__getitem__)
        copies[node].meta = {"val": node.meta["val"]} if "val" in node.meta else {}
    for node in graph.nodes:
        if node.op == "call_function":
            _translate(node)

    inputs = graph.find_nodes(op="placeholder")
    outputs: Any = graph.output_node().args[0]
    signature = specs.ExportGraphSignature(
        list(map(_described, edge.graph_signature.input_specs, inputs)),
        list(map(_described, edge.graph_signature.output_specs, outputs)),
    )
    # ExecuTorch checks the bounds of the sizes.
    program = ExportedProgram(
        torch.nn.Module(),
        graph,
        signature,
        state_dict=dict(edge.state_dict),
        range_constraints={},
        module_call_graph=[],
        constants=dict(edge.constants),
        verifiers=[TrainingIRVerifier],
    )
    program._guards_code = []
    return program

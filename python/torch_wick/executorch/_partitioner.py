"""Chooses the parts of a graph that wick runs, by asking the op table."""

import collections
import operator
from collections.abc import Iterator
from typing import Any

import torch
from executorch.exir.backend.partitioner import DelegationSpec, Partitioner, PartitionResult
from executorch.exir.backend.utils import tag_constant_data
from executorch.exir.dialects.edge._ops import _edge_dialect_info
from executorch.exir.graph_module import get_control_flow_submodules
from torch import fx
from torch._ops import HigherOrderOperator, OpOverload
from torch.export import ExportedProgram
from torch.fx.passes.infra.partitioner import CapabilityBasedPartitioner
from torch.fx.passes.operator_support import create_op_support

from .. import _support
from .._nodes import tensors_in
from ._edge import aten_op
from ._payload import WickBackend

_TAG = "delegation_tag"


def _graphs(module: fx.GraphModule) -> Iterator[fx.GraphModule]:
    """Those in which ExecuTorch looks for partitions."""
    yield module
    for _, branch, _ in get_control_flow_submodules(module):
        yield from _graphs(branch)


def _objection(node: fx.Node) -> str | None:
    """Why wick cannot take a call, if it cannot."""
    if node.target is operator.getitem:
        return _objection(node.all_input_nodes[0])
    op = aten_op(node.target)
    if isinstance(op, HigherOrderOperator):
        is_delegate = op.__name__ == "executorch_call_delegate"
        return "another backend has taken it" if is_delegate else "ExecuTorch runs control flow"
    if not _support.has_op(op):
        return "wick has no such op"
    for x in tensors_in([n.meta.get("val") for n in (node, *node.all_input_nodes)]):
        if lack := _support.lack_for(x):
            return f"wick has no {lack}"
    return None


def _may_stay_whole(op: Any) -> bool:
    """PyTorch takes apart all that might alias or change an argument. And the edge dialect holds
    some ops to few dtypes, which their parts may not be held to."""
    return (
        isinstance(op, OpOverload)
        and not op._schema.is_mutable
        and torch.Tag.maybe_aliasing_or_mutating not in op.tags
        and not any(result.alias_info for result in op._schema.returns)
        and op._name not in _edge_dialect_info
    )


def _groups(module: fx.GraphModule, taken: list[fx.Node]) -> list[list[fx.Node]]:
    """As few as can be, with no way out of one and back into it."""
    if len(taken) == sum(node.op == "call_function" for node in module.graph.nodes):
        return [taken]  # the search below takes quadratic time
    members = set(taken)
    support = create_op_support(lambda _, node: node in members)
    search = CapabilityBasedPartitioner(module, support, allows_single_node_partition=True)
    return [list(partition.nodes) for partition in search.propose_partitions()]


def _makes_tensors(nodes: list[fx.Node]) -> bool:
    return any(True for _ in tensors_in([node.meta.get("val") for node in nodes]))


def _check_updates(program: ExportedProgram) -> None:
    """ExecuTorch would lose such an update without a word."""
    signature = program.graph_signature
    for value, target in signature.buffers_to_mutate.items():
        source = signature.inputs_to_buffers.get(value, target)
        if source != target and source in signature.buffers_to_mutate.values():
            raise NotImplementedError(
                f"ExecuTorch cannot copy the buffer {source}, which changes, straight into "
                f"{target}. Compute the value instead, as in {target}.copy_({source} * 1)."
            )


def _sole_partition(buffer: fx.Node, update: fx.Node) -> str | None:
    """The tag of the partition that reads a buffer and makes its new value, if nothing else
    needs either."""
    outputs: Any = buffer.graph.output_node().args[0]
    readers = [node for node in update.users if node.op != "output"]
    tags = {node.meta.get(_TAG) for node in (*buffer.users, update, *readers)}
    return tags.pop() if len(tags) == 1 and buffer.users and outputs.count(update) == 1 else None


class WickPartitioner(Partitioner):  # type: ignore[misc]
    """Gives wick every op that it has, with the weights that those use.

    With `take_mutable_buffers`, state such as a KV cache stays on wick's device, and each method
    has its own. Turn it off where methods share their buffers.
    """

    def __init__(self, *, take_mutable_buffers: bool = True) -> None:
        super().__init__()
        self._takes_mutable_buffers = take_mutable_buffers
        self._declined: collections.Counter[tuple[str, str]] = collections.Counter()
        self._left_buffers: set[str] = set()

    def report(self) -> str:
        """A line for each op and each mutable buffer that has been left to ExecuTorch."""
        ops = [
            f"{op} ({count} call{'s' * (count > 1)}): {reason}"
            for (op, reason), count in sorted(self._declined.items())
        ]
        buffers = [
            f"{name} (a buffer): ExecuTorch gives it its first value only with "
            "InitializedMutableBufferPass"
            for name in sorted(self._left_buffers)
        ]
        return "\n".join(ops + buffers)

    def ops_to_not_decompose(self, ep: ExportedProgram) -> tuple[list[OpOverload], None]:
        """ExecuTorch cannot run an op that stays whole, so wick must take all of its calls."""
        graphs = {module.graph for module in _graphs(ep.graph_module)}
        calls = list(_support.calls(ep.graph_module))
        declined = {node.target for node in calls if node.graph not in graphs or _objection(node)}
        ops: Any = dict.fromkeys(node.target for node in calls if node.target not in declined)
        return list(filter(_may_stay_whole, ops)), None

    def _take(self, node: fx.Node) -> bool:
        reason = _objection(node)
        if reason and node.target is not operator.getitem:
            name = _support.name_of(aten_op(node.target)).removeprefix("torch.ops.")
            self._declined[name, reason] += 1
        return not reason

    def partition(self, exported_program: ExportedProgram) -> PartitionResult:
        _check_updates(exported_program)
        tags: dict[str, DelegationSpec] = {}
        for module in _graphs(exported_program.graph_module):
            taken = [n for n in module.graph.nodes if n.op == "call_function" and self._take(n)]
            for group in filter(_makes_tensors, _groups(module, taken)):
                tag = f"wick{len(tags)}"
                tags[tag] = DelegationSpec(WickBackend.__name__, [])
                for node in group:
                    node.meta[_TAG] = tag
        self._take_stored(exported_program)
        return PartitionResult(exported_program, tags)

    def _take_stored(self, program: ExportedProgram) -> None:
        tag_constant_data(program)
        signature = program.graph_signature
        nodes = {node.name: node for node in program.graph.nodes}
        updates = {name: nodes[value] for value, name in signature.buffers_to_mutate.items()}
        for placeholder, name in signature.inputs_to_buffers.items():
            node = nodes[placeholder]
            if not self._takes_mutable_buffers:
                node.meta.pop(_TAG, None)  # another method may write what this one only reads
            if name not in updates:
                continue
            tag = _sole_partition(node, updates[name])
            if tag and self._takes_mutable_buffers:
                node.meta[_TAG] = tag
            else:
                self._left_buffers.add(name)

"""Decides which nodes of a compiled graph go into programs. PyTorch runs the others as usual."""

import itertools
import operator
from collections.abc import Iterator

import torch
from torch import fx

from . import _support
from ._nodes import (
    attribute_of,
    gives,
    graphs_in,
    has_tag,
    is_random,
    results_of,
    writes,
)
from ._queries import ask

# What these hand each other has other shapes on PyTorch's CPU than on any other device.
_TRAINED_BAGS = (
    torch.ops.aten._embedding_bag.default,
    torch.ops.aten._embedding_bag_backward.default,
    torch.ops.aten._embedding_bag_per_sample_weights_backward.default,
)


def _is_known(node: fx.Node) -> bool:
    return node.op == "call_function" and _support.has_op(node.target)


class Placement:
    """`home` is where the graph's tensors are: a wick device, or the CPU if none is on one."""

    def __init__(self, module: fx.GraphModule) -> None:
        self._module = module
        devices = (x.device for x in results_of(*module.graph.nodes))
        self.home = next((d for d in devices if d.type == "wick"), torch.device("cpu"))
        self.device_index = -1 if self.home.index is None else self.home.index
        self._has_dtype: dict[torch.dtype, bool] = {}

        # A node that leaves can take its neighbours along.
        self.inside = {node for node in module.graph.nodes if self._can_run(node)}
        while leaving := self._misfits() or self._parted_from_their_numbers():
            self.inside -= leaving

    def stretches(self) -> Iterator[tuple[bool, list[fx.Node]]]:
        """The calls and the output in running order, grouped by whether they are inside."""
        order = dict.fromkeys(self._early())
        for node in self._module.graph.nodes:
            if node.op not in ("placeholder", "get_attr"):
                order[node] = None
                # Only the parts of a tuple can leave a program.
                order.update((n, None) for n in node.users if n.target is operator.getitem)
        for is_inside, nodes in itertools.groupby(order, self.inside.__contains__):
            yield is_inside, list(nodes)

    def _misfits(self) -> set[fx.Node]:
        return {node for node in self.inside if not self._suits_neighbours(node)}

    def _parted_from_their_numbers(self) -> set[fx.Node]:
        """An archive can take no number but an integer, and in torch 2.11 give no bool."""
        return {
            node
            for members in (set(nodes) for is_inside, nodes in self.stretches() if is_inside)
            for node in members
            if (gives(node, torch.SymBool) and not members.issuperset(node.users))
            or any(
                source not in members and gives(source, torch.SymFloat | torch.SymBool)
                for source in node.all_input_nodes
            )
        }

    def _is_away(self, *nodes: fx.Node) -> bool:
        return any(x.device != self.home for x in results_of(*nodes))

    def _can_hold(self, x: torch.Tensor) -> bool:
        if x.dtype not in self._has_dtype:
            self._has_dtype[x.dtype] = ask.has_dtype(self.device_index, x.dtype)
        is_reachable = x.device == self.home or x.device.type == "cpu"
        return is_reachable and x.layout == torch.strided and self._has_dtype[x.dtype]

    def _can_run(self, node: fx.Node) -> bool:
        if node.op == "get_attr":
            held = attribute_of(self._module, node)
            if isinstance(held, fx.GraphModule):
                return self._can_run_whole(held)
            return isinstance(held, torch.Tensor) and self._can_hold(held)
        if self.home.type == "cpu" and node.target in _TRAINED_BAGS:
            return False
        operands = results_of(node, *node.all_input_nodes)
        return _is_known(node) and all(map(self._can_hold, operands))

    def _can_run_whole(self, branch: fx.GraphModule) -> bool:
        """Only the outermost graph of an archive can hold constants."""
        return not _support.lacking(branch) and all(
            node.op != "get_attr" and x.device == self.home and self._can_hold(x)
            for graph in graphs_in(branch)
            for node in graph.nodes
            for x in results_of(node)
        )

    def _suits_neighbours(self, node: fx.Node) -> bool:
        sources = node.all_input_nodes
        if node.op == "get_attr" or self._is_away(node):
            # A program may make a CPU tensor from constants, if nothing else sees where it is.
            is_made_here = all(
                n in self.inside and self._is_away(n) for n in sources if results_of(n)
            )
            if not is_made_here or is_random(node) or not self.inside.issuperset(node.users):
                return False
        if any(user.target is operator.getitem and user not in self.inside for user in node.users):
            return False
        return all(self._can_take(node, source) for source in sources if source not in self.inside)

    @staticmethod
    def _is_scalar_operand(node: fx.Node, source: fx.Node) -> bool:
        return has_tag(node, torch.Tag.pointwise) and results_of(source)[0].dim() == 0

    def _can_take(self, node: fx.Node, source: fx.Node) -> bool:
        if node.target is operator.getitem or (source.op == "get_attr" and not results_of(source)):
            return False
        return not self._is_away(source) or self._is_scalar_operand(node, source)

    def _early(self) -> list[fx.Node]:
        """PyTorch's nodes that may run before all others, so that they cut no program in two."""
        nodes = self._module.graph.nodes
        if any(writes(node) and self._is_away(node, *node.all_input_nodes) for node in nodes):
            return []
        found: dict[fx.Node, None] = {}
        for node in nodes:
            sources = node.all_input_nodes
            is_ready = all(n in found or n.op in ("placeholder", "get_attr") for n in sources)
            is_apart = all(x.device != self.home for x in results_of(node, *sources))
            may_move = is_ready and is_apart and _is_known(node) and not is_random(node)
            if node not in self.inside and may_move:
                found[node] = None
        return list(found)

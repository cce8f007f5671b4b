"""Turns a graph of ATen ops into calls of programs, through the archive that an export gives."""

import io
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx
from torch._export.verifier import TrainingIRVerifier
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.export import ExportedProgram
from torch.export import graph_signature as specs

from . import _support
from ._nodes import attribute_of, gives
from ._placement import Placement
from ._program import Handle

_VARIABLES = (torch.Tensor, torch.SymInt, torch.SymFloat, torch.SymBool)


def _is_variable(node: fx.Node) -> bool:
    """Otherwise the trace has fixed its value."""
    return gives(node, _VARIABLES)


def _is_tensor(node: fx.Node) -> bool:
    return gives(node, torch.Tensor)


class _Stretch:
    """Consecutive nodes of a graph, as a graph of their own. It takes tensors, then numbers."""

    def __init__(self, module: fx.GraphModule, nodes: list[fx.Node]) -> None:
        members = set(nodes)
        used = dict.fromkeys(n for node in nodes for n in node.all_input_nodes if n not in members)
        held = {n: attribute_of(module, n) for n in used if n.op == "get_attr"}
        given = [n for n in used if n not in held and _is_variable(n)]
        self.tensors = [n for n in given if _is_tensor(n)]
        self.numbers = [n for n in given if not _is_tensor(n)]
        self.results = [n for n in nodes if _is_variable(n) and not members.issuperset(n.users)]
        # An archive must have a result, even if all that its graph does is to write.
        self.results = self.results or [n for n in nodes if _is_tensor(n)][-1:]
        constants = [n for n in held if isinstance(held[n], torch.Tensor)]
        self._constants = {n.name: held[n] for n in constants}

        graph = fx.Graph()
        copies: dict[fx.Node, Any] = {n: n.meta.get("val") for n in used}
        for node in constants + self.tensors + self.numbers:
            copies[node] = graph.placeholder(node.name)
            copies[node].meta["val"] = node.meta["val"]
        for node in [n for n in held if n not in constants] + nodes:
            copies[node] = graph.node_copy(node, copies.__getitem__)
            copies[node].meta = {"val": node.meta.get("val")} if node not in held else {}
        graph.output(tuple(copies[node] for node in self.results))
        self._root, self._graph = module, graph

    def _signature(self) -> specs.ExportGraphSignature:
        names: list[str | None] = [*self._constants]
        inputs = [
            specs.InputSpec(
                specs.InputKind.CONSTANT_TENSOR if name else specs.InputKind.USER_INPUT,
                _support.argument_for(node),
                name,
            )
            for node, name in itertools.zip_longest(self._graph.find_nodes(op="placeholder"), names)
        ]
        results: Any = self._graph.output_node().args[0]
        kind = specs.OutputKind.USER_OUTPUT
        return specs.ExportGraphSignature(
            inputs, [specs.OutputSpec(kind, _support.argument_for(node), None) for node in results]
        )

    def exported(self) -> ExportedProgram:
        program = ExportedProgram(
            self._root,
            self._graph,
            self._signature(),
            state_dict={},
            range_constraints={},
            module_call_graph=[],
            constants={name: x.cpu() for name, x in self._constants.items()},
            verifiers=[TrainingIRVerifier],
        )
        program._guards_code = []  # Dynamo checks them
        return program


def _load(program: ExportedProgram, device_index: int) -> Handle:
    file = io.BytesIO()
    torch.export.save(program, file)
    # The copy is aligned, as the stored constants must be.
    return Handle(torch.frombuffer(file.getbuffer(), dtype=torch.uint8).clone(), device_index)


def _caller(stretch: _Stretch, placement: Placement) -> Callable[..., Sequence[Any]]:
    with unset_fake_temporarily():
        handle = _load(stretch.exported(), placement.device_index)
    to_host = placement.home.type == "cpu"

    def run_program(tensors: Sequence[torch.Tensor], numbers: Sequence[float]) -> Sequence[Any]:
        return handle.run(tensors, numbers, to_host)

    return run_program


def lower(module: fx.GraphModule) -> Callable[..., Any]:
    """A function with the inputs and outputs of `module`, whose nodes have fake values."""
    module.graph.eliminate_dead_code()
    placement = Placement(module)
    graph = fx.Graph()
    copies: dict[fx.Node, Any] = {}
    for node in module.graph.find_nodes(op="placeholder"):
        copies[node] = graph.placeholder(node.name)

    def copy_of(node: fx.Node) -> Any:
        if node.op == "get_attr":
            return graph.node_copy(node)
        return copies[node] if node in copies else node.meta.get("val")

    for is_inside, nodes in placement.stretches():
        if is_inside:
            stretch = _Stretch(module, nodes)
            given = tuple(tuple(map(copy_of, n)) for n in (stretch.tensors, stretch.numbers))
            results = graph.call_function(_caller(stretch, placement), given)
            for index, node in enumerate(stretch.results):
                copies[node] = graph.call_function(operator.getitem, (results, index))
            continue
        for node in nodes:
            if placement.home.type == "cpu":
                _support.announce_if_lacking(node.target)
            copies[node] = graph.node_copy(node, copy_of)
            copies[node].meta = {}
    return fx.GraphModule(module, graph).forward

"""Which of a graph's ops a program can run, and how to express the others through them."""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import fx
from torch._ops import HigherOrderOperator, OpOverload
from torch.export import graph_signature as specs

from ._nodes import gives, graphs_in
from ._queries import ask

Decompositions = dict[Any, Callable[..., Any]]

_ARGUMENTS: dict[Any, Any] = {
    torch.Tensor: specs.TensorArgument,
    torch.SymBool | bool: specs.SymBoolArgument,
    torch.SymInt | int: specs.SymIntArgument,
    torch.SymFloat | float: specs.SymFloatArgument,
}


def name_of(target: Any) -> str:
    """As an archive spells it."""
    if isinstance(target, OpOverload):
        return f"torch.ops.{target}"
    if isinstance(target, HigherOrderOperator):
        return f"torch.ops.{target.namespace}.{target.__name__}"
    return f"{getattr(target, '__module__', '')}.{getattr(target, '__name__', target)}"


@functools.cache
def has_op(target: Any) -> bool:
    return target is operator.getitem or bool(ask.has_op(name_of(target)))


def lack_for(x: torch.Tensor) -> str | None:
    """What a program would need in order to hold `x`, and does not have."""
    if not ask.knows_dtype(x.dtype):
        return str(x.dtype)
    if x.layout != torch.strided:
        return str(x.layout)
    max_rank = ask.max_rank()
    return f"tensors of more than {max_rank} dimensions" if x.dim() > max_rank else None


def argument_for(node: fx.Node) -> Any:
    """As a signature names it."""
    kind = next(kind for kind in _ARGUMENTS if gives(node, kind))
    return _ARGUMENTS[kind](node.name)


def announce_if_lacking(target: Any) -> None:
    """As WICK_FALLBACK asks, for an op that the device will never see."""
    if isinstance(target, OpOverload) and target.namespace == "aten" and not has_op(target):
        ask.announce_fallback(target._name)


def calls(module: fx.GraphModule) -> Iterator[fx.Node]:
    """Those of its subgraphs too."""
    for graph in graphs_in(module):
        yield from (node for node in graph.nodes if node.op == "call_function")


def _is_lacking(node: fx.Node) -> bool:
    """What autocast wraps has none of the casts that it would make."""
    is_autocast = name_of(node.target).endswith(".wrap_with_autocast") and node.args[2]
    return bool(is_autocast) or not has_op(node.target)


def lacking(module: fx.GraphModule) -> list[str]:
    return sorted({name_of(node.target) for node in calls(module) if _is_lacking(node)})


@functools.cache
def decompositions() -> Decompositions:
    """PyTorch's ways to Core ATen, for the ops that wick lacks alone."""
    table = torch.export.default_decompositions().materialize()
    return {op: way for op, way in table.items() if not has_op(op)}

"""What a traced graph's nodes hold and do."""

import operator
from collections.abc import Iterator
from typing import Any

import torch
from torch import fx


def tensors_in(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, tuple | list):
        for item in value:
            yield from tensors_in(item)


def results_of(*nodes: fx.Node) -> list[torch.Tensor]:
    return list(tensors_in([node.meta.get("val") for node in nodes]))


def gives(node: fx.Node, kind: Any) -> bool:
    return isinstance(node.meta.get("val"), kind)


def attribute_of(module: fx.GraphModule, node: fx.Node) -> Any:
    """What a get_attr node reads."""
    return operator.attrgetter(str(node.target))(module)


def has_tag(node: fx.Node, tag: torch.Tag) -> bool:
    return tag in getattr(node.target, "tags", ())


def is_random(node: fx.Node) -> bool:
    return has_tag(node, torch.Tag.nondeterministic_seeded)


def writes(node: fx.Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable


def graphs_in(module: fx.GraphModule) -> Iterator[fx.Graph]:
    """Its own, and its subgraphs."""
    return (part.graph for part in module.modules() if isinstance(part, fx.GraphModule))

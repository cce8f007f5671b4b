"""The containers around a model's inputs and outputs, as an archive describes them.

PyTorch's own reader of these descriptions imports the modules that they name, and fails on a class
that this process has not registered. This one does neither.
"""

import collections
import json
from collections.abc import Iterator, Mapping
from typing import Any

import torch.utils._pytree as pytree

from ._program import printable

_SEQUENCES = ("builtins.tuple", "builtins.list", "collections.namedtuple", "collections.deque")
_named_tuple_of: Any = collections.namedtuple


def _registered(name: object) -> Any:
    return pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE.get(name) if isinstance(name, str) else None


def _decoded(context: Any) -> Any:
    try:
        return json.loads(context)
    except (TypeError, ValueError):
        return context


class Structure:
    """A leaf, or a container of structures."""

    def __init__(self, stored: dict[str, Any], named_tuples: dict[str, Any]) -> None:
        self.kind: str | None = stored["type"]
        self.children = [Structure(child, named_tuples) for child in stored["children_spec"]]
        self.leaf_count: int = (
            sum(c.leaf_count for c in self.children) if self.kind is not None else 1
        )
        self._stored_context = stored["context"]
        self._context = _decoded(self._stored_context)
        self.keys = self._find_keys()
        self._named_tuple: Any = None
        if self.kind == "collections.namedtuple":
            self._named_tuple = _registered(self._context)
            if self._named_tuple is None and self._context in named_tuples:
                fields = named_tuples[self._context]["field_names"]
                self._named_tuple = _named_tuple_of("Outputs", fields, rename=True)

    def _find_keys(self) -> list[Any] | None:
        keys = self._context
        if isinstance(keys, dict):
            keys = keys.get("dict_context")  # a defaultdict's
        elif isinstance(keys, list) and len(keys) == 2 and all(isinstance(k, list) for k in keys):
            is_dict = self.kind in ("builtins.dict", "collections.OrderedDict")
            keys = keys if is_dict else keys[0]  # a dataclass's fields, before those that are None
        if not isinstance(keys, list) or len(keys) != len(self.children):
            return None
        if any(isinstance(key, dict) for key in keys):  # members of an enum
            return None
        return [tuple(key) if isinstance(key, list) else key for key in keys]

    def leaves(self, value: Any, place: str) -> Iterator[tuple[str, Any]]:
        """Those of a value that must have this structure, each with its place."""
        if self.kind is None:
            yield place, value
            return
        items = self._items(value, place)
        if len(items) != len(self.children):
            raise TypeError(f"{place} must hold {len(self.children)} items, got {len(items)}")
        keys = self.keys or range(len(items))
        for child, key, item in zip(self.children, keys, items, strict=True):
            yield from child.leaves(item, f"{place}[{key!r}]")

    def _items(self, value: Any, place: str) -> list[Any]:
        if self.keys is not None and isinstance(value, Mapping):
            if set(value) != set(self.keys):
                raise TypeError(f"{place} must have the keys {self.keys}, got {list(value)}")
            return [value[key] for key in self.keys]
        if self.kind in _SEQUENCES and isinstance(value, tuple | list | collections.deque):
            return list(value)
        if type(value) is _registered(self.kind):
            return list(pytree.SUPPORTED_NODES[type(value)].flatten_fn(value)[0])
        if type(value).__name__ == str(self.kind).rpartition(".")[2] and self.keys is not None:
            return [getattr(value, key) for key in self.keys]
        raise TypeError(
            f"{place} must be a {printable(self.kind or '')}, got {type(value).__name__}"
        )

    def build(self, leaves: Iterator[Any]) -> Any:
        """A container of an unknown class becomes a dict if its items have names, else a tuple."""
        if self.kind is None:
            return next(leaves)
        items = [child.build(leaves) for child in self.children]
        if self._named_tuple is not None:
            return self._named_tuple(*items)
        kind: Any = _registered(self.kind)
        if kind in (dict, collections.OrderedDict) and self.keys is not None:
            return kind(zip(self.keys, items, strict=True))
        if kind is not None and not self._names_modules(kind):
            return pytree.SUPPORTED_NODES[kind].unflatten_fn(items, self._context_for(kind))
        return tuple(items) if self.keys is None else dict(zip(self.keys, items, strict=True))

    @staticmethod
    def _names_modules(kind: Any) -> bool:
        return kind in (collections.namedtuple, collections.defaultdict, dict)

    def _context_for(self, kind: Any) -> Any:
        decode = pytree.SUPPORTED_SERIALIZED_TYPES[kind].from_dumpable_context
        return self._context if decode is None else decode(self._stored_context)

"""Operands and masks for the tests of attention."""

import torch
from torch.utils._pytree import tree_map_only

INF = float("inf")


def to_wick(values):
    return tree_map_only(torch.Tensor, lambda x: x.to("wick"), values)


def operands(dtype, heads, key_heads, queries, keys, depth, value_depth=None, batch=2):
    """Heads lie inside positions in the queries and values, and outside in the keys."""
    q = torch.randn(batch, queries, heads, depth).transpose(1, 2)
    k = torch.randn(batch, key_heads, keys, depth)
    v = torch.randn(batch, keys, key_heads, value_depth or depth).transpose(1, 2)
    return q.to(dtype), k.to(dtype), v.to(dtype)


def masks_for(q, k):
    """Each broadcasts in its own way. In the first, some rows see nothing and some start late."""
    (batch, heads, queries, _), keys = q.shape, k.shape[2]
    visible = torch.rand(batch, 1, queries, keys) < 0.7
    visible[0, :, :, : keys * 2 // 3] = False
    visible[-1, :, ::2] = False
    yield visible
    yield torch.randn(heads, queries, keys).to(q.dtype).masked_fill(~visible[0], -INF)
    yield torch.arange(keys) < torch.randint(keys + 1, (batch, 1, 1, 1))
    yield torch.randn(keys, queries).T

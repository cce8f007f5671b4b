"""Rows that only take, or only give, sparse tensors."""

ELSEWHERE = dict.fromkeys(
    "coalesce to_dense to_sparse sparse_mask sparse_sum sparse_broadcast_to".split(),
    "test_sparse.py",
)

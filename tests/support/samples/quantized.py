"""Rows of wick's own, which ATen does not have."""

ELSEWHERE = dict.fromkeys(["quantized_linear", "quantized_embedding"], "test_quantized.py")

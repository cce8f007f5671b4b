"""Attention."""

from ..layouts import T
from .common import mask


def attention(q, k, v=None, **options):
    small = dict(low=-1, high=1)
    return dict(query=T(q, **small), key=T(k, **small), value=T(v or k, **small), **options)


SAMPLES = {
    "scaled_dot_product_attention": [
        attention((2, 3, 5, 8), (2, 3, 7, 8)),
        attention((2, 3, 5, 8), (2, 3, 7, 8), is_causal=True, scale=0.5),
        attention((2, 4, 5, 8), (2, 2, 7, 8), attn_mask=mask(2, 1, 5, 7), enable_gqa=True),
        attention((2, 4, 1, 8), (2, 2, 7, 8), attn_mask=T((1, 7)), enable_gqa=True),
        attention((2, 4, 3, 8), (2, 2, 7, 8), (2, 1, 7, 8), enable_gqa=True),
        attention((2, 2, 3, 5, 6), (1, 3, 2, 6), (1, 3, 2, 3), attn_mask=mask(2, 1, 1, 5, 2)),
        attention((5, 8), (7, 8)),
        attention((2, 3, 0, 8), (2, 3, 7, 8)),
        attention((2, 3, 5, 8), (2, 3, 0, 8)),
        attention((2, 4, 5, 8), (2, 2, 7, 8)),
        attention((2, 3, 5, 8), (2, 3, 7, 4)),
    ],
    "scaled_dot_product_attention_math": [
        attention((2, 3, 5, 8), (2, 3, 7, 8), is_causal=True, scale=0.5),
        attention((2, 4, 5, 8), (2, 2, 7, 8), attn_mask=T((2, 1, 5, 7)), enable_gqa=True),
        attention((2, 2, 3, 5, 6), (1, 3, 2, 6), (1, 3, 2, 3), attn_mask=mask(2, 1, 1, 5, 2)),
        attention((3, 5, 8), (3, 7, 8), dropout_p=0.5, dropout_mask=mask(3, 5, 7)),
        attention((2, 3, 5, 8), (2, 3, 0, 8)),
        attention((5, 8), (7, 8), attn_mask=T((5, 7)), is_causal=True),
    ],
}
STRIDES_ARE_OPEN = list(SAMPLES)
ELSEWHERE = dict.fromkeys(
    [
        "scaled_dot_product_attention_with_weights",
        "native_multi_head_attention",
        "transformer_encoder_layer",
    ],
    "test_attention.py",
)

"""Weights as int8 or int4, laid out as docs/quantization.md says, and the ops that read them."""

import torch
import torch.nn.functional as F
from torch import Tensor

LAYOUT_VERSION = 1
GROUP = 32
_TOP_CODE = 15
_CHUNK_ELEMENTS = 1 << 19  # so that the search stays in the cache

# Where the search starts, as shares of the range of a group. Less than all clips its outliers.
_SPANS = (1.04, 1.0, 0.96, 0.92, 0.88, 0.84)


def _encode_int8(rows: Tensor) -> tuple[Tensor, Tensor]:
    scales = rows.abs().amax(1) / 127
    return (rows / scales[:, None]).nan_to_num().round().clamp(-127, 127).to(torch.int8), scales


def _nearest_codes(groups: Tensor, scale: Tensor, offset: Tensor) -> Tensor:
    return (groups - offset).div_(scale).nan_to_num_().round_().clamp_(0, _TOP_CODE)


def _search_grid(groups: Tensor) -> tuple[Tensor, Tensor]:
    """Each start gives codes, and least squares the line through those. The closest line wins."""
    mean = groups.mean(-1, keepdim=True)
    groups = groups - mean
    low, high = groups.aminmax(dim=-1, keepdim=True)
    best = torch.zeros(3, *mean.shape)
    for span in _SPANS:
        step = (high - low) * span / _TOP_CODE
        codes = _nearest_codes(groups, step, (low + high - step * _TOP_CODE) / 2)
        middle = codes.mean(-1, keepdim=True)
        codes -= middle
        covariance = (codes * groups).sum(-1, keepdim=True)
        scale = covariance / codes.square_().sum(-1, keepdim=True)
        explained = scale * covariance
        best = torch.where(explained > best[0], torch.stack([explained, scale, middle]), best)
    _, scale, middle = best
    scale = scale.bfloat16()
    return scale, (mean - scale * middle).bfloat16()


def _encode_int4(rows: Tensor) -> tuple[Tensor, Tensor]:
    groups = rows.reshape(len(rows), -1, GROUP)
    scale, offset = _search_grid(groups)
    codes = _nearest_codes(groups, scale, offset).to(torch.uint8).flatten(1)
    return codes[:, 0::2] | codes[:, 1::2] << 4, torch.cat([scale, offset], -1)


def encode(weight: Tensor, scheme: str) -> tuple[Tensor, Tensor]:
    """The values and the scales for a matrix of [outputs, inputs]."""
    encoder = {"int8": _encode_int8, "int4": _encode_int4}[scheme]
    padding = (0, -weight.shape[1] % GROUP)
    chunks = torch.split(weight.detach(), max(_CHUNK_ELEMENTS // weight.shape[1], 1))
    parts = [encoder(F.pad(chunk.float(), padding).contiguous()) for chunk in chunks]
    return torch.cat([values for values, _ in parts]), torch.cat([scales for _, scales in parts])


def _decode(values: Tensor, scales: Tensor, columns: int, version: int) -> Tensor:
    if version != LAYOUT_VERSION:
        raise ValueError(f"expected weights in layout version {LAYOUT_VERSION}, got {version}")
    if values.dtype == torch.int8:
        return (values * scales[..., None])[..., :columns]
    codes = torch.stack([values & _TOP_CODE, values >> 4], -1).flatten(-2)
    groups = codes.reshape(*scales.shape[:-1], GROUP).float()
    return (groups * scales[..., :1] + scales[..., 1:]).flatten(-2)[..., :columns]


# The glue defines the two ops, and serves them on wick. These let a quantized program also run on
# PyTorch's own devices.


def _linear(x: Tensor, values: Tensor, scales: Tensor, bias: Tensor | None, version: int) -> Tensor:
    weight = _decode(values, scales, x.shape[-1], version)
    return F.linear(x.float(), weight, None if bias is None else bias.float()).to(x.dtype)


def _embedding(
    indices: Tensor, values: Tensor, scales: Tensor, columns: int, dtype: torch.dtype, version: int
) -> Tensor:
    picks = indices.flatten()
    rows = _decode(values.index_select(0, picks), scales.index_select(0, picks), columns, version)
    return rows.to(dtype).reshape(*indices.shape, columns).contiguous()


def register() -> None:
    torch.library.impl("wick::quantized_linear", "default", _linear)
    torch.library.impl("wick::quantized_embedding", "default", _embedding)

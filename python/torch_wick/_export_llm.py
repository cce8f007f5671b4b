"""Saves a Hugging Face decoder with its cache, its end tokens and its tokenizer."""

import contextlib
import json
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from . import _export

_VERSION = 1  # of wick_llm.json


def _tokenizer_json(tokenizer: Any) -> str:
    if isinstance(tokenizer, str | os.PathLike):
        path = Path(tokenizer)
        return (path / "tokenizer.json" if path.is_dir() else path).read_text(encoding="utf-8")
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if not hasattr(backend, "to_str"):
        raise TypeError(
            "tokenizer must be one that the tokenizers library backs, or the path of a "
            f"tokenizer.json, got {type(tokenizer).__name__}"
        )
    return str(backend.to_str())


def _end_tokens(model: Any, tokenizer: Any) -> list[int]:
    for source in (getattr(model, "generation_config", None), model.config, tokenizer):
        tokens = getattr(source, "eos_token_id", None)
        if tokens is not None:
            return [tokens] if isinstance(tokens, int) else [int(token) for token in tokens]
    return []


def _usable_length(model: Any, max_length: int) -> int:
    """A rotary embedding is a formula and goes on for ever. Other positions are rows of a table."""
    if not isinstance(max_length, int) or max_length < 2:
        raise ValueError(f"max_length must be an integer of at least 2, got {max_length!r}")
    config = model.config.get_text_config(decoder=True)
    rows: int = getattr(config, "max_position_embeddings", None) or max_length
    if max_length <= rows or getattr(config, "rope_parameters", None):
        return max_length
    warnings.warn(f"wick: the model has only {rows} positions, so that is max_length", stacklevel=3)
    return rows


@contextlib.contextmanager
def _evaluating(model: torch.nn.Module) -> Iterator[None]:
    modes = {module: module.training for module in model.modules()}
    try:
        model.eval()
        with torch.no_grad():
            yield
    finally:
        for module, mode in modes.items():
            module.training = mode


@contextlib.contextmanager
def _with_batched_experts(model: Any) -> Iterator[None]:
    """The other ways of running a mixture of experts loop over what the data says."""
    if not getattr(model, "_can_set_experts_implementation", bool)():
        yield
        return
    before = model.config._experts_implementation
    try:
        model.set_experts_implementation("batched_mm")
        yield
    finally:
        model.set_experts_implementation(before)


def export_llm(
    hf_model: Any,
    path: str | os.PathLike[str],
    max_length: int = 2048,
    quantize: _export.Quantization | None = None,
    tokenizer: Any = None,
) -> None:
    """Saves a causal language model for `wick generate`, with a cache of `max_length` tokens.

    The saved model takes `input_ids` [1, T] and their `positions` [T], and gives the last token's
    logits [1, vocabulary]. `tokenizer` is a Hugging Face tokenizer or the path of a tokenizer.json.
    """
    from ._decoder import Decoder  # transformers is optional

    _export.check_request(path, quantize)
    Decoder.check(hf_model)
    max_length = _usable_length(hf_model, max_length)
    ends = _end_tokens(hf_model, tokenizer)
    description = {"version": _VERSION, "max_length": max_length, "end_tokens": ends}
    extra_files = {"wick_llm.json": json.dumps(description)}
    if tokenizer is not None:
        extra_files["tokenizer.json"] = _tokenizer_json(tokenizer)

    with _evaluating(hf_model), _with_batched_experts(hf_model):
        decoder = Decoder(hf_model, max_length)
        count = torch.export.Dim("T", min=1, max=max_length)
        shapes = ({1: count}, {0: count})
        program = torch.export.export(decoder, decoder.sample(), dynamic_shapes=shapes)
        _export.save(program, path, quantize, extra_files)

"""A Hugging Face decoder as a module whose only state is a cache that is written by position."""

import inspect
from typing import Any

import torch
from transformers import cache_utils


class _Entries(torch.nn.Module):
    """One layer's keys and values. Only the model knows their shapes, so the first write does."""

    keys: torch.Tensor | None
    values: torch.Tensor | None

    def __init__(self, length: int) -> None:
        super().__init__()
        self.length = length
        self.register_buffer("keys", None)
        self.register_buffer("values", None)

    def _room_for(self, x: torch.Tensor) -> torch.Tensor:
        batch, heads, _, width = x.shape
        return x.new_zeros(batch, heads, self.length, width)

    def write(
        self, positions: torch.Tensor, keys: torch.Tensor, values: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        if self.keys is None or self.values is None:
            self.keys, self.values = self._room_for(keys), self._room_for(values)
        self.keys.index_copy_(2, positions, keys)
        self.values.index_copy_(2, positions, values)
        return self.keys, self.values


class _Layer(cache_utils.StaticLayer):  # type: ignore[no-untyped-call]
    """It keeps no count of its own. A sliding window is left to the model's mask."""

    def __init__(self, entries: _Entries, positions: torch.Tensor) -> None:
        super().__init__(max_cache_len=entries.length)
        self.entries, self.positions = entries, positions
        self.is_initialized = True

    def update(self, keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any) -> Any:  # type: ignore[override]
        self.keys, self.values = self.entries.write(self.positions, keys, values)
        return self.keys, self.values

    def get_seq_length(self) -> Any:
        return self.positions[0]


class _Cache(cache_utils.Cache):
    def __init__(self, entries: torch.nn.ModuleList, positions: torch.Tensor) -> None:
        super().__init__([_Layer(layer, positions) for layer in entries])  # type: ignore[arg-type]
        self.positions = positions

    def get_query_offset(self, layer_idx: int = 0) -> Any:
        """A mask adds this to 0, 1, 2..., and so sees the positions themselves."""
        return self.positions - torch.arange(self.positions.shape[0], device=self.positions.device)


class Decoder(torch.nn.Module):
    @staticmethod
    def check(model: Any) -> None:
        config = getattr(model, "config", None)
        is_decoder = hasattr(model, "generate") and not getattr(config, "is_encoder_decoder", True)
        if not is_decoder:
            raise TypeError(
                "export_llm takes a causal language model, as AutoModelForCausalLM gives, "
                f"got {type(model).__name__}. Use torch_wick.export for other models."
            )
        kinds = {type(layer) for layer in cache_utils.StaticCache(model.config, 1).layers}
        others = kinds - {cache_utils.StaticLayer, cache_utils.StaticSlidingWindowLayer}
        if others:
            raise NotImplementedError(
                f"export_llm needs a cache of keys and values alone, and {type(model).__name__} "
                f"has {', '.join(sorted(kind.__name__ for kind in others))}"
            )

    def __init__(self, model: Any, max_length: int) -> None:
        super().__init__()
        self.model = model
        self.accepted = set(inspect.signature(model.forward).parameters)
        layers = cache_utils.StaticCache(model.config, max_length).layers
        self.cache = torch.nn.ModuleList(_Entries(max_length) for _ in layers)
        self(*self.sample(1))
        for entries in self.cache.buffers():
            entries.zero_()

    def sample(self, count: int = 2) -> tuple[torch.Tensor, torch.Tensor]:
        """An export needs two tokens, since it takes a size of one for a constant."""
        positions = torch.arange(count, device=self.model.device)
        token = 1 if getattr(self.model.config, "pad_token_id", None) == 0 else 0  # padding warns
        return torch.full_like(positions[None], token), positions

    def forward(self, input_ids: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
        cache = _Cache(self.cache, positions)
        offered = {
            "cache" if "cache" in self.accepted else "past_key_values": cache,
            "use_cache": True,
            "position_ids": positions[None],
            "cache_position": positions,
            "logits_to_keep": 1,
        }
        given = {name: value for name, value in offered.items() if name in self.accepted}
        logits: torch.Tensor = self.model(input_ids, **given, return_dict=True).logits
        return logits[:, -1]

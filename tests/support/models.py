"""Tiny Hugging Face models with seeded weights."""

import torch
import transformers as hf

QUIRKS = {
    "mistral": dict(sliding_window=8),
    "lfm2": dict(layer_types=["conv", "full_attention"]),
    "falcon": dict(head_dim=None),
    "gptj": dict(rotary_dim=8),
    "codegen": dict(rotary_dim=8),
    "gpt_neo": dict(attention_types=[[["global", "local"], 1]]),
    "qwen3_moe": dict(num_experts=4, num_experts_per_tok=2, moe_intermediate_size=32),
}
KIN = """
    qwen2 qwen3 gemma gemma2 gemma3_text phi phi3 gpt_neox opt falcon bloom gptj gpt_neo olmo2
    starcoder2 stablelm cohere granite gpt_bigcode mpt smollm3 codegen mixtral qwen3_moe
""".split()


def tiny_config(kind):
    settings = dict(
        vocab_size=120,
        hidden_size=64,
        intermediate_size=96,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=16,
        initializer_range=0.15,  # large enough that a wrong cache entry moves the logits
    )
    settings = {k: v for k, v in (settings | QUIRKS.get(kind, {})).items() if v is not None}
    return hf.AutoConfig.for_model(
        kind, **settings, pad_token_id=0, bos_token_id=1, eos_token_id=None
    )


def tiny_model(kind, dtype=torch.float32, **options):
    torch.manual_seed(0)
    return hf.AutoModelForCausalLM.from_config(tiny_config(kind), dtype=dtype, **options).eval()


def build(kind, config, dtype=torch.float32):
    """With norms and biases that do something, which a fresh model's do not."""
    model = kind(config).eval()
    for name, values in model.state_dict().items():
        if values.dim() == 1 and values.is_floating_point():
            values += torch.rand_like(values) / 2 if "var" in name else torch.randn_like(values) / 8
    return model.to(dtype)


def resnet_config():
    return hf.ResNetConfig(embedding_size=8, hidden_sizes=[32, 64], depths=[2, 1], num_labels=10)


def bert_config():
    return hf.BertConfig(
        vocab_size=100,
        hidden_size=64,
        intermediate_size=96,
        num_hidden_layers=2,
        num_attention_heads=4,
        initializer_range=0.15,
    )


def whisper_config():
    sides = {
        f"{side}_{name}": value
        for side in ("encoder", "decoder")
        for name, value in dict(layers=2, attention_heads=4, ffn_dim=96).items()
    }
    return hf.WhisperConfig(
        **sides,
        vocab_size=100,
        d_model=64,
        num_mel_bins=16,
        max_source_positions=20,
        max_target_positions=32,
        init_std=0.3,  # large enough that the tokens vary, and depend on the audio
        pad_token_id=0,
        bos_token_id=1,
        eos_token_id=2,
        decoder_start_token_id=3,
        suppress_tokens=[2, 5],
        begin_suppress_tokens=[7],
    )


class Plain(torch.nn.Module):
    """Takes tensors and gives a tuple of them."""

    def __init__(self, model, **options):
        super().__init__()
        self.model, self.options = model, options

    def forward(self, *inputs):
        return self.model(*inputs, **self.options).to_tuple()


def example(name):
    """One of EXAMPLES, and inputs for it."""
    torch.manual_seed(0)
    if name == "bert":
        seen = (torch.arange(12) < torch.tensor([[12], [7], [1]])).long()
        model = Plain(build(hf.BertModel, bert_config()))
        return model, (torch.randint(1, 100, seen.shape) * seen, seen)
    if name == "whisper":
        model = Plain(build(hf.WhisperModel, whisper_config()).encoder)
        return model, (torch.randn(2, 16, 40),)
    if name == "resnet":
        model = Plain(build(hf.ResNetForImageClassification, resnet_config()))
        return model, (torch.randn(2, 3, 30, 34),)
    return Plain(tiny_model(name), use_cache=False), (torch.randint(120, (2, 7)),)


EXAMPLES = ["llama", "gpt2", "bert", "whisper", "resnet"]

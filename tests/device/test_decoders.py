"""Hugging Face's decoders generate on the device as they do on PyTorch's CPU."""

import copy
import os

import pytest
import torch
import transformers as hf
from support import name_of
from support.models import KIN, tiny_config, tiny_model

STEPS = 16
PROMPTS = torch.tensor([[0, 0, 0, 17, 5, 42], [9, 3, 77, 21, 60, 8]])  # padded on the left
REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Follow(hf.LogitsProcessor):
    """Forces given tokens, so that two runs stay comparable after a near tie."""

    def __init__(self, sequences):
        self.sequences = sequences

    def __call__(self, ids, scores):
        forced = self.sequences[:, ids.shape[1], None].to(scores.device)
        return torch.full_like(scores, -float("inf")).scatter(1, forced, 0)


def generate(model, prompts=PROMPTS, **options):
    prompts = prompts.to(model.device)
    return model.generate(
        prompts,
        attention_mask=(prompts != 0).long(),
        max_new_tokens=STEPS,
        output_logits=True,
        return_dict_in_generate=True,
        **options,
    )


def assert_same_logits(model, prompts=PROMPTS, **options):
    expected = generate(model, prompts, **options)
    follow = [Follow(expected.sequences)]
    actual = generate(copy.deepcopy(model).to("wick"), prompts, logits_processor=follow, **options)
    assert len(actual.logits) == STEPS
    # Two bfloat16 runs differ by their roundings, each about 0.4%, through two layers.
    tolerance = 1e-5 if model.dtype == torch.float32 else 0.04
    for step, (got, wanted) in enumerate(zip(actual.logits, expected.logits, strict=True)):
        assert got.device.type == "wick"
        error = (got.cpu() - wanted).norm(dim=1) / wanted.norm(dim=1)
        assert error.max() < tolerance, f"step {step}"


@pytest.mark.parametrize("cache", ["dynamic", "static"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=name_of)
@pytest.mark.parametrize("prompts", [PROMPTS, PROMPTS[1:]], ids=["padded batch", "single"])
def test_llama_matches_at_every_step(cache, dtype, prompts):
    assert_same_logits(tiny_model("llama", dtype), prompts, cache_implementation=cache)


@pytest.mark.parametrize("cache", ["dynamic", "static"])
@pytest.mark.parametrize(
    "kind", ["mistral", "gpt2", *(pytest.param(k, marks=pytest.mark.slow_to_compile) for k in KIN)]
)
def test_other_decoders_match(kind, cache):
    assert_same_logits(tiny_model(kind), cache_implementation=cache)


def test_unfused_attention_matches():
    assert_same_logits(tiny_model("llama", attn_implementation="eager"))


@pytest.mark.slow_to_compile
@pytest.mark.parametrize(
    "options",
    [
        dict(num_beams=3),
        dict(repetition_penalty=1.3, no_repeat_ngram_size=2, bad_words_ids=[[5, 6], [7]]),
        dict(eos_token_id=[11, 12], min_new_tokens=4, suppress_tokens=[3], renormalize_logits=True),
    ],
    ids=["beams", "penalties", "endings"],
)
def test_search_options_give_the_same_tokens(options):
    model = tiny_model("llama")
    expected = generate(model, **options).sequences
    assert torch.equal(generate(model.to("wick"), **options).sequences.cpu(), expected)


def test_sampling_follows_the_seed_and_the_filters():
    model = tiny_model("llama").to("wick")

    def sample(seed):
        torch.manual_seed(seed)
        return generate(model, do_sample=True, top_k=5, top_p=0.9, min_p=0.01, temperature=0.8)

    first = sample(1)
    assert torch.equal(first.sequences, sample(1).sequences)
    assert not torch.equal(first.sequences, sample(2).sequences)
    leaders = torch.stack(first.logits, 1).cpu().topk(5).indices
    assert (leaders == first.sequences[:, -STEPS:, None].cpu()).any(-1).all()


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
def test_a_model_is_initialised_on_the_device(kind):
    with torch.device("wick"):
        model = tiny_model(kind)
    weight = model.get_input_embeddings().weight
    assert weight.device.type == "wick"
    assert weight[1:].cpu().std().item() == pytest.approx(0.15, rel=0.05)
    assert_same_logits(model.cpu())


def test_tied_weights_survive_saving(tmp_path):
    config = tiny_config("llama")
    config.tie_word_embeddings = True
    model = hf.LlamaForCausalLM(config).to("wick")
    model.save_pretrained(tmp_path)
    loaded = hf.AutoModelForCausalLM.from_pretrained(tmp_path)
    assert loaded.lm_head.weight is loaded.model.embed_tokens.weight
    expected = {name: value.cpu() for name, value in model.state_dict().items()}
    torch.testing.assert_close(dict(loaded.state_dict()), expected, rtol=0, atol=0)


def test_gradients_flow_through_the_fused_ops():
    def gradients(device):
        model = tiny_model("llama").to(device)
        layer = model.model.layers[1].self_attn
        hidden = torch.linspace(-1, 1, 2 * 6 * 64).view(2, 6, 64).to(device)
        heads = [p(hidden).view(2, 6, -1, 16).transpose(1, 2) for p in (layer.q_proj, layer.k_proj)]
        attend = torch.nn.functional.scaled_dot_product_attention
        attend(*heads, heads[1], is_causal=True, enable_gqa=True).square().sum().backward()
        return layer.q_proj.weight.grad.cpu(), layer.k_proj.weight.grad.cpu()

    torch.testing.assert_close(gradients("wick"), gradients("cpu"), rtol=1e-4, atol=1e-3)


@pytest.mark.slow_to_emulate
@pytest.mark.skipif("HF_HUB_OFFLINE" in os.environ, reason="the model must be downloaded")
def test_the_real_model_gives_pytorchs_greedy_tokens():
    tokenizer = hf.AutoTokenizer.from_pretrained(REAL_MODEL)
    model = hf.AutoModelForCausalLM.from_pretrained(REAL_MODEL, dtype=torch.float32)
    prompt = tokenizer("The wick of a candle", return_tensors="pt").input_ids
    expected = generate(model, prompt).sequences
    assert expected.shape[1] == prompt.shape[1] + STEPS
    assert torch.equal(generate(model.to("wick"), prompt).sequences.cpu(), expected)

"""A convolutional network, an encoder and an encoder-decoder run as they do on PyTorch's CPU."""

import copy

import pytest
import torch
import transformers as hf
from support import name_of

dtypes = pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=name_of)
pytestmark = pytest.mark.slow_to_compile


@pytest.fixture(autouse=True)
def seeded_inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def build(kind, config, dtype):
    """With norms and biases that do something, which a fresh model's do not."""
    model = kind(config).eval()
    for name, values in model.state_dict().items():
        if values.dim() == 1 and values.is_floating_point():
            values += torch.rand_like(values) / 2 if "var" in name else torch.randn_like(values) / 8
    return model.to(dtype)


def run(model, function, inputs, device, dtype):
    moved = [x.to(device, dtype if x.is_floating_point() else None) for x in inputs]
    return [x.cpu() for x in function(copy.deepcopy(model).to(device, dtype), *moved)]


def check(model, function, *inputs):
    """wick must be about as near to the float64 results as PyTorch's CPU is in the same dtype."""
    inputs = [x.to(model.dtype) if x.is_floating_point() else x for x in inputs]
    exact = run(model, function, inputs, "cpu", torch.float64)
    expected = run(model, function, inputs, "cpu", model.dtype)
    actual = run(model, function, inputs, "wick", model.dtype)
    for got, wanted, truth in zip(actual, expected, exact, strict=True):
        assert (got.shape, got.dtype, got.stride()) == (wanted.shape, wanted.dtype, wanted.stride())
        assert (got - truth).norm() <= 3 * (wanted - truth).norm()


@dtypes
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
def test_resnet(dtype, layout):
    config = hf.ResNetConfig(embedding_size=8, hidden_sizes=[32, 64], depths=[2, 1], num_labels=10)
    model = build(hf.ResNetForImageClassification, config, dtype).to(memory_format=layout)

    def classify(model, images):
        out = model(images, output_hidden_states=True)
        return out.logits, out.hidden_states[-1]

    check(model, classify, torch.randn(2, 3, 30, 34).contiguous(memory_format=layout))


@dtypes
def test_bert_with_padding(dtype):
    config = hf.BertConfig(
        vocab_size=100,
        hidden_size=64,
        intermediate_size=96,
        num_hidden_layers=2,
        num_attention_heads=4,
        initializer_range=0.15,
    )
    seen = (torch.arange(12) < torch.tensor([[12], [7], [1]])).long()
    tokens = torch.randint(1, 100, seen.shape) * seen
    check(build(hf.BertModel, config, dtype), lambda m, *x: m(*x).to_tuple()[:2], tokens, seen)


def whisper(dtype):
    sides = {
        f"{side}_{name}": value
        for side in ("encoder", "decoder")
        for name, value in dict(layers=2, attention_heads=4, ffn_dim=96).items()
    }
    config = hf.WhisperConfig(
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
    return build(hf.WhisperForConditionalGeneration, config, dtype), torch.randn(2, 16, 40)


@dtypes
def test_whisper_encodes_and_decodes(dtype):
    def transcribe(model, audio, tokens):
        out = model(audio, decoder_input_ids=tokens)
        return out.encoder_last_hidden_state, out.logits

    model, audio = whisper(dtype)
    check(model, transcribe, audio, torch.randint(100, (2, 6)))


@dtypes
def test_whisper_generates_the_same_tokens(dtype):
    def generate(model, audio):
        out = model.generate(
            audio, max_new_tokens=10, return_dict_in_generate=True, output_scores=True
        )
        return out.sequences, torch.stack(out.scores, 1)

    model, audio = whisper(dtype)
    expected, scores = run(model, generate, [audio], "cpu", dtype)
    actual, _ = run(model, generate, [audio], "wick", dtype)
    assert len(expected.unique()) > 4

    # Rounding may decide a near tie either way, and what follows is then another text.
    best = scores.topk(2).values
    is_decided = (best[..., 0] - best[..., 1] > 16 * torch.finfo(dtype).eps).cumprod(1).bool()
    assert is_decided.all() if dtype == torch.float32 else is_decided.sum() >= 4
    assert torch.equal(actual[:, 1:][is_decided], expected[:, 1:][is_decided])

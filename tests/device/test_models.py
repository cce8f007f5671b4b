"""A convolutional network, an encoder and an encoder-decoder run as they do on PyTorch's CPU."""

import copy

import pytest
import torch
import transformers as hf
from support import name_of
from support.models import bert_config, build, resnet_config, whisper_config

dtypes = pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=name_of)
pytestmark = pytest.mark.slow_to_compile


@pytest.fixture(autouse=True)
def seeded_inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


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
    model = build(hf.ResNetForImageClassification, resnet_config(), dtype).to(memory_format=layout)

    def classify(model, images):
        out = model(images, output_hidden_states=True)
        return out.logits, out.hidden_states[-1]

    check(model, classify, torch.randn(2, 3, 30, 34).contiguous(memory_format=layout))


@dtypes
def test_bert_with_padding(dtype):
    seen = (torch.arange(12) < torch.tensor([[12], [7], [1]])).long()
    tokens = torch.randint(1, 100, seen.shape) * seen
    model = build(hf.BertModel, bert_config(), dtype)
    check(model, lambda m, *x: m(*x).to_tuple()[:2], tokens, seen)


def whisper(dtype):
    return build(hf.WhisperForConditionalGeneration, whisper_config(), dtype), torch.randn(
        2, 16, 40
    )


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

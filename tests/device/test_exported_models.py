"""Exported models give PyTorch's results, through torch_wick.load and from the C program."""

import numpy
import pytest
import safetensors.torch
import torch
import torch_wick
from support import models, run
from support.exports import FORMS, example_archive, llm_archive
from support.programs import PLAIN

STATIC = [kind for kind in models.KIN if kind != "mpt"]  # which slices by its cache's length
slow = pytest.mark.slow_to_compile
examples = pytest.mark.parametrize(
    ("name", "form"),
    [
        pytest.param(name, form, marks=() if (name, form) == ("llama", "exported") else slow)
        for name in models.EXAMPLES
        for form in FORMS
    ],
)


@pytest.fixture(autouse=True)
def inference():
    with torch.no_grad():
        yield


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4, check_device=False)


@examples
def test_a_loaded_model_follows_its_inputs(name, form):
    model, inputs = models.example(name)
    program = torch_wick.load(example_archive(name, form))
    for given in (inputs, [x.roll(1, 0) for x in inputs]):
        assert_close(program(*(x.to("wick") for x in given)), model(*given))
    assert program.measure()["recordings"] == 1


@examples
def test_the_command_runs_a_model(name, form, tmp_path):
    model, inputs = models.example(name)
    files = [tmp_path / f"{index}.npy" for index in range(len(inputs))]
    for file, x in zip(files, inputs, strict=True):
        numpy.save(file, x.numpy())
    out = tmp_path / "out.safetensors"
    result = run([PLAIN / "wick", "run", example_archive(name, form), *files, "-o", out])
    assert result.returncode == 0, result.stderr
    expected = {f"output{index}": x for index, x in enumerate(model(*inputs))}
    assert_close(safetensors.torch.load_file(out), expected)


@slow
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", models.EXAMPLES)
def test_a_model_needs_no_pass(name, form, monkeypatch):
    model, inputs = models.example(name)
    monkeypatch.setenv("WICK_SKIP_PASSES", "all")
    program = torch_wick.load(example_archive(name, form))
    assert_close(program(*inputs), model(*inputs))
    assert program.measure()["recordings"] == 0


def decode(program, tokens, prompt_length):
    """The logits after the prompt, and after each later token."""
    positions = torch.arange(tokens.shape[1])
    steps = [positions[:prompt_length], *positions[prompt_length:].split(1)]
    return torch.stack([program(tokens[:, step], step) for step in steps], 1)


def some_tokens(count):
    return torch.randint(2, 120, (1, count), generator=torch.Generator().manual_seed(count))


@pytest.mark.parametrize(
    "kind",
    [
        "llama",
        pytest.param("gpt2", marks=slow),
        *(pytest.param(kind, marks=pytest.mark.sweep) for kind in ["mistral", *STATIC]),
    ],
)
def test_a_decoder_keeps_its_cache(kind):
    program, tokens = torch_wick.load(llm_archive(kind)), some_tokens(12)
    assert_close(decode(program, tokens, 5), models.tiny_model(kind)(tokens).logits[:, 4:])


@slow
def test_a_decoder_in_bfloat16_is_as_exact_as_pytorch():
    model, tokens = models.tiny_model("llama", torch.bfloat16), some_tokens(12)
    actual = decode(torch_wick.load(llm_archive("llama", torch.bfloat16)), tokens, 5)
    expected, exact = model(tokens).logits[:, 4:], model.double()(tokens).logits[:, 4:]
    assert (actual - exact).norm() <= 2 * (expected - exact).norm()


@slow
def test_a_decoder_fills_its_cache_and_no_more():
    program, tokens = torch_wick.load(llm_archive(max_length=32)), some_tokens(33)
    expected = models.tiny_model("llama")(tokens).logits
    assert_close(program(tokens[:, :32], torch.arange(32)), expected[:, 31])
    with pytest.raises(RuntimeError, match=r"input_ids.*32.*33"):
        program(tokens, torch.arange(33))
    with pytest.raises(IndexError, match="32"):
        program(tokens[:, 32:], torch.tensor([32]))

    # An earlier position starts another text there, and what came after it is not seen.
    assert_close(program(tokens[:, 3:4], torch.tensor([3])), expected[:, 3])


@slow
def test_a_decoder_records_once_for_each_length():
    program = torch_wick.load(llm_archive())
    decode(program, some_tokens(6), 5)
    before = program.measure()
    decode(program, some_tokens(12), 5)
    assert program.measure() == before
    assert before["state_bytes"] == 2 * 2 * 2 * 32 * 16 * 4  # layers, keys and values, heads

"""The tokens of `wick generate`, and of the C example."""

import os
import re

import pytest
import torch
import torch_wick
import transformers as hf
from support import run
from support.command import Bigrams, assert_succeeds, new_ids, save_llm, wick
from support.programs import PLAIN

TINY = {"vocab_size": 97, "initializer_range": 0.3, "bos_token_id": None, "eos_token_id": None}
CONFIGS = {
    "llama": hf.LlamaConfig(
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        **TINY,
    ),
    "gpt2": hf.GPT2Config(n_embd=32, n_layer=2, n_head=2, **TINY),
}


def greedy(model, prompt, count):
    output = model.generate(torch.tensor([prompt]), max_new_tokens=count, do_sample=False)
    return output[0, len(prompt) :].tolist()


def as_option(ids):
    return "--ids=" + ",".join(map(str, ids))


@pytest.fixture(scope="module", params=CONFIGS)
def tiny(request, tmp_path_factory):
    torch.manual_seed(0)
    model = hf.AutoModelForCausalLM.from_config(CONFIGS[request.param]).eval()
    path = tmp_path_factory.mktemp("tiny") / "model.pt2"
    torch_wick.export_llm(model, path, max_length=600)
    return model, path


@pytest.mark.slow_to_compile
@pytest.mark.parametrize("length", [1, 7, pytest.param(577, marks=pytest.mark.slow_to_emulate)])
def test_greedy_tokens_are_hugging_faces(tiny, length):
    """The longest prompt takes two chunks, and its reply fills the cache."""
    model, path = tiny
    prompt = torch.randint(97, (length,), generator=torch.manual_seed(length)).tolist()
    expected = greedy(model, prompt, 24)
    assert len(set(expected)) > 4, "a model that repeats itself would hide faults"
    assert new_ids(path, as_option(prompt), "-n", 24) == expected


@pytest.mark.slow_to_compile
def test_the_c_example_gives_the_same_tokens(tiny):
    model, path = tiny
    result = assert_succeeds(run([PLAIN / "example_embed", path, 5, 6, 7]))
    assert list(map(int, result.stdout.split())) == greedy(model, [5, 6, 7], 16)


@pytest.mark.sweep
@pytest.mark.skipif("HF_HUB_OFFLINE" in os.environ, reason="the model must be downloaded")
@pytest.mark.skipif("STAND_IN_COMPILER" in os.environ, reason="too large for the stand-in")
def test_a_real_model_gives_hugging_faces_text(tmp_path):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tokenizer = hf.AutoTokenizer.from_pretrained(name)
    model = hf.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    torch_wick.export_llm(model, tmp_path / "model.pt2", max_length=128, tokenizer=tokenizer)
    chat = [{"role": "user", "content": "What is the capital of France? 🕯️"}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
    expected = tokenizer.decode(
        greedy(model, tokenizer.encode(prompt), 48), skip_special_tokens=True
    )
    result = assert_succeeds(wick("generate", tmp_path / "model.pt2", "--prompt", prompt, "-n", 48))
    assert result.stdout == expected + "\n"


class Counter(torch.nn.Module):
    """Its next token is the sum of the last token and its position."""

    def forward(self, input_ids, positions):
        return (torch.arange(10_000) == input_ids[:, -1:] + positions[-1]).float()


def test_each_step_gets_the_last_token_and_nothing_follows_an_end_token(tmp_path):
    expected = [3 + n * (n + 1) // 2 for n in range(1, 101)]
    path = save_llm(Counter(), tmp_path / "m.pt2", end_tokens=[expected[-1]])
    assert new_ids(path, "--ids=9,3", "-n", 1000) == expected


LOGITS = torch.tensor([0.0, 2, -torch.inf, 1, -1, 1.5, -0.5])


@pytest.fixture(scope="module")
def dice(tmp_path_factory):
    return save_llm(Bigrams(LOGITS.repeat(7, 1)), tmp_path_factory.mktemp("dice") / "dice.pt2")


@pytest.mark.slow_to_compile
@pytest.mark.slow_to_emulate
@pytest.mark.parametrize(("temperature", "top_p"), [(1.0, 1.0), (0.5, 1.0), (2.0, 0.7), (1.0, 0.5)])
def test_samples_follow_hugging_faces_distribution(dice, temperature, top_p):
    count = 4000
    scores = hf.TemperatureLogitsWarper(temperature)(None, LOGITS[None])
    expected = hf.TopPLogitsWarper(top_p)(None, scores)[0].softmax(0)
    options = ["--temperature", temperature, "--top-p", top_p, "--seed", 1, "-n", count]
    shares = torch.tensor(new_ids(dice, "--ids=0", *options)).bincount(minlength=7) / count
    assert ((shares - expected).abs() <= 4 * (expected * (1 - expected) / count).sqrt()).all()


@pytest.mark.slow_to_compile
@pytest.mark.slow_to_emulate
@pytest.mark.parametrize(
    ("option", "drawn"),
    [
        ("--temperature=1e-300", {1}),
        ("--top-p=1e-300", {1}),
        ("--temperature=1e300", {0, 1, 3, 4, 5, 6}),
    ],
)
def test_extreme_settings_reach_their_limits(dice, option, drawn):
    assert set(new_ids(dice, "--ids=0", "--seed=1", option)) == drawn


@pytest.mark.slow_to_emulate
def test_a_seed_repeats_a_sample_on_every_driver(dice):
    options = [dice, "--ids=0", "--temperature=1", "-n", 32]
    first = assert_succeeds(wick("generate", *options))
    seed = re.search(r"seed +(\d+)", first.stderr)[1]
    assert wick("generate", *options, "--seed", seed).stdout == first.stdout
    assert wick("generate", *options).stdout != first.stdout
    assert new_ids(*options, "--seed=7") == new_ids(*options, "--seed=7", "--device=cpu")

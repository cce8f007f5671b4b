"""torch.compile(backend="wick") gives the results of eager mode, from as few programs as can be."""

import copy

import pytest
import torch
import transformers as hf
from support import LACKING_OP, lacking_op, models, run_python
from torch import nn
from torch.testing import assert_close
from torch_wick import _lowering


@pytest.fixture(autouse=True)
def programs(monkeypatch):
    """The ops of each program that is loaded."""

    def load(program, *rest):
        seen.append({str(node.target).removeprefix("aten.") for node in program.graph.nodes})
        return original(program, *rest)

    seen, original = [], _lowering._load
    monkeypatch.setattr(_lowering, "_load", load)
    torch.manual_seed(0)
    torch.compiler.reset()
    return seen


def compiled(function, **options):
    return torch.compile(function, backend="wick", fullgraph=True, **options)


def on_wick(*shape):
    return torch.randn(*shape, device="wick")


@pytest.mark.sweep
def test_the_backend_is_found_without_an_import():
    code = "import torch; print(torch.compile(torch.neg, backend='wick')(torch.ones(1)))"
    assert run_python(code).stdout == "tensor([-1.])\n"


@pytest.mark.parametrize("no_grad", [torch.no_grad, torch.inference_mode])
def test_inference_keeps_linear_and_attention_whole(programs, no_grad):
    def attend(x):
        heads = layer(x).view(2, 5, 2, 4).transpose(1, 2)
        mixed = nn.functional.scaled_dot_product_attention(heads, heads, heads, is_causal=True)
        return mixed.contiguous().view(2, -1)

    layer, x = nn.Linear(8, 8).to("wick"), on_wick(2, 5, 8)
    with no_grad():
        assert_close(compiled(attend, mode="reduce-overhead")(x), attend(x))
    (ops,) = programs
    assert {"linear.default", "scaled_dot_product_attention.default"} <= ops


def test_one_program_serves_all_sizes_and_numbers(programs):
    def function(x, count, scale):
        return (x.flatten()[:count] * scale).softmax(0), x.shape[0] * count

    fast = compiled(function, dynamic=True)
    for rows, count, scale in [(4, 3, 0.5), (7, 5, 2.5), (9, 2, 0.5)]:
        x = on_wick(rows, 6)
        assert_close(fast(x, count, scale), function(x, count, scale))
    assert len(programs) == 1


def test_writes_reach_inputs_that_overlap_and_results_that_are_views():
    def function(a, b):
        a.mul_(2)
        return b + 1, a[1:]

    fast, x = compiled(function), torch.arange(4.0, device="wick")
    fast(x[:3].clone(), x[1:].clone())
    version = x._version
    total, view = fast(x[:3], x[1:])
    assert total.tolist() == [3, 5, 4] and x._version > version
    view.neg_()
    assert x.tolist() == [0, -2, -4, 3]


def test_constants_and_scalars_on_the_cpu_cut_no_program(programs):
    def function(x, scale):
        y = x.sin() * (scale + 1)
        return y + torch.tensor([1.0, 2.0], device=x.device) + torch.arange(2).to(x.device)

    fast, x = compiled(function), on_wick(2)
    for scale in torch.randn(2):
        assert_close(fast(x, scale), function(x, scale))
    assert len(programs) == 1


def test_a_graph_may_move_tensors_between_devices():
    def function(x, y):
        moved = y.to("wick").add_(x)
        return moved, moved.cpu() * y, torch.ones(2)

    x, y = on_wick(2), torch.ones(2)
    assert_close(compiled(function)(x, y), function(x, y))
    assert y.tolist() == [1, 1]


def test_a_model_on_the_cpu_is_copied_in_and_out(programs):
    model, x = nn.Linear(3, 2), torch.randn(4, 3)
    assert_close(compiled(model)(x), model(x))
    assert len(programs) == 1


@pytest.mark.parametrize("device", ["wick", "cpu"])
def test_an_op_that_wick_lacks_follows_the_fallback_setting(programs, device, monkeypatch):
    def function(x):
        return lacking_op(x * 2) + x

    x = torch.randn(3)
    with pytest.raises(RuntimeError, match=rf"{LACKING_OP}.*WICK_FALLBACK=error"):
        compiled(function)(x.to(device))
    monkeypatch.setenv("WICK_FALLBACK", "silent")
    assert_close(compiled(function)(x.to(device)), function(x).to(device))
    assert "mul.Tensor" in programs[-2] and "add.Tensor" in programs[-1]


@torch.library.custom_op("test_compile::count", mutates_args=["x"])
def count(x: torch.Tensor) -> None:
    x.copy_(torch.arange(len(x)))


def test_a_custom_op_runs_between_programs():
    def function(x):
        y = x * 2
        count(y[1:])
        return y + 1

    assert compiled(function)(torch.ones(4, device="wick")).tolist() == [3, 1, 2, 3]


def test_transforms_are_taken_apart():
    def function(x):
        return torch.vmap(torch.dot)(x, x), torch.func.grad(lambda y: y.sin().sum())(x)

    x = torch.randn(3, 4)
    assert_close(compiled(function)(x.to("wick")), function(x), check_device=False)


@torch.no_grad()
def test_a_decoder_steps_through_its_static_cache(programs):
    def step(ids, positions):
        return model(ids, past_key_values=cache, position_ids=positions[None]).logits[:, -1]

    model, tokens = models.tiny_model("llama"), torch.randint(120, (1, 8))
    expected = model(tokens).logits
    model, tokens, positions = model.to("wick"), tokens.to("wick"), torch.arange(8, device="wick")
    cache, fast = hf.StaticCache(config=model.config, max_cache_len=16), compiled(step)
    step(tokens[:, :4], positions[:4])
    for at in range(4, 8):
        actual = fast(tokens[:, at : at + 1], positions[at : at + 1])
        assert_close(actual.cpu(), expected[:, at], rtol=1e-4, atol=1e-4)
    assert len(programs) == 1


@pytest.mark.sweep
@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", models.EXAMPLES)
@torch.no_grad()
def test_a_model_is_one_program(programs, name, dynamic):
    model, inputs = models.example(name)
    fast = compiled(copy.deepcopy(model).to("wick"), dynamic=dynamic)
    actual = fast(*(x.to("wick") for x in inputs))
    assert_close(actual, model(*inputs), rtol=1e-4, atol=1e-4, check_device=False)
    assert len(programs) == 1


@pytest.mark.sweep
@pytest.mark.parametrize("name", ["llama", "gpt2", "bert"])
def test_a_transformer_trains_with_two_programs(programs, name):
    def gradients(model, forward, device):
        outputs = forward(*(x.to(device) for x in inputs))
        sum(x.sin().sum() for x in outputs).backward()
        return [weight.grad.cpu() for weight in model.parameters()]

    model, inputs = models.example(name)
    moved = copy.deepcopy(model).to("wick")
    actual = gradients(moved, compiled(moved), "wick")
    assert_close(actual, gradients(model, model, "cpu"), rtol=1e-3, atol=1e-3)
    assert len(programs) == 2

"""The passes make a program smaller, and change none of its results."""

import random
import re

import pytest
import torch
import torch.nn.functional as F
import torch_wick
from support import DRIVER
from support.command import assert_succeeds, wick
from support.exports import FORMS, Function, llm_archive, save_plainly
from torch import nn

PASSES = "recognize in_place fuse join prune fold arena replay".split()
pytestmark = pytest.mark.slow_to_emulate
slow = pytest.mark.slow_to_compile


@pytest.fixture(autouse=True)
def inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def assert_close(actual, expected, tolerance=2e-4, **options):
    torch.testing.assert_close(
        actual, expected, rtol=tolerance, atol=tolerance, check_device=False, **options
    )


def rms_norm(x):
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 0.1)


def rotate_half(x):
    half = x.shape[-1] // 2
    return torch.cat([-x[..., half:], x[..., :half]], -1)


class Tangle(nn.Module):
    """A seeded tangle of views, writes, state, maps, reductions and products, all of [rows, 16]."""

    def __init__(self, seed):
        super().__init__()
        torch.manual_seed(seed)
        self.seed, self.rows = seed, [1, 1, 3, 16][seed % 4]
        self.layers = nn.ModuleList(nn.Linear(16, 16, bias=bias) for bias in (False, False, True))
        self.gain, self.fixed = (
            nn.Parameter(torch.rand(16)),
            nn.Parameter(torch.rand(self.rows, 16)),
        )
        self.state, self.cache = nn.Buffer(torch.rand(self.rows, 16)), nn.Buffer(torch.rand(20, 16))

    def inputs(self):
        return (
            torch.randn(self.rows, 16),
            torch.randn(16, self.rows).T,
            torch.randperm(20)[: self.rows],
        )

    def turned(self, x):
        return x * self.gain + rotate_half(x) * self.fixed

    def store(self, x, places):
        return self.cache.index_copy_(0, (places + 1) % 20, x).mean(0)

    def steps(self, a, b, places, choose):
        layer = choose(self.layers)
        return [
            lambda: a + b,
            lambda: (a * b).tanh(),
            lambda: F.silu(layer(a)) * self.layers[0](a).tanh(),
            lambda: layer(a) + b,
            lambda: layer(a),
            lambda: layer(rms_norm(a) * self.gain),
            lambda: layer(F.layer_norm(a, [16], self.gain, eps=0.1)),
            lambda: a * self.gain + rotate_half(a) * self.gain.sin(),
            lambda: a - (a * b).mean(choose([0, 1]), keepdim=True),
            lambda: a.sin().amax() * b,
            lambda: torch.cat([a[:, 5:], b[:, :5].cos()], 1),
            lambda: a.T.contiguous().T,
            lambda: a.T.reshape(a.shape) + 1,
            lambda: a.flip(1).softmax(1),
            lambda: a.clone(),
            lambda: a[:],
            lambda: self.fixed.exp() * 0.5,
            lambda: torch.where(self.fixed > 0.5, a, b),
            lambda: a.mul_(0.5),
            lambda: a.copy_(b.sin()),
            lambda: (a[:, ::2].add_(b[:, 8:].tanh()), a)[1],
            lambda: (a[:, :8].copy_(a[:, 8:]), a)[1],
            lambda: a.slice_scatter(b[:, 3:9], 1, 2, 8),
            lambda: self.state,
            lambda: self.state.copy_(a.clone()) + 0,
            lambda: self.cache.index_copy_(0, places, a)[: self.rows] * 1,
            lambda: self.cache.index_copy_(0, places + 0, self.turned(layer(a)))[: self.rows] + b,
            lambda: self.turned(self.layers[0](a)) + self.store(self.layers[1](a), places),
            lambda: self.cache.index_copy(0, places, layer(a))[-self.rows :],
            lambda: F.scaled_dot_product_attention(a[None], self.cache[None], self.cache[None])[0],
        ]

    def forward(self, x, y, places):
        choose = random.Random(self.seed).choice
        values = [x.clone(), y * 1]
        for _ in range(24):
            values.append(choose(self.steps(choose(values[-3:]), choose(values), places, choose))())
        return [
            values[-1] * 1,
            values[-2].sum(),
            choose(values).clone(),
            self.state + self.cache[0],
        ]


def seeds():
    for seed in range(400 if DRIVER == "cpu" else 12):
        yield pytest.param(seed, marks=pytest.mark.sweep if seed >= 12 else slow if seed else ())


@pytest.mark.parametrize("seed", list(seeds()))
def test_a_random_graph_is_right_with_any_pass_off(seed, tmp_path, monkeypatch):
    model = Tangle(seed)
    path = save_plainly(model, model.inputs(), tmp_path / "m.pt2", FORMS[seed // 4 % 2])
    model = Tangle(seed)
    calls = [model.inputs() for _ in range(3)]
    expected = [model(*inputs) for inputs in calls]
    for skipped in ["", *(["all", *PASSES] if DRIVER == "cpu" else [])]:
        monkeypatch.setenv("WICK_SKIP_PASSES", skipped)
        program = torch_wick.load(path)
        actual = [program(*inputs) for inputs in calls]
        assert_close(actual, expected, msg=lambda text: f"without {skipped!r}: {text}")  # noqa: B023


def decoding_figures(path):
    program = torch_wick.load(path)
    for position in range(3):
        logits = program(torch.tensor([[7 + position]]), torch.tensor([position]))
    return logits, program.measure()


@slow
@pytest.mark.parametrize("skipped", ["recognize", "fuse", "join", "arena"])
def test_each_pass_saves_a_decoder_something(skipped, monkeypatch):
    logits, figures = decoding_figures(llm_archive())
    monkeypatch.setenv("WICK_SKIP_PASSES", skipped)
    plain_logits, plain = decoding_figures(llm_archive())
    assert_close(logits, plain_logits)
    figure = "work_bytes" if skipped == "arena" else "kernels"
    assert figures[figure] < plain[figure]


def test_a_step_of_decoding_is_five_kernels_a_layer():
    _, figures = decoding_figures(llm_archive())
    assert figures["kernels"] <= 2 * 5 + 7


@slow
@pytest.mark.parametrize(("skipped", "kernels"), [("", 1), ("fold", 3), ("prune", 2)])
def test_constant_work_is_done_once_and_dead_work_never(skipped, kernels, tmp_path, monkeypatch):
    def function(x):
        x.cumsum(0)
        return x * torch.arange(3.0).cumsum(0)

    monkeypatch.setenv("WICK_SKIP_PASSES", skipped)
    program = torch_wick.load(
        save_plainly(Function(function), (torch.ones(3),), tmp_path / "m.pt2")
    )
    assert program(torch.full((3,), 2.0)).tolist() == [0, 2, 6]
    assert program.measure()["kernels"] == kernels


class Cached(nn.Module):
    def __init__(self):
        super().__init__()
        self.cache = nn.Buffer(torch.zeros(512, 64))

    def forward(self, x, places):
        self.cache.index_copy_(0, places, x)
        self.cache[:1] += 1
        return self.cache[:4].sum()


@slow
def test_a_functional_graph_writes_its_cache_in_place(tmp_path):
    inputs = torch.ones(1, 64), torch.tensor([2])
    program = torch_wick.load(save_plainly(Cached(), inputs, tmp_path / "m.pt2", "core"))
    assert [program(*inputs).item() for _ in range(2)] == [128, 192]
    assert program.measure()["work_bytes"] < program.measure()["state_bytes"] / 8


def spelled_attention(q, k, v, mask, gives_weights=False):
    k, v = (x[:, :, None].expand(-1, -1, 2, -1, -1).flatten(1, 2) for x in (k, v))
    scores = (q @ k.transpose(2, 3) / 3).masked_fill(~mask, -torch.inf)
    weights = scores.softmax(-1, dtype=torch.float32).to(q.dtype)
    return (weights @ v, weights) if gives_weights else weights @ v


def widened_norm(x, w):
    return w * rms_norm(x.float()).to(x.dtype)


def layer_norm(x, w):
    centered = x - x.mean(-1, keepdim=True)
    return w * (centered / (centered.pow(2).mean(-1, keepdim=True) + 0.1).sqrt()) + w


def norm_after_a_write(x, w):
    x = x.clone()
    scale = torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 0.1)
    return x.add_(w) * scale


def sdpa(q, k, v, mask):
    return F.scaled_dot_product_attention(q, k, v, mask, enable_gqa=True)


# A function, what it should become, and whether it does.
PATTERNS = {
    "rms": (widened_norm, "rms_norm", True),
    "layer": (layer_norm, "layer_norm", True),
    "rotary": (lambda x, w: rotate_half(x) * w, "wick.rotate_half", True),
    "batch": (
        lambda x, w: F.batch_norm(x[0, 0], w, w.abs() + 1).relu(),
        "wick.scale_channels",
        True,
    ),
    "spelled": (spelled_attention, "wick.attention", True),
    "sdpa": (sdpa, "wick.attention|scaled_dot_product_attention", True),
    "written": (norm_after_a_write, "rms_norm", False),
    "other axis": (lambda x, w: x * (x.pow(2).mean(2, True) + 0.1).rsqrt(), "rms_norm", False),
    "other power": (lambda x, w: x * (x.pow(4).mean(-1, True) + 0.1).rsqrt(), "rms_norm", False),
    "unequal": (lambda x, w: torch.cat([-x[..., 3:], x[..., :3]], -1), "wick.rotate_half", False),
    "weights": (
        lambda q, k, v, mask: spelled_attention(q, k, v, mask, True),
        "wick.attention",
        False,
    ),
    "by columns": (lambda x, w: (x @ x.mT).softmax(-2) @ x, "wick.attention", False),
}


@slow
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=["float32", "bfloat16"])
@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_is_found_where_it_holds(name, dtype, form, tmp_path):
    function, target, is_found = PATTERNS[name]
    q, k, v = (torch.randn(2, heads, n, 8).to(dtype) for heads, n in [(4, 5), (2, 7), (2, 7)])
    mask = torch.ones(5, 7, dtype=torch.bool).tril(-1)  # the first query sees nothing
    inputs = (q, k, v, mask) if function.__code__.co_argcount > 2 else (q, k[0, 0, 0])
    path = save_plainly(Function(function), inputs, tmp_path / "m.pt2", form)
    tolerance = 1e-5 if dtype == torch.float32 else 4e-2
    assert_close(torch_wick.load(path)(*inputs), function(*inputs), tolerance, equal_nan=True)
    report = assert_succeeds(wick("inspect", path)).stdout
    assert bool(re.search(rf"^ +\d+  ({target})$", report, re.MULTILINE)) == is_found
    if is_found and "attention" in target:
        assert f"attention {str(dtype).removeprefix('torch.')} [2, 4, 5, 8] on [2, 7]" in report


@slow
@pytest.mark.parametrize("form", FORMS)
def test_a_transposed_stream_is_turned_once_and_results_keep_their_strides(form, tmp_path):
    def function(x, w):
        x = x.T
        for _ in range(4):
            x = x + F.layer_norm(x, [6]) @ w
        return x

    inputs = torch.randn(6, 9), torch.randn(6, 6)
    program = torch_wick.load(save_plainly(Function(function), inputs, tmp_path / "m.pt2", form))
    actual, expected = program(*inputs), function(*inputs)
    assert_close(actual, expected)
    assert actual.stride() == expected.stride() == (1, 9)
    assert program.measure()["kernels"] <= 1 + 4 * 2 + 1

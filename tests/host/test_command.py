"""`wick run`, `inspect` and `bench`: files, usage and messages, under the sanitizers."""

import functools
import itertools
import json
import re
import shutil
import zipfile

import numpy as np
import pytest
import torch
import torch_wick
import transformers
from safetensors.torch import load_file, save_file
from support import IS_MACOS, command, manual, models, run
from support.command import assert_fails, assert_succeeds, save
from support.programs import PLAIN, SANITIZED
from support.tokenizer import llama3_like
from torch.export import Dim

COMMANDS = ["devices", "ops", "selftest", "inspect", "run", "generate", "bench"]
wick = functools.partial(command.wick, program=SANITIZED / "wick")


class Layer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(4, 3)

    def forward(self, x, shift):
        y = torch.tanh(self.linear(x) * 2 + shift)
        return y, None, y > 0, y.argmax(1), y.T.bfloat16()


@pytest.fixture(scope="module")
def layer():
    torch.manual_seed(0)
    return Layer().requires_grad_(False)


@pytest.fixture(scope="module")
def archive(layer, tmp_path_factory):
    path = tmp_path_factory.mktemp("layer") / "layer.pt2"
    shapes = ({0: Dim("rows", min=2, max=100)}, None)
    return save(layer, (torch.ones(5, 4), torch.ones(3)), path, shapes)


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(1)
    x, shift = torch.randn(7, 4), torch.randn(3)
    np.save("x.npy", x.numpy())
    np.save("shift.npy", shift.numpy())
    return x, shift


@pytest.mark.parametrize(
    "words",
    [
        "x.npy shift.npy",
        "named.safetensors",
        "numbered.safetensors",
        "shift.safetensors x.npy",
    ],
)
def test_run_reads_inputs_and_writes_every_output(words, archive, layer, inputs):
    x, shift = inputs
    save_file({"x": x, "shift": shift}, "named.safetensors", {"format": "pt"})
    save_file({"input2": x, "input10": shift}, "numbered.safetensors")
    save_file({"shift": shift}, "shift.safetensors")
    result = assert_succeeds(wick("run", archive, *words.split(), "-o", "out"))
    assert result.stdout == result.stderr == ""
    expected = {f"output{i}": y for i, y in enumerate(layer(*inputs)) if y is not None}
    torch.testing.assert_close(load_file("out"), expected)


def test_every_dtype_and_empty_and_0_dim_tensors_pass_through(inputs):
    dtypes = "bool uint8 int8 int16 int32 int64 float16 float32 float64 complex64".split()
    arrays = [np.arange(3).astype(name) for name in dtypes] + [np.ones((0, 2)), np.array(2.5)]
    for i, array in enumerate(arrays):
        np.save(f"{i}.npy", array)
    tensors = tuple(map(torch.from_numpy, arrays))
    save(lambda *all: [x.clone() for x in all], tensors, "copy.pt2")
    assert_succeeds(wick("run", "copy.pt2", *(f"{i}.npy" for i in range(len(arrays))), "-o", "a"))
    assert_succeeds(wick("run", "copy.pt2", "a", "-o", "b"))
    torch.testing.assert_close(load_file("b"), {f"output{i}": x for i, x in enumerate(tensors)})


def test_a_number_on_the_command_line_is_an_input(inputs):
    x, _ = inputs
    save(lambda x, n, k: x * n + k, (x, 3, torch.tensor(1.0)), "m.pt2", (None, Dim.DYNAMIC, None))
    assert_succeeds(wick("run", "m.pt2", "x.npy", "5", "-2", "-o", "out"))
    torch.testing.assert_close(load_file("out")["output0"], x * 5 - 2)


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("x.npy", r"got 1 input, and the model takes 2:\n  x: float32 \["),
        ("shift.npy x.npy", "x"),
        ("long.npy shift.npy", "100"),
        ("words.npy shift.npy", "'<U1', which wick lacks"),
        ("missing.npy shift.npy", "cannot read missing.npy: No such file"),
        (". shift.npy", "cannot read .: Is a directory"),
        ("out shift.npy", "Expected a .npy or a .safetensors"),
    ],
)
def test_a_failed_run_says_why_and_leaves_the_output_alone(
    words, reason, archive, inputs, tmp_path
):
    np.save("long.npy", np.ones((101, 4), "f"))
    np.save("words.npy", np.array(["a"]))
    (tmp_path / "out").write_text("precious")
    before = set(tmp_path.iterdir())
    assert_fails(wick("run", archive, *words.split(), "-o", "out"), reason)
    assert (tmp_path / "out").read_text() == "precious" and set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    ("x", "got"),
    [
        (np.ones((2, 4)), "float64 [2, 4]"),
        (np.ones((2, 5), "f"), "float32 [2, 5]"),
        (np.ones((101, 4), "f"), "float32 [101, 4]"),
        (np.ones(4, "i"), "int32 [4]"),
    ],
)
def test_a_wrong_input_is_told_both_dtypes_and_shapes(x, got, archive, inputs):
    np.save("x.npy", x)
    result = wick("run", archive, "x.npy", "shift.npy", "-o", "out")
    assert_fails(result, rf"`x`.*\n  x: expected float32 \[\w+, 4\], got {re.escape(got)}\n")


@pytest.mark.parametrize("words", ["inspect", "bench", "run -o out", "generate --ids 1"])
def test_a_file_that_is_no_model_is_an_error(words, inputs):
    assert_fails(wick(*words.split(), "missing.pt2"), "missing.pt2")
    assert_fails(wick(*words.split(), "x.npy"), "")


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(name):
    assert f"\n  {name} " in assert_succeeds(wick("--help")).stdout
    assert assert_succeeds(wick(name, "--help")).stdout.startswith(f"usage: wick {name}")


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("inspect", "expected a model"),
        ("run m.pt2", "expected -o"),
        ("run m.pt2 -o", "expected a value after -o"),
        ("run m.pt2 -o a -o b", "twice"),
        ("bench m.pt2 --fast", 'unknown option "--fast"'),
        ("bench m.pt2 --device vulkan", "metal, cuda, opencl or cpu"),
        ("generate m.pt2", "either --prompt or --ids"),
        ("generate m.pt2 --ids 1 --prompt a", "either --prompt or --ids"),
        ("generate m.pt2 --prompt two words", "only a model"),
        ("generate m.pt2 --ids 1,-2", "expected ids"),
        ("generate m.pt2 --ids [[1,2],[3,4]]", "expected ids"),
        ("generate m.pt2 --ids 1.5", "expected ids"),
        ("generate m.pt2 --ids [1, 2]", "Quote a value that has spaces"),
        ("generate m.pt2 --ids []", "at least one id"),
        ("generate m.pt2 --ids ,", "at least one id"),
        ("generate m.pt2 --ids 99999999999999999999", "expected ids"),
        ("generate m.pt2 --ids 1 -n -1", "whole number"),
        ("generate m.pt2 --ids 1 --temperature -1", "0 or more"),
        ("generate m.pt2 --ids 1 --temperature nan", "expected a number"),
        ("generate m.pt2 --ids 1 --top-p 0", "above 0"),
    ],
)
def test_wrong_usage_exits_with_2_and_shows_the_right_one(words, reason):
    result = wick(*words.split())
    assert_fails(result, reason, status=2)
    assert f"\nusage: wick {words.split()[0]} " in result.stderr


def test_inspect_shows_ports_ops_kernels_and_memory(archive):
    text = assert_succeeds(wick("inspect", archive)).stdout
    assert re.search(r"0  x +float32 \[\w+, 4\], size 0 from 0 to 100\n", text)
    assert re.search(r" 1  linear\S*\n", text) and re.search(r" 1  tanh\S*\n", text)
    assert "for float32 [1, 4], float32 [3] (made up)" in text
    assert f"memory   {(4 * 3 + 3) * 4} B weights, 0 B state" in text
    unfused = assert_succeeds(wick("inspect", archive, WICK_SKIP_PASSES="fuse")).stdout
    counts = [int(re.search(r"kernels on cpu: (\d+)", each)[1]) for each in (text, unfused)]
    assert 0 < counts[0] < counts[1]


def test_inspect_finds_sizes_that_fit_and_follows_values_that_the_host_reads(inputs):
    def model(x, y):
        return (x[::2] + y).nonzero() * 2

    half = Dim("half", min=3)
    save(model, (torch.ones(8), torch.ones(4)), "m.pt2", ({0: 2 * half}, {0: half}))
    text = assert_succeeds(wick("inspect", "m.pt2")).stdout
    assert re.search(r"for float32 \[6\], float32 \[3\] .* nonzero.* mul", text, re.DOTALL)


def test_bench_times_each_kernel_and_writes_a_trace(archive, inputs, tmp_path):
    text = assert_succeeds(wick("bench", archive, "x.npy", "shift.npy", "--trace=t.json")).stdout
    assert "inputs   float32 [7, 4], float32 [3]\n" in text
    assert re.search(r"^run +[\d.]+ [num]s, the median of", text, re.MULTILINE)
    shares = [float(share) for share in re.findall(r"^ *([\d.]+)%", text, re.MULTILINE)]
    assert shares == sorted(shares, reverse=True) and sum(shares) == pytest.approx(100, abs=1)

    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert f"each launched alone: {len(slices)}\n" in text
    for first, second in itertools.pairwise(slices):
        assert first["dur"] > 0 and first["ts"] + first["dur"] == pytest.approx(second["ts"])


def test_names_from_a_model_are_escaped(archive, inputs, tmp_path):
    with zipfile.ZipFile(archive) as plain, zipfile.ZipFile("odd.pt2", "w") as odd:
        for name in plain.namelist():
            contents = plain.read(name)
            odd.writestr(name, contents.replace(b'"shift"', b'"\\u001b[2J\\n\\u009b\\"\xff"'))
    shown = r'\x1b[2J\x0a\xc2\x9b"\xff'
    assert f"1  {shown}  float32 [3]\n" in assert_succeeds(wick("inspect", "odd.pt2")).stdout
    assert f"\n  {shown}: float32 [3]\n" in wick("run", "odd.pt2", "-o", "out").stderr
    assert wick("run", "odd.pt2", "x.npy", "x.npy", "-o", "out").stderr.count(shown) == 2
    assert_succeeds(wick("bench", "odd.pt2", "--trace", "t.json"))
    assert json.loads((tmp_path / "t.json").read_text())["traceEvents"]


def test_the_manual_runs(archive, layer, inputs, tmp_path):
    config = models.tiny_config("llama")
    config.update({"vocab_size": llama3_like().get_vocab_size(), "num_hidden_layers": 1})
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    names = {"torch_wick": torch_wick, "model": model, "tokenizer": llama3_like()}
    exec(*manual.examples("cli.md", "python"), names)
    for source, name in [(archive, "model.pt2"), ("x.npy", "image.npy"), ("shift.npy", "mask.npy")]:
        shutil.copy(source, name)
    manual.run_shell("".join([f'PATH="{PLAIN}:$PATH"\n', *manual.examples("cli.md", "sh")]))
    torch.testing.assert_close(load_file("out.safetensors")["output0"], layer(*inputs)[0])
    assert json.loads((tmp_path / "trace.json").read_text())["traceEvents"]


@pytest.mark.skipif(IS_MACOS, reason="reads an ELF file")
@pytest.mark.parametrize("name", ["wick", "libwick.so"])
def test_only_the_languages_libraries_are_linked(name):
    """The command has the shim, which must throw a C++ exception."""
    listing = run(["readelf", "--dynamic", PLAIN / name]).stdout
    needed = set(re.findall(r"NEEDED.*\[(?:lib)?([a-z]+)", listing))
    needed -= {"stdc", "gcc"} if name == "wick" else set()
    assert "c" in needed and needed <= {"c", "m", "mvec", "dl", "pthread", "ld"}

"""What pip installs, from a wheel and from a git URL, in a new environment outside the checkout."""

import re
import shutil
import zipfile
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from support import IS_MACOS
from support.command import Bigrams, save, save_llm
from support.environments import Environment, copy_of_tree, output_of
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

pytestmark = pytest.mark.sweep

RUN_AND_EXPORT = """
import pathlib, sys, safetensors.torch, torch, torch_wick
assert pathlib.Path(torch_wick.__file__).is_relative_to(sys.prefix)
model = torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.GELU(), torch.nn.Linear(8, 2))
x = torch.randn(4, 3)
safetensors.torch.save_file({"input": x}, "x.safetensors")
safetensors.torch.save_file({"output0": model(x)}, "expected.safetensors")
torch_wick.export(model, (x,), "model.pt2")
y = model.to("wick")(x.to("wick"))
compiled = torch.compile(model, backend="wick")(x.to("wick"))
safetensors.torch.save_file({"eager": y.cpu(), "compiled": compiled.cpu()}, "python.safetensors")
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    source = copy_of_tree(folder / "source")
    Environment(folder / "builder").pip("wheel", "--wheel-dir", folder, source)
    shutil.rmtree(source)
    (path,) = folder.glob("*.whl")
    return path


def git_url(folder):
    git = ["git", "-C", copy_of_tree(folder), "-c", "user.name=wick", "-c", "user.email="]
    for command in ("init", "add --all", "commit --no-gpg-sign --message wick"):
        output_of([*git, *command.split()])
    return f"git+{folder.as_uri()}"


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    is_wheel = request.param == "wheel"
    environment = Environment(folder / "a new environment")
    environment.pip(
        "install", request.getfixturevalue("wheel") if is_wheel else git_url(folder / "git")
    )
    return environment


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def loaded_libraries():
    """By runs with TRACED."""
    log = "".join(path.read_text() for path in Path().glob("loader.*"))
    return [Path(name) for name in re.findall(r"calling init: (.*)", log)]


TRACED = dict(LD_DEBUG="libs", LD_DEBUG_OUTPUT="loader")


def test_the_wheel_has_each_library_once_and_their_licences(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = [Path(name).name for name in archive.namelist()]
    libraries = [name.partition(".")[0] for name in names if re.search(r"\.(so|dylib|a)\b", name)]
    assert sorted(libraries) == ["libpcre2-8", "libwick", "libwick_aoti"]
    assert {"LICENSE", "LICENSE.pcre2"} <= set(names)
    assert "-py3-none-" in wheel.name


def test_python_runs_a_model_and_the_command_runs_its_export(installed, cache):
    installed.run("python", "-c", RUN_AND_EXPORT, WICK_CACHE_DIR=cache)
    installed.run("wick", "run", "model.pt2", "x.safetensors", "-o", "command.safetensors")
    results = load_file("python.safetensors") | load_file("command.safetensors")
    expected = load_file("expected.safetensors")["output0"]
    torch.testing.assert_close(results, dict.fromkeys(["eager", "compiled", "output0"], expected))


def test_a_prompt_needs_no_pcre2_of_the_systems(installed):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: i for i, letter in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    save_llm(Bigrams(torch.eye(256).roll(1, 1)), "alphabet.pt2", tokenizer)

    text = installed.run("wick", "generate", "alphabet.pt2", "--prompt", "a b", "-n", "3", **TRACED)
    assert text.rstrip().endswith("cde")
    if not IS_MACOS:
        (pcre2,) = (path for path in loaded_libraries() if "pcre2" in path.name)
        assert pcre2.is_relative_to(installed.folder)


def test_a_factorization_needs_no_lapack_of_the_systems(installed):
    x = torch.tensor([[4.0, 1], [2, 3]])
    save_file({"input": x}, "x.safetensors")
    save(lambda a: torch.linalg.inv(a), (x,), "inverse.pt2")

    installed.run("wick", "run", "inverse.pt2", "x.safetensors", "-o", "y.safetensors", **TRACED)
    torch.testing.assert_close(load_file("y.safetensors")["output0"], x.inverse())
    if not IS_MACOS:
        libraries = [p for p in loaded_libraries() if re.search("lapack|blas|torch_cpu", p.name)]
        assert libraries and all(path.is_relative_to(installed.folder) for path in libraries)

"""The installed package and command, and the demo, as a user meets them."""

import os
import re
import sys
from pathlib import Path

import pytest
from support import IS_MACOS, ROOT, run, run_python
from support.table import DECLARED
from torch_wick._build import LIBRARY

WICK = Path(sys.executable).with_name("wick")
DEMO = [sys.executable, ROOT / "examples/generate.py"]


def test_importing_is_quiet_and_opens_no_device():
    code = "import torch, torch_wick; torch.manual_seed(1); assert not torch.wick.is_initialized()"
    result = run_python(code, WICK_DEVICE=None)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_a_missing_compiler_is_told_the_remedy(tmp_path):
    result = run_python("import torch_wick", WICK_CACHE_DIR=str(tmp_path), CXX="no-such-compiler")
    assert re.search(r"ImportError: .*C\+\+20 compiler.*'no-such-compiler'", result.stderr)
    assert re.search(r"Install g\+\+.*set CXX", result.stderr)


def import_beside_a_bare_torch(folder, text, **settings):
    """As another version does, it lacks names that the package uses."""
    (folder / "torch.py").write_text(text)
    code = f"import sys; sys.path.insert(0, {str(folder)!r}); import torch_wick"
    return run_python(code, WICK_CACHE_DIR=str(folder / "cache"), **settings).stderr


@pytest.mark.parametrize("version", ["1.13.1", "2.9.1+cpu", "2.10.0.dev20250901"])
def test_an_old_torch_is_told_the_remedy(tmp_path, version):
    message = import_beside_a_bare_torch(tmp_path, f"__version__ = {version!r}")
    assert f"ImportError: torch {version} is too old" in message
    assert 'pip install "torch>=2.11,' in message


def test_a_new_torch_that_the_glue_fails_on_is_told_the_remedy(tmp_path):
    text = """
__version__ = "3.0.0"
class version: git_version = ""
class distributed: is_available = bool
"""
    message = import_beside_a_bare_torch(tmp_path, text)
    assert "could not be built for torch 3.0.0" in message
    assert re.search('torch 3.0.0 may be too new.*pip install "torch>=2.11,<2', message)


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ("vulkan", "must be metal, cuda, opencl or cpu"),
        ("cuda", "cannot start") if IS_MACOS else ("metal", "Metal.framework was not found"),
    ],
)
def test_a_driver_that_cannot_start_is_an_error(setting, reason):
    code = "import torch, torch_wick; print(torch.wick.is_available()); torch.ones(1).to('wick')"
    result = run_python(code, WICK_DEVICE=setting)
    assert result.stdout == "False\n"
    assert re.search(f"RuntimeError: wick: .*{reason}", result.stderr)
    result = run([WICK, "devices"], WICK_DEVICE=setting)
    assert result.returncode == 1 and reason in result.stderr


def test_devices_lists_every_driver_and_marks_the_chosen_one():
    result = run([WICK, "devices"], WICK_DEVICE="cpu")
    assert result.returncode == 0
    lines = re.findall(r"^([* ]) (\w+)", result.stdout, re.MULTILINE)
    assert {driver for _, driver in lines} == {"metal", "cuda", "opencl", "cpu"}
    assert {driver for mark, driver in lines if mark == "*"} == {"cpu"}


def test_ops_lists_the_table():
    lines = run([WICK, "ops"]).stdout.splitlines()
    assert [line.split()[0] for line in lines] == [overload.name for overload in DECLARED]
    assert "add.Tensor wk_add(self, other, alpha=1)" in [" ".join(line.split()) for line in lines]


@pytest.mark.parametrize(
    "arguments",
    ["", "fly", "ops extra", "selftest fly", "selftest --device", "selftest --device cpu:x"],
)
def test_wrong_usage_exits_with_2(arguments):
    result = run([WICK, *arguments.split()])
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr


@pytest.mark.skipif(IS_MACOS, reason="reads an ELF file")
def test_the_libraries_export_exactly_their_headers():
    def declared(mark, paths):
        text = "".join(path.read_text() for path in paths)
        return set(re.findall(rf"^{mark} .*?(\w+)\(", text, re.MULTILINE))

    def exported(library):
        listing = run(["nm", "--dynamic", "--defined-only", library]).stdout
        return {line.split()[-1] for line in listing.splitlines()}

    public = declared("WK_API", LIBRARY.parents[1].glob("include/wick/*.h"))
    shims = {name for name in public if name.startswith("wk_aoti_")}
    assert exported(LIBRARY) == public - shims | declared("WK_SHARED", ROOT.glob("src/**/*.h"))
    assert shims <= exported(LIBRARY.with_stem("libwick_aoti"))


@pytest.mark.skipif("HF_HUB_OFFLINE" in os.environ, reason="the model must be downloaded")
def test_the_demo_streams_text():
    result = run([*DEMO, "--prompt", "What is the capital of France?", "--tokens", "12"])
    assert result.returncode == 0, result.stderr
    from_pytorch, from_c = result.stdout.split("wick generate")
    assert "Paris" in from_pytorch and "Paris" in from_c
    assert re.search(r"[\d.]+ tokens a second on cpu", result.stdout)


def test_without_a_network_the_demo_checks_a_tiny_model(tmp_path):
    result = run(DEMO, HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path))
    assert result.returncode == 0, result.stderr
    assert "no network" in result.stdout and "they match" in result.stdout
    assert "Its tokens are the same" in result.stdout

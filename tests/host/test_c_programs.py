"""The C tests, under the sanitizers and under Oclgrind. `make test` builds them first."""

import re
import shutil

import pytest
import torch
import torch.nn.functional as F
from support import ROOT, run

PLAIN = ROOT / "build/c"
SANITIZED = ROOT / "build/sanitized"


def assert_passes(result):
    output = result.stdout + result.stderr
    assert result.returncode == 0, output
    assert re.search(r"PASSED +\] [1-9]", output)


@pytest.mark.parametrize("name", ["core", "calls", "caches", "supplied"])
def test_under_the_sanitizers(name):
    assert_passes(run([SANITIZED / f"tests/c/test_{name}"]))


@pytest.mark.parametrize("instructions", ["baseline", "avx512"])
def test_both_backends_agree_under_the_sanitizers(instructions):
    """A processor without AVX-512 takes the best that it has. PoCL's compiler leaks."""
    settings = dict(WICK_DEVICE="opencl", WICK_CPU_ISA=instructions, ASAN_OPTIONS="detect_leaks=0")
    assert_passes(run([SANITIZED / "tests/c/test_kernels"], **settings))


def under_oclgrind(folder, *options, workloads="*"):
    """Oclgrind exits with 0 whatever it finds, so its log is the result."""
    if not shutil.which("oclgrind"):
        pytest.skip("Oclgrind is not installed")
    log = folder / "log"
    checks = ["--data-races", "--uniform-writes", "--compute-units", "2", "--log", log]
    command = ["oclgrind", *checks, *options, PLAIN / "tests/c/test_kernels", workloads]
    result = run(command, WICK_DEVICE="opencl", WICK_CACHE_DIR=str(folder))
    assert "on Oclgrind" in result.stdout
    return result, log.read_text()


def test_kernels_have_no_races(tmp_path):
    result, log = under_oclgrind(tmp_path)
    assert_passes(result)
    assert log == ""


def test_the_race_check_notices_missing_barriers(tmp_path):
    _, log = under_oclgrind(tmp_path, "--build-options", "-Dbarrier=mem_fence", workloads="weigh*")
    assert "data race" in log


@pytest.mark.parametrize("driver", ["cpu", "opencl"])
def test_the_example_gives_pytorchs_numbers(driver):
    x = torch.tensor([[1.0, 0], [0, 1], [1, 1]])
    expected = F.silu(
        F.scaled_dot_product_attention(x, x, x * torch.tensor([2, -1]), is_causal=True)
    )
    _, *lines = run([PLAIN / "example_attention"], WICK_DEVICE=driver).stdout.splitlines()
    actual = torch.tensor([[float(word) for word in line.split()] for line in lines])
    torch.testing.assert_close(actual, expected, rtol=0, atol=1e-4)

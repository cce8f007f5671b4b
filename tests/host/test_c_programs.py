"""The C tests, under the sanitizers and under Oclgrind. `make test` builds them first."""

import shutil

import pytest
import torch
import torch.nn.functional as F
from support import needs_opencl, run
from support.exports import llm_archive
from support.programs import (
    C_TESTS,
    PLAIN,
    PRIMITIVES,
    SANITIZED,
    assert_passes,
    assert_selftest_passes,
)


@pytest.mark.parametrize("name", C_TESTS)
def test_under_the_sanitizers(name):
    assert_passes(run([SANITIZED / f"tests/c/test_{name}"]))


def test_a_program_under_the_sanitizers(tmp_path, pytestconfig):
    tries = "10000" if pytestconfig.getoption("--all") else None
    command = [SANITIZED / "tests/c/test_program", llm_archive()]
    assert_passes(run(command, TRIES=tries, WICK_CACHE_DIR=str(tmp_path)))


@pytest.mark.parametrize("instructions", ["avx2", "avx512"])
def test_the_cpus_fast_paths_agree_with_its_plain_code(instructions):
    """A processor without these instructions takes the best that it has."""
    command = [SANITIZED / "wick", "selftest", "--device", "cpu"]
    assert_selftest_passes(run(command, WICK_CPU_ISA=instructions))


@needs_opencl
def test_both_backends_agree_under_the_sanitizers(pytestconfig):
    """PoCL's compiler leaks, and is slow under ASan. The stand-in's tests cover every subject."""
    subjects = PRIMITIVES if pytestconfig.getoption("--all") else ["map", "queue", "user"]
    command = [SANITIZED / "wick", "selftest", "--device=opencl", *subjects]
    assert_selftest_passes(run(command, ASAN_OPTIONS="detect_leaks=0:malloc_context_size=0"))


def under_oclgrind(folder, subjects, *options):
    """Oclgrind exits with 0 whatever it finds, so its log is the result."""
    if not shutil.which("oclgrind"):
        pytest.skip("Oclgrind is not installed")
    log = folder / "log"
    checks = ["--data-races", "--uniform-writes", "--compute-units", "2", "--log", log]
    command = ["oclgrind", *checks, *options, PLAIN / "wick", "selftest", *subjects]
    result = run(command, WICK_DEVICE="opencl", WICK_CACHE_DIR=str(folder))
    assert "Oclgrind" in result.stdout
    return result, log.read_text()


def test_kernels_have_no_races(tmp_path):
    result, log = under_oclgrind(tmp_path, [s for s in PRIMITIVES if s != "queue"])
    assert_selftest_passes(result)
    assert log == ""


def test_the_race_check_notices_missing_barriers(tmp_path):
    _, log = under_oclgrind(tmp_path, ["softmax"], "--build-options", "-Dbarrier=mem_fence")
    assert "data race" in log


@pytest.mark.parametrize("driver", ["cpu", pytest.param("opencl", marks=needs_opencl)])
def test_the_example_gives_pytorchs_numbers(driver):
    x = torch.tensor([[1.0, 0], [0, 1], [1, 1]])
    expected = F.silu(
        F.scaled_dot_product_attention(x, x, x * torch.tensor([2, -1]), is_causal=True)
    )
    _, *lines = run([PLAIN / "example_attention"], WICK_DEVICE=driver).stdout.splitlines()
    actual = torch.tensor([[float(word) for word in line.split()] for line in lines])
    torch.testing.assert_close(actual, expected, rtol=0, atol=1e-4)

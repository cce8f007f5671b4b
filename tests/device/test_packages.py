"""Models that AOTInductor compiled, run by the wick command."""

import pytest
import torch
from support import DRIVER, IS_MACOS, models, packages
from support.exports import Function
from torch.testing import assert_close

pytestmark = pytest.mark.skipif(
    DRIVER not in ("cpu", "cuda"), reason="nothing here compiles for it"
)

HALVES = [pytest.param(d, marks=pytest.mark.sweep) for d in (torch.float16, torch.bfloat16)]


@pytest.mark.parametrize("dtype", [torch.float32, *HALVES], ids=str)
def test_convolution_attention_and_linear_match(dtype, tmp_path):
    tolerance = max(4 * torch.finfo(dtype).eps, 1e-4)
    for batch in (3, 1):
        images = torch.randn(batch, 3, 6, 6).to(dtype)
        found = packages.run(packages.mixed(DRIVER, dtype), [images], tmp_path)
        expected = packages.Mixed(dtype).float()(images.float())
        for x, y in zip(found, expected, strict=True):
            assert x.dtype == dtype
            assert_close(x.float(), y, rtol=0, atol=tolerance * y.abs().max().item())


def test_llama_matches_with_no_libtorch(tmp_path):
    model, (ids,) = models.example("llama")
    found = packages.run(packages.llama(DRIVER), [ids], tmp_path)
    assert_close(found, list(model(ids)), rtol=1e-4, atol=1e-4)

    log = packages.attempt(packages.llama(DRIVER), [ids], tmp_path, LD_DEBUG="files").stderr
    loaded = " ".join(line for line in log.splitlines() if "calling init" in line)
    assert "model.so" in loaded or IS_MACOS
    assert "libtorch" not in loaded and "libpython" not in loaded


@pytest.mark.parametrize("threads", ["1", "5"])
@pytest.mark.parametrize("place", [0, 1500, -1])
def test_a_token_out_of_range_is_an_error(place, threads, tmp_path):
    """On the CPU the check fails in one thread of a parallel region."""
    ids = torch.ones(2, 1000, dtype=torch.int64)
    ids.view(-1)[place] = 120
    result = packages.attempt(
        packages.llama(DRIVER), [ids], tmp_path, OMP_NUM_THREADS=threads, timeout=60
    )
    assert result.returncode == 1 and not (tmp_path / "out.safetensors").exists()
    assert "index out of bounds" in result.stdout + result.stderr
    assert result.stderr.splitlines()[-1].startswith("wick: ")


@pytest.mark.sweep
def test_random_numbers_are_uniform(tmp_path):
    x = torch.zeros(10_000, device=DRIVER)
    package = packages.compiled(
        f"rand-{DRIVER}", lambda: torch.export.export(Function(torch.rand_like), (x,))
    )
    (found,) = packages.run(package, [x.cpu()], tmp_path)
    assert_close(found.sort().values, torch.linspace(0, 1, len(x)), rtol=0, atol=0.03)

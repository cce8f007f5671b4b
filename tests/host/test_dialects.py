"""Every kernel in the two languages that need hardware to run: MSL and CUDA C++."""

import pytest
from support import ROOT, run

DUMP = ROOT / "build/c/tests/c/dump_kernels"
NO_NVRTC = 77
CHECK_MSL = [
    *("clang", "-x", "clcpp", "-cl-std=clc++2021", "-cl-no-stdinc", "-target", "spir64", "-w"),
    *("-Xclang", "-cl-ext=-all,+cl_khr_fp16,+__opencl_c_generic_address_space"),
    *("-fsyntax-only", "-Xclang", "-ast-print", f"-I{ROOT / 'tests/metal'}"),
]


def msl_errors(path):
    """clang needs its generic address space to copy structs, but Metal has none to point into."""
    result = run([*CHECK_MSL, path])
    unplaced = [line for line in result.stdout.splitlines() if "__generic" in line]
    return result.stderr + "\n".join(unplaced)


def kernel_files():
    return [path for path in ROOT.glob("src/*/kernels/*.h") if "KERNEL void" in path.read_text()]


@pytest.fixture(scope="module")
def metal_sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("metal")
    result = run([DUMP, "metal", folder], WICK_CACHE_DIR=str(folder))
    assert result.returncode == 0, result.stderr
    return sorted(folder.glob("*.metal"))


def test_every_kernel_is_valid_msl(metal_sources):
    everything = "".join(source.read_text() for source in metal_sources)
    unreached = [p.name for p in ROOT.glob("src/*/kernels/*.h") if p.read_text() not in everything]
    assert not unreached, "add a workload to tests/c/workload.c"
    for source in metal_sources:
        assert not (errors := msl_errors(source)), errors


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("GLOBAL const S *row", "GROUP const S *row"),
        ("GLOBAL const S *row", "ARGUMENT const S *row"),
        ("GLOBAL const S *row", "const S *row"),
        ("T scale = 1 /", "double scale = 1 /"),
        ("sqrt(squares", "cbrt(squares"),
    ],
)
def test_the_msl_check_catches_planted_faults(metal_sources, tmp_path, right, wrong):
    source = next(path for path in metal_sources if "norm" in path.name).read_text()
    assert right in source
    (tmp_path / "wrong.metal").write_text(source.replace(right, wrong))
    assert msl_errors(tmp_path / "wrong.metal")


def test_every_kernel_compiles_with_nvrtc(tmp_path):
    result = run([DUMP, "cuda", tmp_path], WICK_CACHE_DIR=str(tmp_path))
    if result.returncode == NO_NVRTC:
        pytest.skip("NVRTC is not installed")
    assert result.returncode == 0, result.stderr
    compiled = {path.stem.partition("-")[2] for path in tmp_path.glob("*.cubin")}
    assert compiled == {f"{path.stem}_kernel" for path in kernel_files()}

"""Every kernel of the self-test as CUDA C++, which compiles with no GPU."""

import shutil

import pytest
from support import ROOT, run
from support.programs import PLAIN

NO_NVRTC = 77
KERNEL_FILES = [*ROOT.glob("src/*/kernels/*.h"), *ROOT.glob("src/drivers/cuda/kernels/*.h")]


def test_the_selftest_reaches_every_kernel_and_nvrtc_compiles_them(tmp_path):
    result = run([PLAIN / "tests/c/dump_kernels", tmp_path], WICK_CACHE_DIR=str(tmp_path))
    assert result.returncode in (0, NO_NVRTC), result.stderr
    everything = "".join(source.read_text() for source in tmp_path.glob("*.cu"))
    unreached = [path.name for path in KERNEL_FILES if path.read_text() not in everything]
    assert not unreached, "add a workload to cli/workloads"

    if result.returncode == NO_NVRTC:
        pytest.skip("NVRTC is not installed")
    compiled = {path.stem.partition("-")[2] for path in tmp_path.glob("*.cubin")}
    assert compiled >= {f"{p.stem}_kernel" for p in KERNEL_FILES if "KERNEL void" in p.read_text()}


@pytest.mark.skipif(not shutil.which("nvcc"), reason="the CUDA toolkit is not installed")
def test_launch_structs_are_laid_out_as_cudas(tmp_path):
    fields = {
        ("wk_cuda_attribute", "CUlaunchAttribute"): {"id": "id", "value": "value"},
        ("wk_cuda_launch", "CUlaunchConfig"): {
            "groups": "gridDimX",
            "threads": "blockDimX",
            "group_bytes": "sharedMemBytes",
            "stream": "hStream",
            "attributes": "attrs",
            "attribute_count": "numAttrs",
        },
    }
    claims = []
    for (ours, theirs), names in fields.items():
        claims.append(f"sizeof({ours}) == sizeof({theirs})")
        claims += [f"offsetof({ours}, {a}) == offsetof({theirs}, {b})" for a, b in names.items()]
    source = tmp_path / "layout.c"
    source.write_text(
        '#include "drivers/cuda/cuda.h"\n#include <cuda.h>\n'
        + "".join(f'_Static_assert({claim}, "");\n' for claim in claims)
    )
    folders = [f"-I{folder}" for folder in (ROOT / "src", ROOT / "include", PLAIN / "generated")]
    result = run(["nvcc", *folders, "-c", source, "-o", tmp_path / "layout.o"])
    assert result.returncode == 0, result.stderr

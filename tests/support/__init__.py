"""What several test files use."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

ROOT = Path(__file__).resolve().parents[2]
DRIVER = os.environ["WICK_DEVICE"]
IS_MACOS = sys.platform == "darwin"
HAS_FLOAT64 = DRIVER != "metal"

FLOATS = [torch.float32, torch.bfloat16, torch.float16, *([torch.float64] if HAS_FLOAT64 else [])]
INTEGERS = [torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8]
DTYPES = [*FLOATS, *INTEGERS, torch.bool, *(d.to_complex() for d in FLOATS if d.itemsize > 2)]

needs_float64 = pytest.mark.skipif(not HAS_FLOAT64, reason="the device has no float64")
needs_opencl = pytest.mark.skipif(IS_MACOS, reason="the set-up installs PoCL only on Linux")


def name_of(dtype):
    return str(dtype).removeprefix("torch.")


def dtype_params(dtypes, quick=(torch.float32,)):
    """Each dtype costs PoCL a compile, so only the quick ones run there every time."""
    slow = pytest.mark.slow_to_compile
    return [pytest.param(d, id=name_of(d), marks=() if d in quick else slow) for d in dtypes]


def run(command, timeout=400, **settings):
    """Runs a program with some settings changed. None removes one."""
    environment = {
        key: value for key, value in (os.environ | settings).items() if value is not None
    }
    return subprocess.run(
        list(map(str, command)), env=environment, capture_output=True, text=True, timeout=timeout
    )


def run_python(code, **settings):
    return run([sys.executable, "-c", code], **settings)


# Ops that PyTorch keeps for its own tests, which wick will never have.
LACKING_OP = "_test_functorch_fallback"
for _name in (LACKING_OP, "_test_optional_intlist"):
    torch.library.register_fake(f"aten::{_name}")(lambda x, _: torch.empty_like(x))


def lacking_op(x):
    return torch.ops.aten._test_functorch_fallback(x, x)


def other_lacking_op(x):
    return torch.ops.aten._test_optional_intlist(x, [1, 2])

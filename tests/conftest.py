"""tests/device runs once for each driver, which WICK_DEVICE names. The others run once."""

import os

import pytest

os.environ["WICK_FALLBACK"] = "error"
os.environ.setdefault("WICK_DEVICE", "cpu")
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")  # or PoCL compiles each kernel twice
os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # workers share the cores

import torch
import torch_wick  # noqa: F401

pytest.register_assert_rewrite("support")
# PyTorch's default allows TF32. With its newer way of saying no, torch.export raises.
torch.backends.cudnn.allow_tf32 = False

if "PYTEST_XDIST_WORKER" in os.environ:
    # Two threads, so that work is really shared, and no more, because other workers run too.
    torch.set_num_threads(2)


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the long sweeps")


def pytest_configure(config):
    config.addinivalue_line("markers", "sweep: runs only with --all")
    config.addinivalue_line("markers", "slow_to_compile: on opencl and metal, runs only with --all")
    config.addinivalue_line("markers", "slow_to_emulate: on the stand-in, runs only with --all")


def pytest_report_header():
    return f"wick: {torch.wick.get_driver_name()} on {torch.wick.get_device_name()}"


def pytest_collection_modifyitems(config, items):
    if config.getoption("--all"):
        return
    marks = {"sweep"}
    if os.environ["WICK_DEVICE"] in ("opencl", "metal"):
        marks.add("slow_to_compile")
    if "STAND_IN_COMPILER" in os.environ:
        marks.add("slow_to_emulate")
    left_out = {item for item in items if marks & {mark.name for mark in item.iter_markers()}}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]

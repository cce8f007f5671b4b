"""The real metal driver and the real MSL, through the stand-in."""

import sys
from pathlib import Path

import pytest
from support.programs import (
    PLAIN,
    PRIMITIVES,
    SANITIZED,
    assert_passes,
    assert_selftest_passes,
    needs_stand_in,
    on_stand_in,
)

pytestmark = needs_stand_in


def test_an_installed_wick_passes_its_selftest():
    result = on_stand_in(Path(sys.executable).with_name("wick"), "selftest")
    assert_selftest_passes(result)
    assert "stand-in Metal" in result.stdout and "| matmul_simdgroup |" in result.stdout


def test_the_gpu_backend_under_the_sanitizers():
    assert_selftest_passes(on_stand_in(SANITIZED / "wick", "selftest", *PRIMITIVES))


def test_the_queue_under_the_sanitizers():
    assert_passes(on_stand_in(SANITIZED / "tests/c/test_metal"))


def test_an_older_gpu_declines_the_fast_path():
    result = on_stand_in(PLAIN / "wick", "selftest", "matmul", "softmax", STAND_IN_FAMILY="6")
    assert_selftest_passes(result)
    assert "simdgroup" not in result.stdout


@pytest.mark.parametrize("setting", ["MACOS=14", "HAS_DEFAULT=0", "HAS_LIST=0"])
def test_other_systems(setting):
    command = ["env", f"STAND_IN_{setting}", PLAIN / "wick", "selftest", "map"]
    assert_selftest_passes(on_stand_in(*command))


def test_a_mac_without_a_gpu_is_told_so():
    result = on_stand_in(PLAIN / "wick", "devices", STAND_IN_HAS_DEFAULT="0", STAND_IN_HAS_LIST="0")
    assert result.returncode == 1 and "the metal driver found no device" in result.stderr


def test_the_selftest_reports_a_device_that_fails():
    result = on_stand_in(PLAIN / "wick", "selftest", "map", STAND_IN_FAILING_BATCH="2")
    assert result.returncode == 1
    assert "FAILED" in result.stdout and "a planted GPU failure" in result.stdout

"""Builds for Apple silicon and for Arm Linux with zig, and runs the latter under qemu."""

import re
import shutil
import sys

import pytest
from support import ROOT, run
from support.programs import C_TESTS, assert_passes

pytestmark = pytest.mark.sweep


def cross_build(target, system, programs):
    """By the project's own CMake, with warnings as errors."""
    folder = ROOT / "build" / target
    folder.mkdir(parents=True, exist_ok=True)
    for tool, words in dict(cc=f"cc -target {target}", ar="ar", ranlib="ranlib").items():
        (folder / tool).write_text(f'#!/bin/sh\nexec "{sys.executable}" -m ziglang {words} "$@"\n')
        (folder / tool).chmod(0o755)
    settings = dict(
        CMAKE_SYSTEM_NAME=system,
        CMAKE_SYSTEM_PROCESSOR="arm64",
        CMAKE_C_COMPILER=folder / "cc",
        CMAKE_AR=folder / "ar",
        CMAKE_RANLIB=folder / "ranlib",
        CMAKE_INSTALL_NAME_TOOL=shutil.which("true"),
        CMOCKA_HEADERS=ROOT / "tests/c/bare",
        WICK_DEVELOP="ON",
    )
    options = [f"-D{name}={value}" for name, value in settings.items()]
    for arguments in (
        ["-S", ROOT, "-B", folder, "-G", "Ninja", "-DCMOCKA:STRING=-lm", *options],
        ["--build", folder, "--target", *programs],
    ):
        result = run(["cmake", *arguments], timeout=1200)
        assert result.returncode == 0, result.stdout + result.stderr
    return folder


def test_everything_builds_for_apple_silicon():
    folder = cross_build("aarch64-macos.14.0", "Darwin", ["all"])
    for name in ("libwick.dylib", "wick"):
        binary = (folder / name).read_bytes()
        assert binary[:8] == bytes.fromhex("cffaedfe 0c000001"), "a 64-bit Mach-O file for arm64"
        assert b"dispatchThreadgroups:threadsPerThreadgroup:" in binary


@pytest.mark.skipif(not shutil.which("qemu-aarch64"), reason="qemu-user is not installed")
def test_the_c_tests_pass_on_arm_with_neon():
    programs = [f"test_{name}" for name in C_TESTS]
    folder = cross_build("aarch64-linux-musl", "Linux", programs)
    log = folder / "instructions.log"
    for program in programs:
        trace = ["-d", "in_asm", "-D", log] if program == "test_cpu" else []
        assert_passes(run(["qemu-aarch64", *trace, folder / "tests/c" / program]))
    assert re.search(r"fmla +v\d+\.4s", log.read_text()), "NEON's multiply-add never ran"

"""Builds for Apple silicon and for Arm Linux with zig, and runs the latter under qemu."""

import re
import shutil
import sys

import pytest
import torch
from support import ROOT, run
from support.programs import C_TESTS, assert_passes, macos_wheel

pytestmark = pytest.mark.sweep

MACOS = "aarch64-macos.14.0"
MACH_O_FOR_ARM64 = bytes.fromhex("cffaedfe 0c000001")


def cross_build(target, system, programs):
    """By the project's own CMake, with warnings as errors."""
    folder = ROOT / "build" / target
    folder.mkdir(parents=True, exist_ok=True)
    tools = dict(cc=f"cc -target {target}", cxx=f"c++ -target {target}", ar="ar", ranlib="ranlib")
    for tool, words in tools.items():
        (folder / tool).write_text(f'#!/bin/sh\nexec "{sys.executable}" -m ziglang {words} "$@"\n')
        (folder / tool).chmod(0o755)
    settings = dict(
        CMAKE_SYSTEM_NAME=system,
        CMAKE_SYSTEM_PROCESSOR="arm64",
        CMAKE_C_COMPILER=folder / "cc",
        CMAKE_CXX_COMPILER=folder / "cxx",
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
    folder = cross_build(MACOS, "Darwin", ["all"])
    for name in ("libwick.dylib", "wick"):
        binary = (folder / name).read_bytes()
        assert binary.startswith(MACH_O_FOR_ARM64)
        assert b"dispatchThreadgroups:threadsPerThreadgroup:" in binary

    # The linker finds each symbol of the glue in the real libtorch for macOS, or fails.
    libtorch = macos_wheel(f"torch=={torch.__version__.partition('+')[0]}") / "torch"
    unit, glue = folder / "glue.cpp", folder / "glue.dylib"
    unit.write_text("".join(f'#include "{path}"\n' for path in ROOT.glob("bindings/torch/*.cpp")))
    command = [sys.executable, "-m", "ziglang", "c++", "-target", MACOS, "-std=c++20", "-shared"]
    command += ["-isystem", libtorch / "include", f"-I{ROOT}/include", f"-I{folder}/generated"]
    command += [unit, f"-L{folder}", "-lwick", f"-L{libtorch}/lib", "-ltorch_cpu", "-lc10"]
    result = run([*command, "-o", glue], timeout=1200)
    assert result.returncode == 0, result.stderr
    assert glue.read_bytes().startswith(MACH_O_FOR_ARM64)


@pytest.mark.skipif(not shutil.which("qemu-aarch64"), reason="qemu-user is not installed")
def test_the_c_tests_pass_on_arm_with_neon():
    programs = [f"test_{name}" for name in C_TESTS]
    folder = cross_build("aarch64-linux-musl", "Linux", programs)
    log = folder / "instructions.log"
    for program in programs:
        trace = ["-d", "in_asm", "-D", log] if program == "test_cpu" else []
        assert_passes(run(["qemu-aarch64", *trace, folder / "tests/c" / program]))
    assert re.search(r"fmla +v\d+\.4s", log.read_text()), "NEON's multiply-add never ran"

"""The C programs that `make test` builds, and how to read their verdicts."""

import contextlib
import os
import platform
import re
import shutil
import sys

import pytest

from support import ROOT, run

PLAIN = ROOT / "build/c"
SANITIZED = ROOT / "build/sanitized"
C_TESTS = ["core", "calls", "caches", "supplied", "cpu", "sparse", "replay"]

# The self-test's subjects apart from `formulas`, which is over a hundred kernels.
_ROWS = "".join(path.read_text() for path in sorted(ROOT.glob("cli/workloads/*.c")))
PRIMITIVES = sorted(set(re.findall(r"^ +ROW\((\w+),", _ROWS, re.MULTILINE)))

needs_stand_in = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"),
    reason="the stand-in Metal needs x86-64 Linux",
)


def on_stand_in(*command, **settings):
    return run([ROOT / "tests/metal/run", *command], **settings)


def macos_wheel(requirement):
    """The folder of a package's wheel for Apple silicon, which is downloaded and unpacked once."""
    folder = ROOT / "build/macos-wheels" / requirement
    if not folder.exists():
        draft = folder.with_name(f"draft-{os.getpid()}")
        target = ["--only-binary=:all:", "--platform=macosx_14_0_arm64", "--python-version=3.12"]
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--dest", draft]
        result = run([*pip, *target, requirement])
        assert result.returncode == 0, result.stderr
        (wheel,) = draft.glob("*.whl")
        shutil.unpack_archive(wheel, draft, "zip")
        wheel.unlink()
        with contextlib.suppress(OSError):  # another worker was quicker
            draft.rename(folder)
        shutil.rmtree(draft, ignore_errors=True)
    return folder


def assert_passes(result):
    output = result.stdout + result.stderr
    assert result.returncode == 0, output
    assert re.search(r"PASSED +\] [1-9]", output)


def assert_selftest_passes(result):
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"^[1-9]\d* passed, 0 failed", result.stdout, re.MULTILINE)

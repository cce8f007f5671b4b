"""`make fuzz`, for a moment: each target builds, and gets through its seeds."""

import re
import sys

import pytest
from support import IS_MACOS, ROOT, run


@pytest.mark.sweep
@pytest.mark.skipif(IS_MACOS, reason="Apple's clang has no libFuzzer")
def test_each_fuzzer_runs():
    """One test, because the targets share a build folder."""
    recipes = sorted(ROOT.glob("tests/fuzz/*_seeds.py"))
    assert recipes
    for recipe in recipes:
        name = recipe.name.removesuffix("_seeds.py")
        command = [sys.executable, ROOT / "scripts/fuzz.py", name, 1]
        result = run(command, timeout=1800, WICK_DEVICE=None, WICK_FALLBACK=None)
        assert result.returncode == 0, result.stdout + result.stderr
        assert re.search(r"number_of_executed_units: +[1-9]", result.stderr)

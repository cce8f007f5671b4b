"""Runs the examples of a manual page."""

import os
import re
import sys
from pathlib import Path

from support import ROOT, run


def examples(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run_shell(commands, **settings):
    """In the current folder, with the environment active."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = run(["sh", "-ec", commands], PATH=path, WICK=str(ROOT), **settings)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout

"""Runs the examples of a manual page."""

import os
import re
import sys
from pathlib import Path

from support import ROOT
from support.environments import output_of

README = ROOT / "README.md"


def examples(page, language):
    """`page` is a name in docs, or a whole path."""
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run_python(page):
    """All of a page's examples as one program. Gives the names that it made."""
    names = {}
    exec("".join(examples(page, "python")), names)
    return names


def run_shell(commands, programs=Path(sys.executable).parent, **settings):
    """In the current folder, with an environment's `programs` first on the path."""
    path = f"{programs}{os.pathsep}{os.environ['PATH']}"
    return output_of(["sh", "-ec", commands], PATH=path, WICK=str(ROOT), **settings)

"""Copies of the tree, and new Python environments that have never seen wick."""

import shutil
import sysconfig
import venv
from pathlib import Path

from support import ROOT, run

BUILD_SECONDS = 3600


def output_of(command, **settings):
    result = run(command, timeout=BUILD_SECONDS, **settings)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def copy_of_tree(folder):
    """What a clone would have, if all changes were committed."""
    listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in output_of(["git", "-C", ROOT, *listing]).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


class Environment:
    """It has links to this environment's other packages, which saves downloading torch."""

    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.folder = folder
        (self.packages,) = folder.glob("lib/python*/site-packages")
        for entry in Path(sysconfig.get_path("platlib")).iterdir():
            if "wick" not in entry.name and entry.name != "__pycache__":
                (self.packages / entry.name).symlink_to(entry)

    def run(self, program, *arguments, **settings):
        return output_of([self.folder / "bin" / program, *arguments], PYTHONPATH=None, **settings)

    def pip(self, command, *arguments):
        """Without dependencies, so that nothing behind the links is ever replaced."""
        return self.run("python", "-m", "pip", command, "--no-deps", *arguments)

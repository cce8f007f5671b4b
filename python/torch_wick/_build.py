"""Compiles the package's C++ against what is installed, once.

Neither libtorch nor ExecuTorch has a stable ABI for a backend, so that code travels as source.
"""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from . import _cache

PACKAGE = Path(__file__).resolve().parent
_IS_MACOS = platform.system() == "Darwin"

LIBRARY = PACKAGE / "lib" / ("libwick.dylib" if _IS_MACOS else "libwick.so")


def _fingerprint(revision: str, sources: Sequence[Path]) -> str:
    """Changes with anything that the result depends on."""
    digest = hashlib.sha256(f"{revision} {platform.machine()} {LIBRARY.resolve().name}".encode())
    for path in [Path(__file__), *sources, *sorted(PACKAGE.glob("include/wick/*"))]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _compiler(host: str) -> list[str]:
    command = shlex.split(os.environ.get("CXX") or "c++")
    if not shutil.which(command[0]):
        raise ImportError(
            f"torch_wick needs a C++20 compiler once for {host}, and found no "
            f"{command[0]!r}. Install g++ or Xcode's command line tools, or set CXX."
        )
    version = subprocess.run([*command, "--version"], capture_output=True, text=True, check=False)
    # PyTorch's threads are GNU OpenMP's. Another compiler would bring a second runtime.
    is_gnu = "Free Software Foundation" in version.stdout and not _IS_MACOS
    return [*command, "-fopenmp"] if is_gnu else command


def _compile(host: str, sources: Sequence[Path], flags: Sequence[str], target: Path) -> None:
    command = [
        *_compiler(host),
        *("-std=c++20", "-O2", "-DNDEBUG", "-shared", "-fPIC", "-fvisibility=hidden"),
        *(f"-I{PACKAGE / 'include'}", "-x", "c++", "-", "-o", str(target)),
        *(f"-L{LIBRARY.parent}", "-lwick", *flags),
    ]
    # As one unit, because reading the host's headers takes most of the time.
    unit = "".join(f'#include "{path}"\n' for path in sources if path.suffix == ".cpp")
    print(f"wick: building for {host}, once (up to a minute)", file=sys.stderr)
    result = subprocess.run(command, input=unit, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise ImportError(
            f"torch_wick could not be built for {host}:\n"
            f"{shlex.join(command)}\n{result.stderr[-4000:]}"
        )


def build(host: str, revision: str, sources: Sequence[Path], flags: Sequence[str]) -> Path:
    """The library that `sources` give for `host`, a name and a version."""
    key = f"{host.replace(' ', '-')}-{_fingerprint(revision, sources)}"
    return _cache.fetch(key, lambda target: _compile(host, sources, flags, target))

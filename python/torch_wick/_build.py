"""Compiles the package's C++ against what is installed, once.

Neither libtorch nor ExecuTorch has a stable ABI for a backend, so that code travels as source.
"""

import fcntl
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
_IS_MACOS = platform.system() == "Darwin"

LIBRARY = PACKAGE / "lib" / ("libwick.dylib" if _IS_MACOS else "libwick.so")


def _cache_folder() -> Path:
    if chosen := os.environ.get("WICK_CACHE_DIR"):
        return Path(chosen)
    usual = Path.home() / ("Library/Caches" if _IS_MACOS else ".cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or usual) / "wick"


def _fingerprint(revision: str, sources: Sequence[Path]) -> str:
    """Changes with anything that the result depends on."""
    digest = hashlib.sha256(f"{revision} {platform.machine()}".encode())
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
    draft = target.with_suffix(".draft")
    command = [
        *_compiler(host),
        *("-std=c++20", "-O2", "-DNDEBUG", "-shared", "-fPIC", "-fvisibility=hidden"),
        *(f"-I{PACKAGE / 'include'}", "-x", "c++", "-", "-o", str(draft)),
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
    draft.replace(target)


def build(host: str, revision: str, sources: Sequence[Path], flags: Sequence[str]) -> Path:
    """The library that `sources` give for `host`, a name and a version.

    Of several processes that need it, one compiles and the others wait.
    """
    name = f"{host.replace(' ', '-')}-{_fingerprint(revision, sources)}.so"
    target = _cache_folder() / "glue" / name
    if target.exists():
        return target
    try:
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = target.with_suffix(".lock").open("w")
    except OSError as error:
        raise ImportError(
            f"torch_wick cannot write to {target.parent}: {error.strerror}. "
            "Set WICK_CACHE_DIR to a folder that it may use."
        ) from error
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not target.exists():
            _compile(host, sources, flags, target)
    return target

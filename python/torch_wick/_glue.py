"""Compiles the C++ glue against the installed PyTorch, once.

libtorch has no stable ABI for a device, so the package carries the glue as source.
"""

import fcntl
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import torch

_PACKAGE = Path(__file__).resolve().parent
_TORCH = Path(torch.__file__).resolve().parent
_IS_MACOS = platform.system() == "Darwin"
_OLDEST_TORCH = "2.11.0.dev0"

LIBRARY = _PACKAGE / "lib" / ("libwick.dylib" if _IS_MACOS else "libwick.so")


def _cache_folder() -> Path:
    if chosen := os.environ.get("WICK_CACHE_DIR"):
        return Path(chosen)
    usual = Path.home() / ("Library/Caches" if _IS_MACOS else ".cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or usual) / "wick"


def _fingerprint() -> str:
    """Changes with anything that the compiled glue depends on."""
    digest = hashlib.sha256(f"{torch.version.git_version} {platform.machine()}".encode())
    sources = [*_PACKAGE.glob("glue/*"), *_PACKAGE.glob("include/wick/*")]
    for path in [Path(__file__), *sorted(sources)]:
        digest.update(path.read_bytes())
    return f"torch-{torch.__version__}-{digest.hexdigest()[:16]}"


def _compiler() -> list[str]:
    command = shlex.split(os.environ.get("CXX") or "c++")
    if not shutil.which(command[0]):
        raise ImportError(
            f"torch_wick needs a C++20 compiler once for each PyTorch version, and found no "
            f"{command[0]!r}. Install g++ or Xcode's command line tools, or set CXX."
        )
    version = subprocess.run([*command, "--version"], capture_output=True, text=True, check=False)
    # PyTorch's threads are GNU OpenMP's. Another compiler would bring a second runtime.
    is_gnu = "Free Software Foundation" in version.stdout and not _IS_MACOS
    return [*command, "-fopenmp"] if is_gnu else command


def _compile(target: Path) -> None:
    draft = target.with_suffix(".draft")
    command = [
        *_compiler(),
        *("-std=c++20", "-O2", "-DNDEBUG", "-shared", "-fPIC", "-fvisibility=hidden"),
        *(
            "-isystem",
            str(_TORCH / "include"),
            f"-I{_PACKAGE / 'include'}",
            f"-I{_PACKAGE / 'glue'}",
        ),
        *("-x", "c++", "-", "-o", str(draft)),
        *(f"-L{LIBRARY.parent}", "-lwick", f"-L{_TORCH / 'lib'}", "-ltorch_cpu", "-lc10"),
    ]
    # As one unit, because reading PyTorch's headers takes most of the time.
    unit = "".join(f'#include "{path.name}"\n' for path in sorted(_PACKAGE.glob("glue/*.cpp")))
    print(f"wick: building for torch {torch.__version__}, once (about a minute)", file=sys.stderr)
    result = subprocess.run(command, input=unit, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise ImportError(
            f"torch_wick could not be built for torch {torch.__version__}:\n"
            f"{shlex.join(command)}\n{result.stderr[-4000:]}"
        )
    draft.replace(target)


def build() -> Path:
    """The compiled glue. Of several processes that need it, one compiles and the others wait."""
    if torch.__version__ < _OLDEST_TORCH:
        raise ImportError(f"torch_wick needs torch 2.11 or later, got {torch.__version__}")
    target = _cache_folder() / "glue" / f"{_fingerprint()}.so"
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
            _compile(target)
    return target

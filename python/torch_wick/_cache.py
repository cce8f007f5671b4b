"""Compiled libraries on disk. Any trouble here only costs a compile.

A library is code, so only files that no other user could have written count. Each has a hash of its
content in its name, and appears by renaming.
"""

import atexit
import contextlib
import fcntl
import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

MOST_FILES = 16


def _root() -> Path:
    if chosen := os.environ.get("WICK_CACHE_DIR"):
        return Path(chosen).absolute()
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(usual)).absolute() / "wick"


def _is_private(path: Path) -> bool:
    """Root is trusted too, so that an image can hold libraries for its users."""
    status = path.lstat()
    return status.st_uid in (0, os.geteuid()) and not status.st_mode & 0o022


def _name_for(key: str, library: Path) -> str:
    return f"{key}-{hashlib.sha256(library.read_bytes()).hexdigest()[:16]}.so"


def _find(folder: Path, key: str) -> Path | None:
    with contextlib.suppress(OSError):
        for path in folder.iterdir() if _is_private(folder.resolve()) else ():
            is_candidate = path.name.startswith(key) and path.is_file() and _is_private(path)
            if is_candidate and path.name == _name_for(key, path):
                with contextlib.suppress(OSError):
                    os.utime(path)
                return path
    return None


@contextlib.contextmanager
def _turn_in(folder: Path) -> Iterator[None]:
    """Makes the folder and locks it, as far as that is possible."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, descriptor)
            if _is_private(folder.resolve()):
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _store(folder: Path, key: str, library: Path) -> Path:
    if not _is_private(folder.resolve()):
        raise PermissionError("other users may write there")
    stored = sorted(folder.glob("*.so*"), key=lambda path: -path.lstat().st_mtime)
    for path in stored[MOST_FILES - 1 :]:
        path.unlink(missing_ok=True)
    target = folder / _name_for(key, library)
    draft = target.with_suffix(f".so.{os.getpid()}")
    try:
        shutil.copyfile(library, draft)
        draft.chmod(0o755)
        return draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def fetch(key: str, compile_to: Callable[[Path], None]) -> Path:
    """The library for `key`. Of several processes that lack it, one compiles and the rest wait."""
    folder = _root() / "glue"
    if found := _find(folder, key):
        return found
    with _turn_in(folder):
        if found := _find(folder, key):
            return found
        scratch = Path(tempfile.mkdtemp(prefix="wick-"))
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
        library = scratch / f"{key}.so"
        compile_to(library)
        try:
            return _store(folder, key, library)
        except OSError as error:
            print(
                f"wick: cannot keep the build in {folder}: {error.strerror or error}. "
                "Set WICK_CACHE_DIR to a folder of your own, or each process builds again.",
                file=sys.stderr,
            )
            return library

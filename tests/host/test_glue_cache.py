"""The cache of compiled glue, with a compiler that only writes some bytes."""

import errno
import multiprocessing
import os
import shutil
import time

import pytest
from torch_wick import _cache

CONTENT = b"a library" * 100


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("WICK_CACHE_DIR", str(tmp_path / "a cache"))
    return tmp_path / "a cache/glue"


def compiles(key="key", seconds=0):
    """Whether fetching a library took a compile."""
    targets = []

    def compile_to(target):
        targets.append(target)
        time.sleep(seconds)
        target.write_bytes(CONTENT)

    assert _cache.fetch(key, compile_to).read_bytes() == CONTENT
    return bool(targets)


def test_a_library_is_compiled_once_into_a_private_folder(folder):
    assert compiles() and not compiles() and compiles("other")
    assert [path.stat().st_mode & 0o777 for path in (folder, folder.parent)] == [0o700] * 2


@pytest.mark.filterwarnings("ignore:.*fork")
def test_of_several_processes_one_compiles(folder):
    with multiprocessing.get_context("fork").Pool(4) as pool:
        assert sum(pool.starmap(compiles, [("key", 0.3)] * 4, chunksize=1)) == 1


HARMS = {
    "cut short": lambda path: path.write_bytes(CONTENT[:-1]),
    "changed": lambda path: path.write_bytes(CONTENT.upper()),
    "open to others": lambda path: path.chmod(0o777),
    "a pipe": lambda path: (path.unlink(), os.mkfifo(path)),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_harmed_library_is_replaced(folder, harm):
    compiles()
    HARMS[harm](*folder.iterdir())
    assert compiles() and not compiles()


def test_a_folder_that_others_may_write_is_not_used(folder, capsys):
    compiles()
    folder.chmod(0o777)
    assert compiles() and compiles()
    assert "other users may write there. Set WICK_CACHE_DIR" in capsys.readouterr().err


def test_a_folder_that_cannot_be_made_only_costs_time(monkeypatch, capsys):
    monkeypatch.setenv("WICK_CACHE_DIR", "/dev/null/wick")
    assert compiles() and compiles()
    assert "Set WICK_CACHE_DIR" in capsys.readouterr().err


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_disk_only_costs_time(folder, monkeypatch, capsys, code):
    def copy_a_part(_, target):
        target.write_bytes(CONTENT[:10])
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(shutil, "copyfile", copy_a_part)
    assert compiles()
    assert os.strerror(code) in capsys.readouterr().err and not list(folder.iterdir())


def test_the_libraries_used_longest_ago_make_room(folder):
    compiles()
    for number in range(_cache.MOST_FILES + 3):
        assert compiles(f"{number:03}") and not compiles()
        time.sleep(0.02)  # a file's time may be coarse
    assert len(list(folder.iterdir())) == _cache.MOST_FILES and compiles("000")

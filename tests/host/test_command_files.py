"""The command's tensor files: their variety, their damage, and outputs that are whole or absent."""

import functools
import io
import json
import os
import pickle
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from support import IS_MACOS, command, run
from support.command import WICK, assert_fails, assert_succeeds, save
from support.programs import SANITIZED
from torch.export import Dim

wick = functools.partial(command.wick, program=SANITIZED / "wick")
X = np.arange(24, dtype="f").reshape(2, 3, 4)


@pytest.fixture(scope="module")
def doubler(tmp_path_factory):
    path = tmp_path_factory.mktemp("doubler") / "doubler.pt2"
    return save(lambda x: x * 2, (torch.tensor(X),), path, (dict.fromkeys(range(3), Dim.DYNAMIC),))


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(write, *contents, **options):
    file = io.BytesIO()
    write(file, *contents, **options)
    return file.getvalue()


def npy(descr="'<f4'", order="False", shape="(2, 3, 4)", elements=X.data, header=None):
    header = header or f"{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}\n"
    return b"\x93NUMPY\2\0" + len(header).to_bytes(4, "little") + header.encode() + elements


def entry(start=0, **changes):
    return {"dtype": "F32", "shape": X.shape, "data_offsets": [start, start + X.nbytes]} | changes


def safetensors(header, elements=X.data):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + elements


def assert_doubled(path="out"):
    assert np.array_equal(load_file(path)["output0"], 2 * X)


VARIETY = {
    **{f"version {n}": written(np.lib.format.write_array, X, (n, 0)) for n in (1, 2, 3)},
    "fortran": written(np.save, np.asfortranarray(X)),
    "big-endian fortran": written(np.save, np.asfortranarray(X.astype(">f4"))),
    "python 2": npy(shape="(2L, 3L, 4L)"),
    "another writer": npy(header='{"shape":(2,3,4,),"fortran_order":False,"descr":"=f4"}'),
    "unaligned, with metadata": safetensors({"__metadata__": {"a": "b"}, "é\n": entry()}),
}


@pytest.mark.parametrize("name", VARIETY)
def test_ordinary_variety_is_read_from_a_file_and_from_a_pipe(name, doubler):
    Path("mèche d'été").mkdir()
    Path("mèche d'été/a model").write_bytes(doubler.read_bytes())
    Path("mèche d'été/entrée 1").write_bytes(VARIETY[name])
    model, given, out = (f"mèche d'été/{each}" for each in ("a model", "entrée 1", "é" * 127))
    assert_succeeds(wick("run", model, given, "-o", out))
    assert_doubled(out)
    piped = [WICK, "run", doubler, "/dev/stdin", "-o", "/dev/stdout"]
    result = subprocess.run(piped, input=VARIETY[name], stdout=subprocess.PIPE, check=True)
    assert result.stdout == Path(out).read_bytes()


def test_each_dtype_is_read_in_the_other_byte_order_and_true_is_any_byte():
    arrays = [np.array([1, -2, 300], code) for code in "i2 i4 i8 f2 f4 f8".split()]
    arrays += [np.array([1 + 2j, -3j], "c8"), np.array([1 + 2j, -3j], "c16")]
    for i, array in enumerate(arrays):
        np.save(f"{i}.npy", array.astype(array.dtype.newbyteorder()))
    Path("8.npy").write_bytes(npy("'|b1'", shape="(3,)", elements=b"\0\2\xff"))
    tensors = (*map(torch.from_numpy, arrays), torch.tensor([False, True, True]))

    def model(*all):
        return [torch.view_as_real(x) * 1 if x.is_complex() else x * 1 for x in all]

    save(model, tensors, "m.pt2")
    assert_succeeds(wick("run", "m.pt2", *(f"{i}.npy" for i in range(9)), "-o", "out"))
    expected = {f"output{i}": y for i, y in enumerate(model(*tensors))}
    torch.testing.assert_close(load_file("out"), expected, rtol=0, atol=0)


def test_tensors_are_taken_in_the_order_of_their_names():
    names = ["x", "x1", "x1a", "x2", "x10", "x10.2", "x10.11", "x19", "x100", "xa"]
    save_file({name: torch.tensor([i]) for i, name in enumerate(names)}, "all")
    save(lambda *all: torch.cat(all), tuple(torch.tensor([0]) for _ in names), "m.pt2")
    assert_succeeds(wick("run", "m.pt2", "all", "-o", "out"))
    assert load_file("out")["output0"].tolist() == list(range(len(names)))


TWICE = f'{{"x":{json.dumps(entry())},"x":{json.dumps(entry(96))}}}'.encode()
BAD_FILES = [
    (b"", "is empty"),
    (b"1.0, 2.0, 3.0\n", "is of another kind. Expected a .npy or a .safetensors"),
    (written(np.savez, X), "is a zip archive, such as a .npz"),
    (written(lambda file: torch.save(X, file)), "a file of torch.save"),
    (pickle.dumps(X), "is a pickle, which wick never loads"),
    (written(np.save, np.array([{}])), "holds pickled objects"),
    (written(np.save, np.zeros(1, [("shape", "f")])), r"the dtype \[\('shape', '<f4'\)\], which"),
    (written(np.save, X.astype("u4")), "the dtype '<u4', which wick lacks"),
    (b"\x93NUMPY\4\0" + npy()[8:], "version 4 of .npy"),
    (b"\x93NUMPY\2\0\xff\xff\xff\xff", "a header of 4294967295 bytes, and the limit is 65536"),
    (npy(order="1"), "lacks a dtype, an order or a shape"),
    (npy(shape="(-2, -3, 4)"), "lacks a dtype, an order or a shape"),
    (npy(shape=(1,) * 17), "more than 16 dimensions"),
    (npy(shape=(2**62 + 24,)), "no tensor has the sizes"),
    (npy(shape=(0, 10**30), elements=b""), "no tensor has the sizes"),
    (npy(shape=(2**40,)), "cut short: expected 4398046511104 more bytes, found 96"),
    (npy() + npy(), "goes on after its last element"),
    (b"\xff" * 8 + b"{}", "a header of 18446744073709551615 bytes, and the limit is 16777216"),
    (safetensors(b'{"x":'), "not valid JSON"),
    (safetensors(b'{"x":' + b"[" * 100_000), "too much nesting"),
    (safetensors({"x": 7}), '"x" lacks a dtype, a shape or its offsets'),
    (safetensors({"x": entry(-96)}), "lacks a dtype, a shape or its offsets"),
    (safetensors({"x": entry(dtype="F8_E5M2")}), "the dtype F8_E5M2, which wick lacks"),
    (safetensors({"x": entry(shape=[-2, -3, 4])}), "no tensor has the sizes"),
    (safetensors({"x": entry(shape=[2**32, 2**32])}), "no tensor has the sizes"),
    (safetensors({"x": entry(shape=[1] * 17)}), "more than 16 dimensions"),
    (safetensors({"x": entry(shape=[25])}), r'"x" is float32 \[25\], and has 96 bytes'),
    (safetensors({"x": entry(2**63 - 97)}), 'expected "x" to start at byte 0'),
    (safetensors({"x": entry(), "y": entry(92)}), 'expected "y" to start at byte 96, got 92'),
    (safetensors({"x": entry()}) + b"\0", "goes on after its last element"),
    (safetensors(TWICE, 2 * X.tobytes()), 'has "x" twice'),
]


@pytest.mark.parametrize(("contents", "reason"), BAD_FILES, ids=range(len(BAD_FILES)))
def test_a_bad_file_is_named_with_the_cause(contents, reason, doubler):
    Path("bad").write_bytes(contents)
    result = wick("run", doubler, "bad", "-o", "out")
    assert_fails(result, reason)
    assert " bad " in result.stderr and os.listdir() == ["bad"]


@pytest.mark.parametrize("whole", [npy(), safetensors({"x": entry()})], ids=["npy", "safetensors"])
def test_a_file_or_a_pipe_that_is_cut_anywhere_is_an_error(whole, doubler):
    for length in range(1, len(whole)):
        Path("cut").write_bytes(whole[:length])
        words = [WICK, "run", doubler, "cut" if length % 2 else "/dev/stdin", "-o", "out"]
        result = subprocess.run(words, input=whole[:length], capture_output=True)
        assert result.returncode == 1 and b"is cut short" in result.stderr, length


def write_sparsely(path, start, size_bytes, end=b""):
    with open(path, "wb") as file:
        file.write(start)
        file.truncate(size_bytes - len(end))
        file.seek(0, os.SEEK_END)
        file.write(end)


@pytest.mark.parametrize(
    ("start", "reason"),
    [
        (b"", "of another kind"),
        (npy(shape=(2**35,)), "cut short"),
        (safetensors({"x": entry(shape=[2**35], data_offsets=[0, 2**37])}), "cut short"),
    ],
    ids=["zeros", "npy", "safetensors"],
)
def test_a_huge_bad_file_is_refused_unread(start, reason, doubler):
    write_sparsely("huge", start, 2**36)
    limited = ["sh", "-c", 'ulimit -t 1; exec "$@"', "sh", WICK]
    assert_fails(run([*limited, "run", doubler, "huge", "-o", "out"]), reason)
    os.remove("huge")


@pytest.mark.sweep
@pytest.mark.parametrize("kind", ["npy", "safetensors"])
def test_a_file_may_have_more_than_4_gib(kind):
    count = 2**32 + 8
    header = {"x": {"dtype": "U8", "shape": [count], "data_offsets": [0, count]}}
    start = (
        npy("'|u1'", shape=(count,), elements=b"") if kind == "npy" else safetensors(header, b"")
    )
    write_sparsely("huge", start, len(start) + count, b"\1\2\3")
    shapes = ({0: Dim("count", min=5)},)
    save(lambda x: x[-4:] + 1, (torch.ones(9, dtype=torch.uint8),), "m.pt2", shapes)
    assert_succeeds(command.wick("run", "m.pt2", "huge", "-o", "out"))
    os.remove("huge")
    assert load_file("out")["output0"].tolist() == [1, 2, 3, 4]


def test_a_name_from_a_file_cannot_steer_the_terminal(doubler):
    name = "\x1b[2J\x07\r\x7f\x9b\u202e\nwick: é".encode()
    header = json.dumps({name.decode() + "?": 7}).encode().replace(b"?", b"\xff")
    Path("bad").write_bytes(safetensors(header))
    shown = r'"\x1b[2J\x07\x0d\x7f\xc2\x9b\xe2\x80\xae\x0awick: é\xff"'
    assert shown in wick("run", doubler, "bad", "-o", "out").stderr


WRITERS = pytest.mark.parametrize("words", ["run -o", "bench --trace"])


@WRITERS
@pytest.mark.parametrize("is_killed", [False, True])
def test_a_write_that_fails_half_way_leaves_the_older_file(words, is_killed, doubler):
    def allow_little():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if is_killed else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    np.save("x.npy", X)
    Path("out").write_text("precious")
    line = [WICK, *words.split(), "out", doubler, "x.npy"]
    result = subprocess.run(line, preexec_fn=allow_little, capture_output=True, text=True)
    if is_killed:
        assert result.returncode == -signal.SIGXFSZ
    else:
        assert_fails(result, "cannot write out: File too large")
    assert Path("out").read_text() == "precious" and sorted(os.listdir()) == ["out", "x.npy"]


@WRITERS
def test_a_place_that_cannot_be_written_is_found_before_the_model_is_read(words):
    assert_fails(wick(*words.split(), "no/out", "missing.pt2"), "cannot write no/out")
    assert_fails(wick(*words.split(), ".", "missing.pt2"), "it is a folder")


@pytest.mark.skipif(IS_MACOS, reason="needs /dev/full")
def test_a_full_disk_is_an_error(doubler):
    np.save("x.npy", X)
    assert_fails(wick("run", doubler, "x.npy", "-o", "/dev/full"), "No space left")
    full = ["sh", "-c", 'exec "$@" >/dev/full', "sh", WICK]
    assert_fails(run([*full, "bench", doubler, "x.npy", "--trace", "t"]), "cannot write the output")
    assert os.listdir() == ["x.npy"]


def stop_while_writing(line):
    """The process, stopped while its draft exists. It starts again if it was too quick."""
    for _ in range(20):
        Path("out").write_text("precious")
        no_core = functools.partial(resource.setrlimit, resource.RLIMIT_CORE, (0, 0))
        process = subprocess.Popen(line, preexec_fn=no_core)
        while process.poll() is None and len(os.listdir()) == 1:
            time.sleep(0.001)
        process.send_signal(signal.SIGSTOP)
        if process.returncode is None:
            os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if len(os.listdir()) == 2:
            return process
        process.kill()
        process.wait()
    raise AssertionError("no draft was seen")


@pytest.mark.skipif(not hasattr(os, "waitid"), reason="needs os.waitid")
def test_a_signal_leaves_the_older_file_and_no_draft(tmp_path_factory):
    path = tmp_path_factory.mktemp("wide") / "wide.pt2"
    save(lambda x: x.expand(1 << 24) + 1, (torch.tensor(1.0),), path)
    for number in {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}:
        if signal.getsignal(number) == signal.SIG_IGN:  # as in a shell's background job
            continue
        process = stop_while_writing([WICK, "run", path, "1", "-o", "out"])
        process.send_signal(number)
        process.send_signal(signal.SIGCONT)
        assert process.wait() == -number
        assert os.listdir() == ["out"] and Path("out").read_text() == "precious"


def test_a_link_stays_a_link_and_a_file_keeps_its_mode(doubler):
    np.save("x.npy", X)
    Path("out").touch(0o640)
    Path("link").symlink_to("out")
    assert_succeeds(wick("run", doubler, "x.npy", "-o", "link"))
    assert_doubled()
    assert Path("link").is_symlink() and Path("out").stat().st_mode & 0o777 == 0o640

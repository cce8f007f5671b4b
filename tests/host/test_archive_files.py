"""A .pt2 file as a container: zipped by any tool, damaged, too large, or of another kind."""

import gzip
import io
import itertools
import os
import pickle
import random
import resource
import shutil
import struct
import subprocess
import zipfile
import zlib
from zipfile import ZIP_DEFLATED, ZIP_STORED

import numpy as np
import pytest
import safetensors.torch
import torch
import torch_wick
from support import packages
from support.archives import graph_members, load, meta, node, pack, unpack
from support.command import assert_fails, assert_succeeds, wick
from support.exports import save_plainly
from torch import nn

X = torch.arange(12.0).view(4, 3)
MODEL = "models/model.json"


@pytest.fixture(scope="module")
def model():
    return nn.Linear(3, 50).requires_grad_(False)


@pytest.fixture(scope="module")
def original(model, tmp_path_factory):
    return save_plainly(model, (X,), tmp_path_factory.mktemp("archive") / "m.pt2")


def run(path):
    """`wick run` on X. No file takes it a second of the processor's time."""
    np.save(path.with_name("x.npy"), X)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = wick(
        "run", path, path.with_name("x.npy"), "-o", path.with_name("y"), "--device", "cpu"
    )
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before.ru_utime < 1
    return result


def assert_runs(path, model):
    assert_succeeds(run(path))
    outputs = safetensors.torch.load_file(path.with_name("y"))
    torch.testing.assert_close(outputs["output0"], model(X))
    torch.testing.assert_close(torch_wick.load(path)(X), model(X))


def assert_refused(tmp_path, data, reason):
    (tmp_path / "m.pt2").write_bytes(data)
    assert_fails(run(tmp_path / "m.pt2"), reason)
    assert not (tmp_path / "y").exists()


def test_any_name_will_do(original, model, tmp_path):
    (tmp_path / "mes modèles").mkdir()
    assert_runs(shutil.copy(original, tmp_path / "mes modèles/été 2.bin"), model)


@pytest.mark.parametrize("folder", ["", "m/", "./", "mes modèles/m/"])
@pytest.mark.parametrize("method", [ZIP_STORED, ZIP_DEFLATED])
def test_a_file_may_be_zipped_again(original, model, tmp_path, folder, method):
    (tmp_path / "m.pt2").write_bytes(pack(unpack(original), method, folder))
    assert_runs(tmp_path / "m.pt2", model)


class Pipe(io.BytesIO):
    """What is zipped into this has its sizes after its data, in descriptors."""

    def seek(self, *place):
        raise OSError


def test_a_zip_may_hold_more_than_the_model(original, model, tmp_path):
    pipe = Pipe()
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(pipe, "w", ZIP_DEFLATED) as archive:
        archive.comment = b"a comment"
        archive.writestr("README", "first, and outside the folder")
        archive.writestr("m/", "")
        archive.writestr(f"m/extra/{MODEL}", "[]")
        for name in source.namelist():
            archive.writestr("__MACOSX/{}/._{}".format(*os.path.split(name)), b"\0\5\26\7")
            with archive.open(name, "w", force_zip64=True) as member:
                member.write(source.read(name))
    assert b"PK\7\10" in pipe.getvalue()
    (tmp_path / "m.pt2").write_bytes(pipe.getvalue())
    assert_runs(tmp_path / "m.pt2", model)


@pytest.mark.skipif(not shutil.which("zip"), reason="needs the zip program")
@pytest.mark.parametrize(
    "command", ["zip -r m.pt2 m", "zip -r -fz m.pt2 m", "cd m; zip -9r - . | cat > ../m.pt2"]
)
def test_the_zip_program_will_do(original, model, tmp_path, command):
    shutil.unpack_archive(original, tmp_path, "zip")
    subprocess.run(command, shell=True, cwd=tmp_path, check=True, capture_output=True)
    assert_runs(tmp_path / "m.pt2", model)


def test_an_aotinductor_package_may_be_zipped_again(tmp_path):
    (tmp_path / "m.pt2").write_bytes(pack(unpack(packages.mixed()), ZIP_DEFLATED, folder=""))
    images = torch.ones(2, 3, 6, 6)
    found = packages.run(tmp_path / "m.pt2", [images], tmp_path)
    torch.testing.assert_close(found, list(packages.Mixed()(images)), rtol=1e-4, atol=1e-4)


def giving_bytes(count):
    """Members that lack only data/weights/w, of which the output is a copy."""
    described = dict.fromkeys("wy", meta(count, dtype=torch.uint8))
    return graph_members([node("clone.default", "y", self="w")], [], ["y"], described, ["w"])


def with_entry(data, **fields):
    """Changes what the directory says of the last member."""
    data = bytearray(data)
    places = dict(flags=(8, "H"), method=(10, "H"), crc=(16, "I"), size=(24, "I"), header=(42, "I"))
    for name, value in fields.items():
        offset, form = places[name]
        struct.pack_into(f"<{form}", data, data.rindex(b"PK\1\2") + offset, value)
    return bytes(data)


def holding_stream(stream, content):
    data = pack(giving_bytes(len(content)) | {"data/weights/w": stream})
    return with_entry(data, method=ZIP_DEFLATED, size=len(content), crc=zlib.crc32(content))


def deflated(content, level=6, strategy=zlib.Z_DEFAULT_STRATEGY):
    packer = zlib.compressobj(level, wbits=-15, strategy=strategy)
    start = packer.compress(content[:9]) + packer.flush(zlib.Z_SYNC_FLUSH)
    return start + packer.compress(content[9:]) + packer.flush()


def test_all_that_zlib_deflates_is_inflated():
    generator = random.Random(0)
    noise = generator.randbytes(32000)
    skewed = bytes(generator.choices(range(256), [1.6**-i + 1e-5 for i in range(256)], k=70000))
    repeats = b"".join(noise[3 * n : 4 * n] * 2 for n in range(300))
    strategies = [zlib.Z_DEFAULT_STRATEGY, zlib.Z_FIXED, zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE]
    for content in [b"", b"a", bytes(1 << 20), noise * 3, skewed, repeats]:
        for level, strategy in itertools.product([0, 1, 9], strategies):
            (result,) = load(holding_stream(deflated(content, level, strategy), content)).run(
                [], to_host=True
            )
            assert result.numpy().tobytes() == content


def test_a_damaged_stream_never_gives_other_bytes():
    content = bytes(random.Random(0).choices(b"aaaaaaabbbcd", k=300))
    stream = deflated(content)
    flipped = [stream[:i] + bytes([stream[i] ^ 1]) + stream[i + 1 :] for i in range(len(stream))]
    for damaged in flipped + [stream[:i] for i in range(len(stream))]:
        with pytest.raises(RuntimeError, match=r"w does not inflate|w fails its checksum"):
            load(holding_stream(damaged, content))


def test_inflated_state_survives_a_reset(tmp_path):
    """The pages of a mapped file are dropped once they are copied. Other memory must not be."""
    nodes = [node("add_.Scalar", "y", self="w", other={"as_int": 1})]
    members = graph_members(nodes, [], ["y"], dict.fromkeys("wy", meta(9999)), ["w"])
    members["data/weights/w"] = np.full(9999, 7, np.float32).tobytes()
    (tmp_path / "m.pt2").write_bytes(pack(members, ZIP_DEFLATED))
    program = torch_wick._program.Handle(str(tmp_path / "m.pt2"), -1)
    assert program.run([])[0].eq(8).all()
    program.reset()
    assert program.run([])[0].eq(8).all()


class Holes(io.FileIO):
    """A file in which long runs of zeros take no room."""

    def write(self, data):
        if len(data) < 1 << 20 or np.frombuffer(data, np.uint8).any():
            return super().write(data)
        self.seek(len(data), os.SEEK_CUR)
        return len(data)


@pytest.mark.sweep
def test_a_file_and_a_tensor_may_pass_4_gib(tmp_path):
    piece, count = bytes(1 << 24), 257
    total = count * len(piece) + 3
    described = dict(w=meta(total, dtype=torch.uint8), x=meta(4, 3), y=meta(4, 3), b=meta(3))
    nodes = [
        node("slice.Tensor", "end", self="w", start={"as_int": total - 3}),
        node("add.Tensor", "sum", self="x", other="end"),
        node("mul.Tensor", "y", self="sum", other="b"),
    ]
    rest = graph_members(nodes, ["x"], ["y"], described, ["w", "b"])
    rest["data/weights/b"] = np.float32([1, 2, 4]).tobytes()
    with Holes(tmp_path / "m.pt2", "w") as file, zipfile.ZipFile(file, "w") as archive:
        first = zipfile.ZipInfo("m/data/weights/w")
        first.extra = struct.pack("<HH", 0x4246, 58) + bytes(58)  # aligns it, as PyTorch does
        with archive.open(first, "w", force_zip64=True) as member:
            for part in [piece] * count + [b"\5\6\7"]:
                member.write(part)
        with zipfile.ZipFile(io.BytesIO(pack(rest))) as source:
            for name in source.namelist():
                archive.writestr(name, source.read(name))
    assert (tmp_path / "m.pt2").stat().st_size > 1 << 32
    assert_succeeds(run(tmp_path / "m.pt2"))
    expected = (X + torch.tensor([5, 6, 7])) * torch.tensor([1, 2, 4])
    assert safetensors.torch.load_file(tmp_path / "y")["output0"].equal(expected)


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def overlapping(whole):
    """Its directory lists each member twice."""
    directory = whole[whole.index(b"PK\1\2") : -22]
    end = bytearray(whole[-22:])
    end[10] *= 2
    return whole[:-22] + directory + end


def with_members(count):
    """The records that end a zip file, after room for a directory."""
    end = struct.pack("<4s28xQ8xQ", b"PK\6\6", count, 0)
    return (
        b"PK".ljust(46 * count)
        + end
        + struct.pack("<4s4xQ4x", b"PK\6\7", 46 * count)
        + b"PK\5\6".ljust(22, b"\0")
    )


def with_graph(members, **parts):
    members[MODEL]["graph_module"]["graph"].update(parts)
    return pack(members)


CHECKPOINT = r"a checkpoint from torch\.save.*torch\.export\.save"
REFUSALS = {
    "empty": (lambda m: b"", "got an empty file"),
    "text": (lambda m: b"hello", "no zip file"),
    "cut": (lambda m: pack(m)[:-30], "cut short"),
    "stub": (lambda m: b"PK\3", "cut short"),
    "gap": (lambda m: pack(m)[:100] + pack(m)[200:], "damaged"),
    "checkpoint": (lambda m: written(lambda f: torch.save({"x": X}, f)), CHECKPOINT),
    "legacy": (
        lambda m: written(lambda f: torch.save(X, f, _use_new_zipfile_serialization=False)),
        CHECKPOINT,
    ),
    "script": (
        lambda m: pack({"data.pkl": b"", "constants.pkl": b""}),
        r"TorchScript.*torch\.export",
    ),
    "pickle": (lambda m: pickle.dumps([1]), r"a pickle.*torch\.export"),
    "npy": (lambda m: written(lambda f: np.save(f, X)), r"got a \.npy file"),
    "safetensors": (lambda m: safetensors.torch.save({"x": X}), r"got a \.safetensors file"),
    "gzip": (lambda m: gzip.compress(pack(m)), "gzip file. Unpack it"),
    "nested": (lambda m: pack({"m.pt2": pack(m)}, folder=""), "inside. Unpack it"),
    "no members": (lambda m: pack({}), "no models/model.json"),
    "bzip2": (lambda m: pack(m, zipfile.ZIP_BZIP2), "method 12, and wick reads only deflate"),
    "encrypted": (lambda m: with_entry(pack(m), flags=1), "encrypted"),
    "beyond": (lambda m: with_entry(pack(m), header=1 << 31), "damaged"),
    "overlap": (lambda m: overlapping(pack(m | {"x": bytes(99999)})), "damaged"),
    "boast": (lambda m: with_entry(pack(m, ZIP_DEFLATED), size=1 << 31), "damaged"),
    "checksum": (
        lambda m: with_entry(pack(m | {"extra/a": b"a"}, ZIP_DEFLATED), crc=1),
        "extra/a fails its checksum",
    ),
    "bomb": (
        lambda m: pack(m | {MODEL: b" " * (30 << 20)}, ZIP_DEFLATED),
        r"inflates to 31457280 bytes, and \d+ is the most",
    ),
    "members": (lambda m: with_members(1000001), "1000001 members, and 1000000 is the most"),
    "json": (
        lambda m: with_entry(pack({MODEL: bytes(1 << 21)}), method=8, size=1 + (1 << 30)),
        "JSON may have 1073741824",
    ),
    "nesting": (lambda m: pack(m | {MODEL: b"[" * 99999}), "nesting: 256 levels are the most"),
    "nodes": (
        lambda m: with_graph(m, nodes=[{}] * 1000001),
        "1000001 nodes, and 1000000 is the most",
    ),
    "nodes, unparsed": (
        lambda m: pack(m | {MODEL: b'{"target": 0},' * 1000001}),
        "more than 1000000 nodes",
    ),
    "rank": (
        lambda m: with_graph(m, tensor_values={"p_weight": meta(*[1] * 17)}),
        "17 dimensions, and 16 is the most",
    ),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_the_command_names_the_cause_at_once(original, tmp_path, case):
    make, reason = REFUSALS[case]
    assert_refused(tmp_path, make(unpack(original)), reason)


def test_what_would_not_fit_in_memory_is_not_inflated(tmp_path):
    count = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") // 1000
    with Holes(tmp_path / "m.pt2", "w") as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("m/data/weights/w", b"")
        (entry,) = archive.infolist()
        entry.compress_type, entry.compress_size, entry.file_size = 8, count, 1001 * count
        archive.start_dir += count
    assert_fails(run(tmp_path / "m.pt2"), r"inflates to \d+ bytes, and this machine has")


@pytest.mark.parametrize("given", [X.double(), X[0], X.T])
def test_a_wrong_input_is_told_what_was_expected(original, tmp_path, given):
    np.save(tmp_path / "x.npy", given.contiguous())
    result = wick("run", original, tmp_path / "x.npy", "-o", tmp_path / "y", "--device", "cpu")
    assert_fails(result, r"takes float32 \[4, 3\]")
    assert f"given {str(given.dtype)[6:]} {list(given.shape)}" in result.stderr

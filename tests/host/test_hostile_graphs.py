"""A graph is data: whatever it says, it runs no code and reaches no file."""

import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
import torch_wick
from support.archives import graph_members, load, meta, node, pack, unpack
from support.command import assert_fails, assert_succeeds, wick
from support.exports import save_plainly
from torch import nn

MARK = "Zq9mark"
ONE = {"as_int": 1}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("archive") / "m.pt2"
    return save_plainly(nn.Linear(3, 2), (torch.ones(4, 3),), path)


def test_no_text_of_a_file_reaches_a_kernel_or_a_path(tmp_path):
    x, w, y, escape = (f"{name}*/ {MARK}(); //\n#error" for name in ["x", "w", "y", "../../"])
    text = {"as_string": f'"); {MARK}("'}
    nodes = [
        node("_assert_async.msg", MARK, self=w, assert_msg=text),
        node(
            "einsum.default",
            f"{MARK}2",
            equation={"as_string": f"{MARK[:2]},->{MARK[:2]}"},
            tensors={"as_tensors": [dict(name=x), dict(name=w)]},
        ),
        node("gelu.default", y, self=f"{MARK}2", approximate={"as_string": "tanh"}),
    ]
    members = graph_members(nodes, [x], [y], {x: meta(2, 3), w: meta(), y: meta(2, 3)}, [w])
    members |= {
        f"data/weights/{w}": np.float32(2).tobytes(),
        f"extra/../../../{MARK}": escape.encode(),
    }
    home = tmp_path / "a/b/c"
    home.mkdir(parents=True)
    np.save(home / "x.npy", np.ones((2, 3), np.float32))

    def run():
        (home / "m.pt2").write_bytes(pack(members))
        command = ["run", home / "m.pt2", home / "x.npy", "-o", home / "y", "--device", "opencl"]
        return wick(*command, WICK_CACHE_DIR=str(home / "cache"), TMPDIR=str(home))

    assert_succeeds(run())
    nodes[2]["inputs"][1]["arg"] = text
    assert_fails(run(), f"gelu.*{MARK}")
    nodes[2]["target"] = f"torch.ops.aten.gelu({MARK})"
    assert_fails(run(), "lacks")

    # The cache keeps the source of each kernel, as its key.
    cached = b"".join(path.read_bytes() for path in (home / "cache").rglob("*") if path.is_file())
    assert b"gelu" in cached and MARK.encode() not in cached
    assert not [path for path in tmp_path.rglob("*") if MARK in path.name]


def test_a_storage_is_never_looked_for_outside_the_archive(original, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("secret").write_bytes(bytes(64))
    members = unpack(original)
    for name in ["secret", "../../secret", "../../../secret", str(tmp_path / "secret")]:
        members["data/weights/model_weights_config.json"]["config"]["bias"]["path_name"] = name
        Path("m.pt2").write_bytes(pack(members))
        with pytest.raises(RuntimeError, match="lacks the tensor bias"):
            torch_wick.load("m.pt2")


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_nothing_is_unpickled_or_imported(original, tmp_path, monkeypatch):
    mark, path = tmp_path / "mark", tmp_path / "m.pt2"
    trap = pickle.dumps(Trap(mark))
    (tmp_path / "trap.py").write_text(f"import pickle; pickle.loads({trap!r})")
    monkeypatch.syspath_prepend(tmp_path)
    members = unpack(original) | dict.fromkeys(["data/sample_inputs/model.pt", "data.pkl"], trap)
    call = members["models/model.json"]["graph_module"]["module_call_graph"][0]["signature"]
    context = dict(default_factory_module="trap", default_factory_name="pickle", dict_context=["a"])
    leaf = json.loads(call["out_spec"])[1]
    call["out_spec"] = json.dumps(
        [1, dict(type="collections.defaultdict", context=context, children_spec=[leaf])]
    )
    path.write_bytes(pack(members))
    assert torch_wick.load(path)(torch.ones(4, 3))["a"].shape == (4, 2)

    members["data/weights/model_weights_config.json"]["config"]["weight"]["use_pickle"] = True
    path.write_bytes(pack(members | {"data/weights/weight_0": trap}))
    with pytest.raises(RuntimeError, match="stored as a pickle"):
        torch_wick.load(path)
    for is_zip in (True, False):
        torch.save(Trap(mark), path, _use_new_zipfile_serialization=is_zip)
        with pytest.raises(RuntimeError, match=r"checkpoint.*torch\.export"):
            torch_wick.load(path)
    assert not mark.exists()
    pickle.loads(trap)
    assert mark.exists()


@pytest.mark.parametrize("raw", [b"", b"\xff"])
def test_a_message_cannot_steer_a_terminal(raw):
    name = "é\x1b[2J\x9b\u202e\nRAW"

    def loaded(nodes):
        members = graph_members(nodes, [name], [name], {name: meta(1)})
        text = json.dumps(members["models/model.json"]).encode().replace(b"RAW", raw)
        return load(pack(members | {"models/model.json": text}))

    with pytest.raises(RuntimeError) as at_load:
        loaded([node(name, "y")])
    with pytest.raises(RuntimeError) as at_run:
        loaded([]).run([torch.ones(2)])
    for error in (at_load.value, at_run.value):
        assert r"é\x1b[2J\x9b\u202e\n" in str(error) and str(error).isprintable()


def test_containers_must_hold_what_the_graph_gives(original, tmp_path):
    members = unpack(original)
    call = members["models/model.json"]["graph_module"]["module_call_graph"][0]["signature"]
    call["out_spec"] = json.dumps([1, dict(type="builtins.list", context="null", children_spec=[])])
    (tmp_path / "m.pt2").write_bytes(pack(members))
    with pytest.raises(RuntimeError, match="other numbers of values"):
        torch_wick.load(tmp_path / "m.pt2")


@pytest.mark.parametrize("skipped", ["", "replay"])
def test_a_false_description_gets_no_constant_written(tmp_path, skipped):
    """The cast is said to convert, and so to copy. It gives the weight itself, which is mapped."""
    nodes = [
        node("to.dtype", "same", self="w", dtype={"as_scalar_type": 7}),
        node("add_.Scalar", "y", self="same", other=ONE),
    ]
    described = dict(w=meta(4), same=meta(4, dtype=torch.int32), y=meta(4))
    members = graph_members(nodes, [], ["y"], described, ["w"]) | {"data/weights/w": bytes(16)}
    (tmp_path / "m.pt2").write_bytes(pack(members))
    result = wick("run", tmp_path / "m.pt2", "-o", tmp_path / "y", WICK_SKIP_PASSES=skipped)
    assert_fails(result, "writes a stored tensor that its file shows as constant")


def test_more_temporaries_may_be_alive_than_the_arena_follows():
    count = 2500
    nodes = [node("add.Tensor", f"a{i}", self="x", other={"as_int": i}) for i in range(count)]
    nodes += [node("cumsum.default", f"b{i}", self=f"a{i}", dim=ONE) for i in range(count)]
    parts = {"as_tensors": [dict(name=f"b{i}") for i in reversed(range(count))]}
    nodes += [node("cat.default", "y", tensors=parts)]
    program = load(pack(graph_members(nodes, ["x"], ["y"], dict.fromkeys("xy", meta(1, 4)))))
    expected = torch.arange(count, 0.0, -1)[:, None] * torch.arange(1, 5)
    assert program.run([torch.ones(1, 4)], to_host=True)[0].equal(expected)


@pytest.mark.parametrize(
    ("inputs", "result", "message"),
    [("xx", "y", "takes twice the input x"), ("x", "x", "makes twice the tensor x")],
)
def test_a_name_stands_for_one_tensor(inputs, result, message):
    members = graph_members([node("neg.default", result, self="x")], inputs, "x", dict(x=meta(1)))
    with pytest.raises(RuntimeError, match=message):
        load(pack(members))


def test_lapack_copies_no_view_beyond_the_memory_limit(tmp_path):
    nodes = [
        node("ones.default", "a", size={"as_ints": [4, 4]}),
        node("expand.default", "b", self="a", size={"as_ints": [1 << 40, 4, 4]}),
        node("cholesky_solve.default", "y", self="b", input2="a"),
    ]
    (tmp_path / "m.pt2").write_bytes(pack(graph_members(nodes, [], ["y"], dict(y=meta(1)))))
    result = wick("run", tmp_path / "m.pt2", "-o", tmp_path / "y", "--device", "cpu")
    assert_fails(result, r"LAPACK needs \d+ bytes, and the limit is")

"""What a .pt2 file may hold, and what is said of one that wick cannot run."""

import copy

import pytest
import torch
import torch_wick
from support import lacking_op, other_lacking_op
from support.archives import load, pack, unpack
from support.exports import Function, save_plainly
from torch import nn
from torch.export import Dim


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("archive") / "m.pt2"
    return unpack(save_plainly(nn.Linear(3, 2), (torch.ones(4, 3),), path))


@pytest.fixture
def members(original):
    return copy.deepcopy(original)


def weight_entry(members):
    return members["data/weights/model_weights_config.json"]["config"]["weight"]


def only_node(members):
    return members["models/model.json"]["graph_module"]["graph"]["nodes"][0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda m: m["models/model.json"]["schema_version"].update(major=9, minor=1),
            r"schema version 9\.1, and wick .* reads 8\.20\. Update wick",
        ),
        (
            lambda m: m["models/model.json"]["schema_version"].update(major=7, minor=3),
            r"schema version 7\.3.*torch 2\.11 or later",
        ),
        (lambda m: m.update(archive_version=b"1"), "archive_version is 1, and wick .* reads 0"),
        (lambda m: m.update(byteorder=b"big"), "byteorder is big"),
        (lambda m: m.update({"models/model.json": b'{"a": '}), "not valid JSON"),
        (lambda m: m.update({"data/weights/weight_0": b"1234"}), "too few bytes.*weight"),
        (lambda m: m.pop("data/weights/weight_1"), "lacks the tensor bias"),
        (lambda m: weight_entry(m).update(use_pickle=True), "weight is stored as a pickle"),
        (lambda m: weight_entry(m)["tensor_meta"].update(dtype=29), "dtype that wick lacks"),
        (
            lambda m: weight_entry(m)["tensor_meta"]["strides"][0].update(as_int=2**62),
            "too few bytes",
        ),
        (lambda m: only_node(m)["inputs"].pop(0), "argument is missing.*linear"),
        (lambda m: only_node(m)["inputs"][2].update(name="tilt"), r"linear.default \(with `tilt`"),
        (lambda m: only_node(m).update(target="wick.attention"), "It lacks: wick.attention"),
        (
            lambda m: only_node(m)["inputs"][0]["arg"]["as_tensor"].update(name="later"),
            "nothing makes the value later",
        ),
        (
            lambda m: m.update({"data/aotinductor/a.so": m.pop("models/model.json")}),
            "an AOTInductor package",
        ),
    ],
)
def test_a_refusal_says_why(members, change, message):
    change(members)
    with pytest.raises(RuntimeError, match=message):
        load(pack(members))


def test_a_later_minor_schema_is_tried_and_named_if_it_fails(members):
    members["models/model.json"]["schema_version"]["minor"] = 99
    assert load(pack(members)).run([torch.ones(4, 3)])[0].shape == (4, 2)
    only_node(members)["inputs"][2]["arg"] = {"as_novelty": 1}
    with pytest.raises(NotImplementedError, match=r"as_novelty.*8\.99.*8\.20"):
        load(pack(members))


def exported(tmp_path, function, *inputs, **options):
    return torch_wick.load(save_plainly(Function(function), inputs, tmp_path / "m.pt2", **options))


def test_every_missing_op_is_listed_once_with_the_remedy(tmp_path):
    def function(x):
        branch = torch.cond(x.sum() > 0, lacking_op, torch.cos, (x,))
        with torch.autocast("cpu"):
            x = x @ x
        return lacking_op(other_lacking_op(branch[0])) + x

    with pytest.raises(NotImplementedError, match=r"3 ops.*torch_wick\.export") as refusal:
        exported(tmp_path, function, torch.ones(2, 2))
    assert str(refusal.value).endswith(
        "aten._test_functorch_fallback.default, aten._test_optional_intlist.default, "
        "higher_order.wrap_with_autocast (with `enabled`)"
    )


def test_sizes_are_held_to_their_formulas(tmp_path):
    half = Dim("half", min=3, max=8)
    shapes = [({0: 2 * half + 1}, {0: half})]
    inputs = torch.ones(9), torch.ones(4)
    program = exported(tmp_path, lambda x, y: x[1::2] + y, *inputs, dynamic_shapes=shapes)
    assert program(torch.arange(7.0), torch.ones(3)).tolist() == [2, 4, 6]
    for sizes, message in [
        ((8, 3), r"size 0 of `inputs_0` to be 2\*s\d+\+1, which is 7 here, got 8"),
        ((9, 5), "`inputs_1`.* which is 4 here, got 5"),
        ((19, 9), "at most 17, got 19"),
        ((5, 2), "at least 7, got 5"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            program(*map(torch.ones, sizes))


def test_a_branch_that_the_export_took_is_guarded(tmp_path):
    def function(x):
        return x + 1 if x.shape[0] % 3 != 1 and x.shape[0] // 2 < x.shape[1] else x - 1

    shapes = [({0: Dim.AUTO, 1: Dim.AUTO},)]
    program = exported(tmp_path, function, torch.ones(5, 4), dynamic_shapes=shapes)
    assert program(torch.ones(8, 5)).eq(2).all()
    for sizes in [(7, 9), (8, 4)]:
        with pytest.raises(RuntimeError, match="as the export assumed"):
            program(torch.ones(sizes))


def test_an_assertion_of_the_model_is_kept(tmp_path):
    def function(x):
        count = x.sum().item()
        torch._check(count >= 2)
        return torch.ones(count)

    program = exported(tmp_path, function, torch.tensor([1, 2]))
    assert program(torch.tensor([2, 3])).shape == (5,)
    with pytest.raises(RuntimeError, match=">= 2"):
        program(torch.tensor([1, 0]))

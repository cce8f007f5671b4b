"""torch_wick.export, export_llm and load: their arguments, their files and their errors."""

import collections
import copy
import json
import threading
import zipfile

import pytest
import tokenizers
import torch
import torch_wick
import transformers as hf
from support import LACKING_OP, lacking_op, models, other_lacking_op
from support.exports import Function, llm_archive
from torch import nn
from torch.testing import assert_close


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.pt2"


def member(path, name):
    with zipfile.ZipFile(path) as archive:
        (found,) = (full for full in archive.namelist() if full.partition("/")[2] == name)
        return archive.read(found).decode()


def targets(path):
    nodes = json.loads(member(path, "models/model.json"))["graph_module"]["graph"]["nodes"]
    return collections.Counter(node["target"].removeprefix("torch.ops.aten.") for node in nodes)


class Nested(nn.Module):
    def forward(self, pair, table, scale, *, shift):
        total = (pair[0] - pair[1]) * table["a"] - table["b"]
        return {"scaled": total * scale + shift, "rest": [None, (pair[0], 7)]}


@pytest.fixture(scope="module")
def nested(tmp_path_factory):
    path = tmp_path_factory.mktemp("nested") / "m.pt2"
    a, b, c, d, shift = (torch.ones(3) for _ in range(5))
    torch_wick.export(Nested(), ((a, b), {"a": c, "b": d}, 2.5), path, kwargs={"shift": shift})
    return torch_wick.load(path)


def test_containers_and_keywords_are_the_models(nested):
    a, b, c, d, shift = torch.randn(5, 3)
    expected = Nested()((a, b), {"a": c, "b": d}, 2.5, shift=shift)
    assert_close(nested((a, b), {"b": d, "a": c}, 2.5, shift=shift), expected)
    assert_close(nested([a, b], shift=shift, scale=2.5, table={"a": c, "b": d}), expected)


def test_results_are_on_wick_if_any_input_is(nested):
    x = torch.ones(3)
    result = nested((x, x), {"a": x, "b": x}, 2.5, shift=x.to("wick"))
    assert result["scaled"].device.type == result["rest"][1][0].device.type == "wick"


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (dict(scale=3.0), ValueError, "fixed scale to 2.5, got 3.0"),
        (dict(pair=(torch.ones(3),)), TypeError, "pair must hold 2 items, got 1"),
        (dict(table={"a": 1, "c": 2}), TypeError, "table must have the keys"),
        (dict(shift=1.0), TypeError, "shift must be a tensor, got float"),
        (dict(other=1), TypeError, r"\(pair, table, scale, shift\)"),
        (dict(shift=torch.ones(4)), RuntimeError, "shift"),
        (dict(shift=torch.ones(3).long()), RuntimeError, "shift.*float32.*int64"),
        (dict(shift=torch.ones(3).to_sparse()), RuntimeError, "shift cannot be a Sparse"),
    ],
)
def test_wrong_arguments_are_named(nested, change, error, message):
    x = torch.ones(3)
    arguments = dict(pair=(x, x), table={"a": x, "b": x}, scale=2.5, shift=x)
    with pytest.raises(error, match=message):
        nested(**(arguments | change))
    assert nested(**arguments)["scaled"].tolist() == [-1.5] * 3


def test_a_number_can_be_an_input_and_an_output(path):
    model = Function(lambda x, count: (x.repeat(count), count * 2))
    shapes = [(None, torch.export.Dim.DYNAMIC)]
    torch_wick.export(model, (torch.ones(2), 3), path, shapes)
    assert_close(torch_wick.load(path)(torch.ones(2), 4), (torch.ones(8), 8))


def test_threads_share_a_program(path):
    def work(index):
        results[index] = {program(torch.full((99,), index)).item() for _ in range(100)}

    torch_wick.export(Function(lambda x: (x * 2).sum()), (torch.arange(99),), path)
    program, results = torch_wick.load(path), {}
    threads = [threading.Thread(target=work, args=(index,)) for index in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert results == {index: {198 * index} for index in range(4)}
    with pytest.raises(TypeError, match="load it again"):
        copy.deepcopy(program)


def test_a_file_that_is_no_model_is_refused(path):
    with pytest.raises(FileNotFoundError):
        torch_wick.load(path)
    path.write_text("weights")
    with pytest.raises(RuntimeError, match="wick: "):
        torch_wick.load(path)


def test_only_what_wick_lacks_is_decomposed(path):
    def function(x, weight):
        return nn.functional.soft_margin_loss(nn.functional.linear(x, weight), x.sign())

    assert not torch.ops._wick.has_op("torch.ops.aten.soft_margin_loss.default")
    inputs = (torch.randn(2, 4), torch.randn(4, 4))
    torch_wick.export(Function(function), inputs, path)
    assert targets(path)["linear.default"] == 1
    assert_close(torch_wick.load(path)(*inputs), function(*inputs))


def test_a_refused_model_leaves_the_old_file(path):
    path.write_text("old")
    model = Function(lambda x: (lacking_op(x), other_lacking_op(x)))
    with pytest.raises(
        NotImplementedError, match=rf"{LACKING_OP}.*optional_intlist.*torch\.compile"
    ):
        torch_wick.export(model, (torch.ones(2),), path)
    with pytest.raises(ValueError, match="'int8' or 'int4', got 'int3'"):
        torch_wick.export(nn.ReLU(), (torch.ones(2),), path, quantize="int3")
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_loaded_program_survives_an_export_to_its_path(path):
    first, second, x = nn.Linear(64, 64), nn.Linear(64, 64), torch.ones(64)
    torch_wick.export(first, (x,), path)
    program = torch_wick.load(path)
    torch_wick.export(second, (x,), path)
    assert_close([program(x), torch_wick.load(path)(x)], [first(x), second(x)])


def test_a_model_on_wick_is_saved_with_tied_weights_once(path):
    model = nn.Sequential(nn.Linear(256, 256), nn.Linear(256, 256)).to("wick")
    model[1].weight, x = model[0].weight, torch.randn(256, device="wick")
    torch_wick.export(model, (x,), path)
    assert path.stat().st_size < 1.1 * model[0].weight.nbytes
    assert_close(torch_wick.load(path)(x), model(x))


def test_pytorch_reads_the_file_too(path):
    model, x = nn.Linear(3, 2), torch.ones(3)
    torch_wick.export(model, (x,), path)
    assert_close(torch.export.load(path).module()(x), model(x))
    assert torch.__path__[0] not in member(path, "models/model.json")


def test_an_llm_writes_its_cache_in_place_and_keeps_attention_whole():
    counts = targets(llm_archive())
    assert counts["index_copy_.default"] == 4
    assert counts["scaled_dot_product_attention.default"] == 2


def test_an_llm_carries_its_ends_and_tokenizer_and_stays_as_it_was(path):
    config = hf.GPT2Config(vocab_size=9, n_positions=8, n_embd=8, n_layer=1, n_head=1)
    model = hf.GPT2LMHeadModel(config)
    model.generation_config.eos_token_id = [3, 5]
    model.lm_head.eval()
    before = copy.deepcopy(model)
    words = tokenizers.Tokenizer(tokenizers.models.BPE({"é": 0}, []))
    with pytest.warns(match="only 8 positions"):
        torch_wick.export_llm(
            model, path, tokenizer=hf.PreTrainedTokenizerFast(tokenizer_object=words)
        )

    description = {"version": 1, "max_length": 8, "end_tokens": [3, 5]}
    assert json.loads(member(path, "extra/wick_llm.json")) == description
    assert json.loads(member(path, "extra/tokenizer.json"))["model"]["vocab"] == {"é": 0}
    assert [m.training for m in model.modules()] == [m.training for m in before.modules()]
    assert_close(model.state_dict(), before.state_dict(), rtol=0, atol=0)
    tokens = torch.tensor([[1, 2, 4]])
    assert_close(
        torch_wick.load(path)(tokens, torch.arange(3)), before.eval()(tokens).logits[:, -1]
    )


def test_what_is_no_llm_is_refused(path):
    llama = models.tiny_model("llama")
    with pytest.raises(TypeError, match=r"causal language model.*got LlamaModel"):
        torch_wick.export_llm(llama.model, path)
    with pytest.raises(ValueError, match="at least 2, got 0"):
        torch_wick.export_llm(llama, path, max_length=0)
    with pytest.raises(TypeError, match=r"tokenizer\.json, got int"):
        torch_wick.export_llm(llama, path, tokenizer=3)
    hybrid = models.tiny_model("lfm2")
    with pytest.raises(NotImplementedError, match="keys and values alone"):
        torch_wick.export_llm(hybrid, path)
    assert not path.exists()


def test_attention_on_wick_keeps_its_length_dynamic(path):
    class Attention(nn.Module):
        def forward(self, x):
            return nn.functional.scaled_dot_product_attention(x, x, x)

    length = {2: torch.export.Dim("length", max=64)}
    torch_wick.export(Attention(), (torch.ones(1, 2, 3, 8, device="wick"),), path, (length,))
    x = torch.randn(1, 2, 5, 8)
    assert_close(torch_wick.load(path)(x), Attention()(x))

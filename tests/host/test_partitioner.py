"""What the delegate takes, what it leaves, and what it stores."""

import gzip
import struct
import zipfile
from functools import partial
from importlib.metadata import version
from io import BytesIO

import pytest
import torch
import torch.nn.functional as F
import torch_wick
from executorch.exir import EdgeCompileConfig, ExecutorchBackendConfig
from executorch.exir.passes import MemoryPlanningPass
from executorch.exir.passes.external_constants_pass import delegate_external_constants_pass_unlifted
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from support import IS_MACOS, ROOT, exports, manual, models, pte, run
from torch.export import Dim
from torch.testing import assert_close

DELEGATE = pte.ONE_PARTITION


def payloads(lowered):
    parts = lowered.exported_program().graph_module.children()
    return [part.processed_bytes for part in parts]


def graph_text(payload):
    return zipfile.ZipFile(BytesIO(payload[8:])).read("wick/models/model.json").decode()


def test_attention_and_linear_stay_whole():
    def attend(x, weight):
        return F.scaled_dot_product_attention(F.linear(x, weight), x, x)

    (payload,) = payloads(pte.lower(pte.export(attend, torch.ones(1, 2, 3, 4), torch.ones(4, 4))))
    text = graph_text(payload)
    assert "aten.linear.default" in text and "aten.scaled_dot_product_attention.default" in text


def test_a_cache_written_by_index_is_taken_with_its_mask():
    class Cache(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.keys = torch.nn.Buffer(torch.arange(12.0).view(6, 2))

        def forward(self, x, at, hidden):
            before = self.keys.t()[0].clone()
            self.keys[at] = x
            return self.keys.sum(1).masked_fill(hidden.logical_not()[at], 0), before

    inputs = (torch.randn(6, 2), torch.randperm(6), torch.arange(6) % 2 == 0)
    lowered, model = pte.lower(pte.export(Cache(), *inputs)), Cache()
    assert pte.calls(lowered) == DELEGATE
    text = graph_text(*payloads(lowered))
    assert all(op in text for op in ("index.Tensor", "index_put", "logical_not"))
    forward = pte.load(lowered)
    for _ in range(2):
        assert_close(forward(*inputs), list(model(*inputs)))


def test_a_model_with_a_foreign_op_runs_split():
    import executorch.kernels.quantized  # noqa: F401

    ops, grid = torch.ops.quantized_decomposed, (0.1, 0, -128, 127, torch.int8)

    class Split(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(4, 4)

        def forward(self, x):
            codes = ops.quantize_per_tensor(self.layer(x), *grid)
            return self.layer(codes.float()).view(2 * x.shape[0], 2)

    model, partitioner = Split(), pte.WickPartitioner()
    program = pte.export(model, torch.randn(3, 4), shapes=({0: Dim("rows", max=9)},))
    lowered = pte.lower(program, partitioner)
    assert pte.calls(lowered) == [
        *DELEGATE,
        "quantized_decomposed.quantize_per_tensor.default",
        *DELEGATE,
    ]
    assert (
        partitioner.report()
        == "quantized_decomposed.quantize_per_tensor.default (1 call): wick has no such op"
    )
    forward = pte.load(lowered)
    for rows in (3, 9, 2):
        x = torch.randn(rows, 4)
        assert_close(forward(x), [model(x)])


def test_a_dtype_that_wick_lacks_is_reported():
    partitioner = pte.WickPartitioner()
    pte.lower(pte.export(lambda x: (x + 1).to(torch.uint16), torch.ones(3)), partitioner)
    assert partitioner.report() == "aten._to_copy.default (1 call): wick has no torch.uint16"


def test_the_branches_of_a_condition_are_delegated():
    def choose(x):
        return torch.cond(x.sum() > 0, lambda y: F.linear(y, y), lambda y: F.silu(y) + 1, (x,))

    partitioner = pte.WickPartitioner()
    forward = pte.load(pte.lower(pte.export(choose, torch.ones(2, 2)), partitioner))
    assert partitioner.report() == "higher_order.cond (1 call): ExecuTorch runs control flow"
    x = torch.rand(2, 2)
    assert_close([forward(x), forward(-x)], [[x @ x.T], [F.silu(-x) + 1]])


CASES = {
    "views": lambda x: (x.permute(1, 0, 2, 3).reshape(-1)[3:].view(torch.int32), *x.unbind(1)),
    "as_strided": lambda x: x[1:].transpose(1, 2).contiguous().as_strided((2, 3), (5, 2), 1),
    "channels_last": lambda x: x.to(memory_format=torch.channels_last) + 1,
    "casts": lambda x: (x.half() * 2, x.to(torch.int16) // 2, (x > 0) & (x < 1), x.bfloat16()),
    "empty": lambda x: x[:0].sin(),
    "several results": lambda x: (*x.max(2), *x.sort(1), F.layer_norm(x, (5,))),
    "data-dependent": lambda x: x.flatten()[:6].gt(0).nonzero(),
}


@pytest.mark.parametrize("name", CASES)
def test_the_edge_dialect_keeps_its_meaning(name):
    x = torch.randn(2, 3, 4, 5) * 4
    lowered, expected = pte.lower(pte.export(CASES[name], x)), CASES[name](x)
    assert pte.calls(lowered) == DELEGATE
    assert_close(
        pte.load(lowered)(x), list(expected) if isinstance(expected, tuple) else [expected]
    )


def test_an_input_may_be_channels_last():
    model = torch.nn.Conv2d(3, 4, 2).requires_grad_(False)
    x = torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last)
    assert_close(pte.load(pte.lower(pte.export(model, x)))(x), [model(x)])


class Counter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.ups, self.downs = (torch.nn.Buffer(torch.zeros(2)) for _ in range(2))

    def forward(self, x):
        return torch.cat([self.ups.add_(x), self.downs.sub_(x)])


def test_equal_buffers_and_loaded_methods_keep_their_own_state():
    data = pte.lower(pte.export(Counter(), torch.ones(2))).to_executorch().buffer
    first, second, x = pte.load(data), pte.load(data), torch.tensor([1.0, 2])
    first(x)
    assert [first(x)[0].tolist(), second(x)[0].tolist()] == [[2, 4, -2, -4], [1, 2, -1, -2]]


class Stateful(torch.nn.Module):
    """Calls a function of itself and an input. It has the buffers `a` and `b`."""

    def __init__(self, function, start=0.0):
        super().__init__()
        self.function = function
        self.a, self.b = (torch.nn.Buffer(torch.full((1,), start)) for _ in range(2))

    def forward(self, x):
        return self.function(self, x)


ONE = torch.ones(1)


def test_methods_share_buffers_that_stay_with_executorch():
    methods = dict(write=lambda m, x: m.a.add_(x) * 1, read=lambda m, x: m.a + x)
    programs = {name: pte.export(Stateful(function), ONE) for name, function in methods.items()}
    lowered = pte.lower(programs, pte.WickPartitioner(take_mutable_buffers=False))
    planning = MemoryPlanningPass(share_mutable_buffers=True)
    config = ExecutorchBackendConfig(memory_planning_pass=planning, emit_mutable_buffer_names=True)
    program = pte.Runtime.get().load_program(lowered.to_executorch(config).buffer)
    write, read = (program.load_method(name).execute for name in methods)
    before = read([ONE])[0]
    write([ONE * 5])
    assert (read([ONE])[0] - before).item() == 5


def test_a_buffer_that_executorch_keeps_is_reported_with_its_remedy():
    partitioner = pte.WickPartitioner()
    lowered = pte.lower(pte.export(Stateful(lambda m, x: m.a.add_(x), 7.0), ONE), partitioner)
    assert partitioner.report().startswith("a (a buffer): ")
    config = ExecutorchBackendConfig(passes=[InitializedMutableBufferPass(["a"])])
    assert pte.load(lowered.to_executorch(config).buffer)(ONE)[-1].item() == 8


def test_an_update_that_executorch_would_lose_is_refused_with_its_remedy():
    def delay(model, x, computed):
        out = model.b + 0
        model.b.copy_(computed(model.a))
        model.a.add_(x)
        return out

    with pytest.raises(NotImplementedError, match=r"b.copy_\(a \* 1\)"):
        pte.lower(pte.export(Stateful(partial(delay, computed=lambda a: a)), ONE))
    forward = pte.load(
        pte.lower(pte.export(Stateful(partial(delay, computed=lambda a: a * 1)), ONE))
    )
    assert [forward(ONE)[0].item() for _ in range(4)] == [0, 0, 1, 2]


def test_complex_arithmetic_lowers_without_the_edge_check():
    def square(x):
        return torch.view_as_real(torch.view_as_complex(x) * torch.view_as_complex(x))

    x, config = torch.randn(3, 2), EdgeCompileConfig(_check_ir_validity=False)
    assert_close(pte.load(pte.lower(pte.export(square, x), compile_config=config))(x), [square(x)])


def test_weights_may_go_to_a_file_of_their_own(tmp_path):
    model, x = torch.nn.Linear(256, 256).requires_grad_(False), torch.randn(1, 256)
    tagged = pte.export(model, x).module()
    delegate_external_constants_pass_unlifted(tagged, lambda node: "weights")
    program = pte.lower(pte.export(tagged, x)).to_executorch()
    program.write_tensor_data_to_file(tmp_path)
    program.save(str(tmp_path / "model.pte"))
    assert len(program.buffer) < model.weight.nbytes / 10
    assert_close(
        pte.load(tmp_path / "model.pte", data_path=tmp_path / "weights.ptd")(x), [model(x)]
    )


def test_methods_share_their_weights():
    model = torch.nn.Linear(256, 256).requires_grad_(False)
    inputs = {"one": torch.randn(1, 256), "many": torch.randn(5, 256)}
    lowered = pte.lower({name: pte.export(model, x) for name, x in inputs.items()})
    data = lowered.to_executorch().buffer
    assert len(data) < 1.2 * model.weight.nbytes
    for name, x in inputs.items():
        assert_close(pte.load(data, name)(x), [model(x)])


def test_a_quantized_language_model_lowers():
    path = exports.llm_archive(quantize="int4")
    inputs = (torch.tensor([[5, 17, 40]]), torch.arange(3))
    forward = pte.load(pte.lowered_whole("llm-int4", lambda: torch.export.load(path)))
    assert_close(forward(*inputs), [torch_wick.load(path)(*inputs)], rtol=1e-4, atol=1e-4)


@pytest.mark.sweep
def test_the_llama_of_transformers_own_wrapper_lowers():
    from transformers.integrations.executorch import convert_and_export_with_cache

    model = models.tiny_model("llama")
    model.generation_config.update(
        use_cache=True,
        cache_implementation="static",
        cache_config=dict(batch_size=1, max_cache_len=32),
    )
    lowered = pte.lower(convert_and_export_with_cache(model))
    assert pte.calls(lowered) == DELEGATE
    forward, ids = pte.load(lowered), torch.randint(120, (1, 16))
    for at, expected in enumerate(model(ids, use_cache=False).logits.split(1, 1)):
        assert_close(
            forward(ids[:, at : at + 1], torch.tensor([at])), [expected], rtol=1e-4, atol=1e-4
        )


def stored():
    """Of version 1, and never to change: y = x @ [[1, 2, 3], [4, 5, 6]].T + calls so far."""
    return gzip.decompress((ROOT / "tests/stored/counter-payload1.pte.gz").read_bytes())


def test_a_stored_payload_gives_what_it_gave():
    forward = pte.load(stored())
    assert forward(torch.ones(1, 3))[0].tolist() == [[7, 16]]
    assert forward(torch.eye(3))[0].tolist() == [[3, 6], [4, 7], [5, 8]]


HEADER = b"WICK" + struct.pack("<I", 1)
DAMAGE = {
    f"has version 2, and wick {torch_wick.__version__} reads version 1": (HEADER, b"WICK\2\0\0\0"),
    "has version 0": (HEADER, b"WICK\0\0\0\0"),
    "it has no header": (HEADER, bytes(8)),
    "it lacks the tensor": (b'"path_name": "wick_', b'"path_name": "lost_'),
    "It lacks: aten.unknow": (b"aten.linear.default", b"aten.unknow.default"),
}


@pytest.mark.parametrize("reason", DAMAGE)
def test_a_payload_that_does_not_fit_is_refused(reason, capfd):
    with pytest.raises(RuntimeError):
        pte.load(stored().replace(*DAMAGE[reason]))
    assert reason in capfd.readouterr().err


@pytest.mark.skipif(version("executorch") == "1.5.1", reason="its Python runtime passes no options")
def test_an_option_chooses_the_driver(capfd):
    with pytest.raises(RuntimeError):
        pte.load(stored(), backend_options={"WickBackend": {"driver": "cpu", "device_index": 7}})
    assert "7" in capfd.readouterr().err.partition("wick: ")[2]


def test_the_manual_runs_from_python_and_from_cpp(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(*manual.examples("executorch.md", "python"), names)
    expected = names["model"](torch.arange(1.0, 10).view(3, 3)).detach()
    assert_close(names["result"], expected)

    lines = manual.run_shell(*manual.examples("executorch.md", "sh")).splitlines()[-3:]
    printed = torch.tensor([list(map(float, line.split())) for line in lines])
    assert_close(printed, expected, rtol=1e-4, atol=1e-5)
    if not IS_MACOS:
        libraries = [line.split()[0] for line in run(["ldd", "build/run_pte"]).stdout.splitlines()]
        assert "libwick.so" in libraries
        assert not any(name.startswith(("libtorch", "libpython")) for name in libraries)

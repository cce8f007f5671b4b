"""What only graphs call: Python's arithmetic, ops that give lists, loops, and views that write."""

import math

import pytest
import torch
import torch.nn.functional as F
import torch_wick
from support.archives import call_in_a_graph
from support.exports import FORMS, Function, save_plainly
from torch import nn
from torch.export import Dim
from torch_wick._support import has_op

aten = torch.ops.aten
pytestmark = [pytest.mark.slow_to_compile, pytest.mark.slow_to_emulate]
forms = pytest.mark.parametrize("form", FORMS)


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, check_device=False)


def test_wick_has_all_of_core_aten():
    names = [
        n[6:].partition(".") for n in torch._C._dispatch_get_all_op_names() if n[:6] == "aten::"
    ]
    ops = [getattr(getattr(aten, name), overload or "default") for name, _, overload in names]
    core = [op for op in ops if torch.Tag.core in op.tags]
    assert len(core) > 150
    assert [op for op in core if not has_op(op)] == [aten.resize_.default]  # it cannot be exported


@pytest.mark.parametrize(
    ("op", "options"),
    [
        (aten.split.Tensor, dict(split_size=3, dim=-1)),
        (aten.split_copy.Tensor, dict(split_size=9)),
        (aten.split_with_sizes.default, dict(split_sizes=[2, 0, 5], dim=1)),
        (aten.split_with_sizes_copy.default, dict(split_sizes=[1, 1])),
        (aten.chunk.default, dict(chunks=5, dim=1)),
        (aten.tensor_split.sections, dict(sections=3, dim=1)),
        (aten.tensor_split.indices, dict(indices=[4, 2, -1], dim=1)),
        (aten.unbind.int, dict(dim=1)),
        (aten.unbind_copy.int, {}),
    ],
    ids=str,
)
def test_a_tensor_is_cut_as_pytorch_cuts_it(op, options):
    x = torch.arange(14.0).view(7, 2).T
    expected = op(x, **options)
    assert_close(call_in_a_graph(op, dict(self=x, **options), len(expected)), list(expected))
    with pytest.raises(RuntimeError, match=f"exported with {len(expected) + 1} results"):
        call_in_a_graph(op, dict(self=x, **options), len(expected) + 1)


def test_tensors_are_spread_over_each_other():
    tensors = [torch.arange(size) for size in (2, 3, 1)]
    for op, options in [(aten.meshgrid.default, {}), (aten.meshgrid.indexing, dict(indexing="xy"))]:
        assert_close(
            call_in_a_graph(op, dict(tensors=tensors, **options), 3), op(tensors, **options)
        )
    op, tensors = aten.broadcast_tensors.default, [tensors[0][:, None], tensors[1]]
    assert_close(call_in_a_graph(op, dict(tensors=tensors), 2), op(tensors))


@pytest.mark.parametrize(
    ("op", "options"),
    [
        (aten.empty_like.default, {}),
        (aten.new_empty.default, dict(size=[4, 2], dtype=torch.int8)),
        (aten.new_empty_strided.default, dict(size=[4, 2], stride=[1, 5])),
    ],
    ids=str,
)
def test_empty_tensors_are_laid_out_as_pytorchs(op, options):
    x = torch.ones(3, 5).T
    (got,), wanted = call_in_a_graph(op, dict(self=x.to("wick"), **options)), op(x, **options)
    assert (got.shape, got.stride(), got.dtype) == (wanted.shape, wanted.stride(), wanted.dtype)


@pytest.fixture
def loaded(tmp_path):
    def load(model, inputs, form="exported", **options):
        model = model if isinstance(model, nn.Module) else Function(model)
        return torch_wick.load(save_plainly(model, inputs, tmp_path / "m.pt2", form, **options))

    return load


def test_arithmetic_on_sizes_is_pythons(loaded):
    def function(x):
        n, m = x.shape[0], 4 - 3 * x.shape[1]
        whole = [m // n, m % n, n**2, -m, torch.sym_max(n, m), torch.sym_min(n, m)]
        rounded = [math.trunc(m / n), torch.sym_int(m / 4)]
        real = [m / n, torch.sym_float(n) * 0.5, torch.sym_sqrt(n)]
        chosen = torch.sym_ite(n < x.shape[1], n, m)
        return [x * number for number in [*whole, *rounded, *real, chosen]], n * m

    program = loaded(function, (torch.ones(3, 5),), dynamic_shapes=[({0: Dim.AUTO, 1: Dim.AUTO},)])
    for sizes in [(3, 5), (7, 2), (4, 8)]:
        assert_close(program(torch.ones(sizes)), function(torch.ones(sizes)))


def test_a_loop_runs_as_often_as_its_data_says(loaded):
    def function(x, limit):
        start = torch.zeros((), dtype=torch.int64), x
        return torch.while_loop(lambda i, x: x.sum() < limit, lambda i, x: (i + 1, x * 2), start)

    program = loaded(function, (torch.ones(2), torch.tensor(9.0)))
    for limit, count in [(1.0, 0), (9.0, 3), (1000.0, 9)]:
        turns, x = program(torch.ones(2), torch.tensor(limit))
        assert (turns.item(), x.tolist()) == (count, [2.0**count] * 2)


@forms
def test_writes_go_through_views(loaded, form):
    def function(x):
        y = x * 2
        kept = y.clone()
        first, second = y.chunk(2, 1)
        first.add_(1)
        second.to(torch.float32)[0] = 5
        y.T.unsqueeze_(0).diagonal(0, 1, 2).neg_()
        second.to(torch.int32).zero_()
        with torch.no_grad():
            y.view(-1)[-2:] *= kept[0, :2]
        return y, kept, y.as_strided((2, 2), (1, 3), 1)

    x = torch.arange(12.0).view(3, 4)
    assert_close(loaded(function, (x,), form)(x), function(x))


class Swapper(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b = nn.Buffer(torch.zeros(2)), nn.Buffer(torch.ones(2), persistent=False)
        self.norm = nn.BatchNorm1d(2)

    def forward(self, x):
        old = self.a.clone()
        self.a.copy_(self.b)
        self.b.copy_(old)
        return self.norm(x) + old + self.norm.running_var


@forms
def test_buffers_change_together(loaded, form):
    x = torch.arange(8.0).view(4, 2)
    program, model = loaded(Swapper(), (x,), form), Swapper()
    for _ in range(3):
        assert_close(program(x), model(x).detach())


@forms
def test_a_model_of_less_usual_layers(loaded, form):
    def function(x, ids):
        y = F.interpolate(F.hardswish(x), scale_factor=2, mode="bilinear")
        y = F.pixel_shuffle(F.pad(y, (1, 1, 2, 0), "reflect"), 2)
        y = F.adaptive_avg_pool2d(F.elu(y).contiguous(memory_format=torch.channels_last), 1)
        table = torch.einsum("nchw,ndhw->cd", x, x)
        bags = F.embedding_bag(ids, table, mode="mean")
        spectrum = aten._fft_r2c(bags, [1], 0, True)
        return y, torch.cdist(bags, table), spectrum.abs(), bags.var(1), bags.argsort()

    inputs = torch.randn(2, 8, 3, 3, generator=torch.manual_seed(0)), torch.tensor([[1, 2], [7, 0]])
    torch.testing.assert_close(
        loaded(function, inputs, form)(*inputs), function(*inputs), rtol=1e-4, atol=1e-4
    )


def test_a_batch_norm_updates_the_statistics_that_it_is_given(loaded):
    def run(x, mean):
        return aten._batch_norm_with_update(x, x[0], x[1], mean, mean.exp(), 0.5, 1e-5)[0]

    x, mean = torch.randn(4, 3), torch.zeros(3)
    loaded(run, (x, mean.clone()))(x, mean)
    assert_close(mean, x.mean(0) / 2)


def test_factorizations_that_check_their_input_are_exported(tmp_path):
    def run(x):
        a = x @ x.T + torch.eye(3)
        return torch.linalg.solve(a, torch.linalg.inv(a) + torch.linalg.cholesky(a))

    torch_wick.export(Function(run), (torch.ones(3, 3),), tmp_path / "m.pt2")
    program = torch_wick.load(tmp_path / "m.pt2")
    for x in torch.randn(4, 3, 3):
        assert_close(program(x), run(x))

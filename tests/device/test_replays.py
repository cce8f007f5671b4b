"""A replay freezes nothing: not inputs, sizes, state, weights, branches or random numbers."""

import copy

import pytest
import torch
import torch_wick
from support.exports import FORMS, Function, save_plainly
from torch import nn
from torch.export import Dim

pytestmark = pytest.mark.slow_to_emulate
slow = pytest.mark.slow_to_compile


@pytest.fixture(autouse=True)
def fresh():
    torch.manual_seed(0)
    torch.compiler.reset()


@pytest.fixture(params=[FORMS[0], pytest.param(FORMS[1], marks=slow)])
def loaded(request, tmp_path):
    def load(model, *inputs, **options):
        model = model if isinstance(model, nn.Module) else Function(model)
        path = save_plainly(model, inputs, tmp_path / "m.pt2", request.param, **options)
        return torch_wick.load(path)

    return load


def compiled(function, **options):
    return torch.compile(function, backend="wick", fullgraph=True, **options)


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, check_device=False)


def test_results_follow_the_inputs_and_outlive_later_calls(loaded):
    program = loaded(lambda x: (x * 2 + 1).sum(0), torch.ones(4, 6))
    given = [torch.randn(4, 6), torch.randn(4, 6), torch.randn(6, 5).T[1:]]
    results = [program(x.to("wick")) for x in given]
    del program
    assert_close(results, [(x * 2 + 1).sum(0) for x in given])


@slow
def test_sizes_are_held_to_their_bounds(loaded):
    def function(x, y):
        return (x.flatten() + torch.arange(x.numel())).view(-1, x.shape[0]) @ y

    rows = Dim("rows", min=3, max=9)
    shapes = [({0: rows}, {0: rows})]
    program = loaded(function, torch.ones(4, 2), torch.ones(4), dynamic_shapes=shapes)
    for count in (3, 9, 5, 3):
        x, y = torch.randn(count, 2), torch.randn(count)
        assert_close(program(x, y), function(x, y))
    assert program.measure()["recordings"] == 3
    for x, y in [((2, 2), 2), ((10, 2), 10), ((4, 2), 5), ((4, 3), 4)]:
        with pytest.raises(RuntimeError, match="expected"):
            program(torch.ones(x), torch.ones(y))


class Tally(nn.Module):
    def __init__(self):
        super().__init__()
        self.total = nn.Buffer(torch.tensor([1.0, 2.0]))

    def forward(self, x):
        self.total += x
        return self.total * 2


def test_state_lasts_until_a_reset_and_belongs_to_one_program(loaded, tmp_path):
    program, x = loaded(Tally(), torch.zeros(2)), torch.ones(2)
    assert [program(x).tolist() for _ in range(2)] == [[4, 6], [6, 8]]
    assert torch_wick.load(tmp_path / "m.pt2")(x).tolist() == [4, 6]
    program.reset()
    assert program(x).tolist() == [4, 6]


@slow
@pytest.mark.parametrize("device", ["cpu", "wick"])
def test_a_model_may_write_its_input(loaded, device):
    program = loaded(lambda x, y: x[1:].add_(y).sum(), torch.ones(3), torch.ones(2))
    whole, y = torch.arange(6.0).to(device), torch.ones(2).to(device)
    assert [program(whole[::2], y).item() for _ in range(2)] == [8, 10]
    assert whole.tolist() == [0, 1, 4, 3, 6, 5]


def branch(x):
    return torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x * 3, (x,)) + 1


@slow
def test_cond_takes_either_branch(loaded):
    program = loaded(branch, torch.ones(3))
    for x in (torch.rand(3), -torch.rand(3), torch.rand(3)):
        assert_close(program(x), branch(x))


def select(x):
    chosen = x[x > 0] * 2
    return chosen, torch.ones(chosen.shape[0] + 1, device=x.device).cumsum(0)


@slow
def test_sizes_may_depend_on_the_data(loaded):
    program = loaded(select, torch.randn(9))
    for x in (torch.randn(9), torch.randn(9), -torch.ones(9), torch.ones(9)):
        assert_close(program(x), select(x))


def noisy(x):
    return x + torch.rand_like(x), torch.rand_like(x)


def assert_draws_as_eager_does(function):
    x = torch.zeros(50, device="wick")
    torch.manual_seed(1)
    expected = [noisy(x) for _ in range(3)]
    torch.manual_seed(1)
    actual = [function(x) for _ in range(3)]
    assert_close(actual, expected)
    assert not torch.equal(actual[1][0], actual[2][0])


def test_each_call_draws_fresh_numbers(loaded):
    assert_draws_as_eager_does(loaded(noisy, torch.zeros(50)))


@slow
def test_each_call_drops_other_weights_of_attention(loaded):
    q, v = torch.zeros(1, 1, 40, 4), torch.eye(40)[None, None]
    attend = torch.nn.functional.scaled_dot_product_attention
    program = loaded(lambda q, v: attend(q, q, v, dropout_p=0.5), q, v)

    def kept(seed):
        torch.manual_seed(seed)
        return torch.stack([program(q.to("wick"), v.to("wick")).cpu() != 0 for _ in range(3)])

    first = kept(0)
    assert 0.45 < first.float().mean() < 0.55
    assert len(first.unique(dim=0)) == 3
    assert torch.equal(kept(0), first)


@slow
def test_each_compiled_call_draws_fresh_numbers():
    assert_draws_as_eager_does(compiled(noisy))


def perceptron():
    return nn.Sequential(nn.Linear(6, 16), nn.LayerNorm(16), nn.GELU(), nn.Linear(16, 3))


@torch.no_grad()
def test_a_compiled_model_sees_new_weights():
    model, x = perceptron().to("wick"), torch.randn(4, 6)
    fast = compiled(model)
    fast(x.to("wick"))
    for assign in (False, True, False):
        other = perceptron()
        model.load_state_dict(copy.deepcopy(other).to("wick").state_dict(), assign=assign)
        with torch.compiler.set_stance("fail_on_recompile"):
            assert_close(fast(x.to("wick")), other(x))


@slow
@pytest.mark.parametrize("function", [branch, select])
def test_a_compiled_function_follows_the_data(function):
    fast = compiled(function)
    for x in (torch.randn(9), -torch.rand(9), torch.rand(9)):
        assert_close(fast(x.to("wick")), function(x))


@slow
def test_compiled_training_gives_pytorchs_weights():
    def train(model, forward, device):
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for x, labels in batches:
            optimizer.zero_grad()
            forward(model, x.to(device), labels.to(device)).backward()
            optimizer.step()
        return model.state_dict(), [weight.grad for weight in model.parameters()]

    def loss(model, x, labels):
        return nn.functional.cross_entropy(model(x), labels)

    batches = [(torch.randn(size, 6), torch.randint(3, (size,))) for size in (8, 8, 5, 7)]
    model = nn.Sequential(nn.BatchNorm1d(6), perceptron())
    actual = train(copy.deepcopy(model).to("wick"), compiled(loss), "wick")
    assert_close(actual, train(model, loss, "cpu"))

"""Random ops: their distributions, their seeds, and the stream that all drivers share."""

import math
import operator

import pytest
import torch
import torch.nn.functional as F
from support import DTYPES, FLOATS, dtype_params
from support.archives import call_in_a_graph
from support.distributions import assert_distribution
from support.layouts import LAYOUTS, lay_out
from torch.utils.checkpoint import checkpoint

COUNT = 40_000
floats = pytest.mark.parametrize("dtype", dtype_params(FLOATS))


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def empty(*shape, dtype=torch.float32):
    return torch.empty(shape, dtype=dtype, device="wick")


def philox(counter, key):
    for _ in range(10):
        first, second = 0xD2511F53 * counter[0], 0xCD9E8D57 * counter[2]
        counter = [
            second >> 32 ^ counter[1] ^ key[0],
            second,
            first >> 32 ^ counter[3] ^ key[1],
            first,
        ]
        counter = [word % 2**32 for word in counter]
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    return counter


def test_the_stream_is_philox():
    # Random123's known answer for a counter and a key of zeros.
    assert philox([0] * 4, [0, 0]) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    torch.manual_seed(5 << 32 | 7)
    for draw in range(2):
        words = [word for item in range(3) for word in philox([2 * item, 0, draw, 0], [7, 5])]
        assert empty(11).uniform_().tolist() == [(word >> 8) / 2**24 for word in words[:11]]


@floats
def test_uniform(dtype):
    x = empty(COUNT, dtype=dtype).uniform_(-1, 3)
    assert x.min() >= -1 and x.max() < 3
    assert_distribution(x, lambda v: (v + 1) / 4)


@floats
def test_normal(dtype):
    x = empty(COUNT, dtype=dtype).normal_(1, 2)
    assert_distribution(x, torch.distributions.Normal(1, 2).cdf)
    assert torch.corrcoef(x.cpu().double().view(-1, 2).T)[0, 1].abs() < 0.03


def test_normal_from_tensors_and_in_complex():
    standard = torch.distributions.Normal(0, 1).cdf
    mean, std = empty(200, 200).uniform_(0, 9), empty(200, 200).uniform_(1, 3)
    for arguments in [(mean, std), (mean, 2.0), (2.0, std)]:
        for drawn in (torch.normal(*arguments), torch.normal(*arguments, out=empty(0))):
            assert_distribution((drawn - arguments[0]) / arguments[1], standard)
    parts = torch.view_as_real(torch.randn(COUNT, dtype=torch.complex64, device="wick"))
    assert_distribution(parts * math.sqrt(2), standard)
    with pytest.raises(RuntimeError, match="must not be negative"):
        torch.normal(mean, -std)


@floats
def test_exponential(dtype):
    assert_distribution(empty(COUNT, dtype=dtype).exponential_(2), lambda v: 1 - (-2 * v).exp())


def assert_frequencies(draws, probabilities):
    counts = draws.cpu().long().flatten().bincount(minlength=len(probabilities))
    expected = torch.tensor(probabilities) * draws.numel()
    assert ((counts - expected).abs() <= 4.5 * expected.sqrt()).all(), counts


@pytest.mark.parametrize("dtype", dtype_params([d for d in DTYPES if not d.is_complex]))
def test_integers_and_coins(dtype):
    assert_frequencies(empty(COUNT, dtype=dtype).bernoulli_(0.3), [0.7, 0.3])
    assert_frequencies(empty(COUNT, dtype=dtype).random_(2), [0.5, 0.5])
    if dtype != torch.bool:
        assert_frequencies(empty(COUNT, dtype=dtype).random_(2, 7), [0, 0, *[0.2] * 5])


@pytest.mark.parametrize("dtype", dtype_params(FLOATS, quick=[torch.bfloat16]))
def test_integers_are_not_rounded_out_of_their_range(dtype):
    edge = int(8 / torch.finfo(dtype).eps)  # the values are 4 apart below it, and 8 above

    def drawn(start, end):
        return empty(2000, dtype=dtype).random_(start, end).cpu().unique().tolist()

    assert drawn(edge - 11, edge) == [edge - 8, edge - 4]
    assert drawn(-edge - 15, -edge + 4) == [-edge - 8, -edge]
    with pytest.raises(RuntimeError, match="has no value from"):
        drawn(edge + 1, edge + 8)


def test_integers_reach_the_whole_range():
    assert_distribution(empty(COUNT, dtype=torch.int64).random_().float(), lambda v: v / 2**63)
    assert torch.randint(-3, 0, (500,), device="wick").cpu().unique().tolist() == [-3, -2, -1]


@floats
def test_multinomial(dtype):
    probabilities = [0, 0.125, 0.5, 0, 0.375, 0]
    weights = torch.tensor(probabilities, dtype=dtype, device="wick") * 4
    assert_frequencies(weights.expand(COUNT, -1).multinomial(1), probabilities)
    assert_frequencies(weights.multinomial(COUNT, replacement=True), probabilities)
    orders = torch.multinomial(weights.expand(COUNT, -1), 3, out=empty(0, dtype=torch.int64)).cpu()
    assert_frequencies(orders[:, 0], probabilities)
    assert (orders.sort().values == torch.tensor([1, 2, 4])).all()


@pytest.mark.parametrize("weights", [[0, 0], [1, -1], [1, math.nan], [1, math.inf]])
def test_multinomial_refuses_bad_weights(weights):
    with pytest.raises(RuntimeError, match="probabilities"):
        torch.tensor([[1.0, 1.0], weights], device="wick").multinomial(1)


@pytest.mark.parametrize("layout", LAYOUTS[:-1])
@pytest.mark.parametrize("shape", [(3, 4, 5), (0, 2), ()])
@pytest.mark.parametrize("op", ["uniform_", "normal_", "exponential_", "bernoulli_", "random_"])
def test_a_draw_does_not_depend_on_the_layout(op, shape, layout):
    values = getattr(empty(*shape), op)().cpu()
    view, base = lay_out(torch.zeros(shape), layout, "wick")
    torch.manual_seed(0)
    getattr(view, op)()
    assert torch.equal(base.cpu(), lay_out(values, layout, "cpu")[1])


def test_generators_keep_their_own_state():
    generator = torch.Generator("wick").manual_seed(3)
    default_state = torch.wick.get_rng_state()
    first = empty(9).normal_(generator=generator)
    state = generator.get_state()
    second = empty(9).normal_(generator=generator)
    assert not torch.equal(first, second)
    assert torch.equal(empty(9).normal_(generator=generator.set_state(state)), second)
    assert torch.equal(torch.wick.get_rng_state(), default_state)

    torch.wick.manual_seed(3)
    assert torch.equal(empty(9).normal_(), first)
    with torch.random.fork_rng(devices=[0], device_type="wick"):
        empty(9).normal_()
    assert torch.equal(empty(9).normal_(), second)


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_draws_the_same_again(reentrant):
    x = torch.ones(200, device="wick", requires_grad=True)
    y = checkpoint(F.dropout, x, use_reentrant=reentrant)
    y.sum().backward()
    assert 0 < (y != 0).sum() < 200
    assert torch.equal(x.grad, y)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("chance", [0, 0.3, 1])
def test_dropout_draws_the_same_for_any_strides(dtype, chance):
    x = torch.randn(37, 29).to(dtype)
    found = []
    for arranged in (x, x.T.contiguous().T):
        torch.manual_seed(0)
        found.append([y.cpu() for y in torch.native_dropout(arranged.to("wick"), chance, True)])
    torch.testing.assert_close(*found, rtol=0, atol=0)
    assert found[0][1].float().mean().item() == pytest.approx(1 - chance, abs=0.05)


def test_attention_with_dropout():
    q, v = torch.zeros(1, 1, 200, 4, device="wick"), torch.eye(200).to("wick")[None, None]
    weights = F.scaled_dot_product_attention(q, q, v, dropout_p=0.25)
    assert_frequencies((weights * 200 * 0.75).round(), [0.25, 0.75])


@pytest.mark.slow_to_compile
@pytest.mark.parametrize(
    ("op", "options"),
    [
        ("rand.default", dict(size=[9, 5])),
        ("randn.default", dict(size=[9, 5], dtype=torch.bfloat16)),
        ("randint.default", dict(high=50, size=[9])),
        ("randint.low", dict(low=-7, high=50, size=[9], dtype=torch.int16)),
        ("rand_like.default", dict(self=torch.ones(5, 9).T)),
        ("randn_like.default", dict(self=torch.ones(5, 9), dtype=torch.float16)),
    ],
)
def test_a_graph_draws_what_eager_code_does(op, options):
    op = operator.attrgetter(op)(torch.ops.aten)
    (actual,) = call_in_a_graph(op, options)
    torch.manual_seed(0)
    assert torch.equal(actual, op(**options, device="wick"))


@pytest.mark.slow_to_compile
@pytest.mark.slow_to_emulate
def test_every_order_is_as_likely():
    assert torch.randperm(300, device="wick").cpu().sort().values.tolist() == list(range(300))
    orders = torch.stack([torch.randperm(3, device="wick") for _ in range(600)]).cpu()
    counts = orders.unique(dim=0, return_counts=True)[1]
    assert len(counts) == 6 and (counts - 100).abs().max() < 40

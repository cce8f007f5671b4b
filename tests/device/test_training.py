"""Whole training runs against PyTorch's CPU."""

import copy
import io

import pytest
import torch
import transformers as hf
from support import manual, models
from torch import nn, optim
from torch.nn import functional as F
from torch.testing import assert_close

pytestmark = pytest.mark.slow_to_compile
STEPS = 20


def gpt2(dropout=0.0):
    config = hf.GPT2Config(vocab_size=50, n_positions=64, n_embd=32, n_layer=2, n_head=2)
    config.resid_pdrop = config.embd_pdrop = config.attn_pdrop = dropout
    config.bos_token_id = config.eos_token_id = 0
    tokens = (torch.randint(50, (STEPS, 4, 1)) + torch.arange(12)) % 50
    return hf.GPT2LMHeadModel(config), tokens, tokens, lambda p: optim.AdamW(p, 3e-3)


def resnet(dropout=0.0):
    labels = torch.randint(10, (STEPS, 8))
    images = torch.randn(10, 3, 32, 32)[labels] + torch.randn(STEPS, 8, 3, 32, 32) / 4
    model = hf.ResNetForImageClassification(models.resnet_config())
    return model, images, labels, lambda p: optim.SGD(p, 3e-3, 0.9, weight_decay=1e-3)


class Run:
    def __init__(self, make, device, **options):
        torch.manual_seed(0)
        model, inputs, labels, make_optimizer = make(**options)
        self.model = self.forward = model.to(device).train()
        self.batches = list(zip(inputs.to(device), labels.to(device), strict=True))
        self.optimizer = make_optimizer(model.parameters())
        self.scaler = torch.amp.GradScaler(device, enabled=False)

    def losses(self, first=0, last=STEPS):
        losses = []
        for inputs, labels in self.batches[first:last]:
            self.optimizer.zero_grad()
            with torch.autocast(inputs.device.type, enabled=self.scaler.is_enabled()):
                loss = self.forward(inputs, labels=labels).loss
            self.scaler.scale(loss).backward()
            self.scaler.unscale_(self.optimizer)
            nn.utils.clip_grad_norm_(self.model.parameters(), 5.0)
            self.scaler.step(self.optimizer)
            self.scaler.update()
            losses.append(loss.item())
        return losses


@pytest.mark.parametrize("make", [gpt2, resnet])
def test_the_loss_follows_the_cpus(make):
    expected = Run(make, "cpu").losses()
    assert expected[-1] < 0.9 * expected[0]
    assert_close(Run(make, "wick").losses(), expected, rtol=1e-3, atol=0)


def test_mixed_precision_stays_near():
    run = Run(gpt2, "wick")
    run.scaler = torch.amp.GradScaler("wick", init_scale=1024)
    assert_close(run.losses(), Run(gpt2, "cpu").losses(), rtol=1e-2, atol=0)


@pytest.mark.parametrize("make", [gpt2, resnet])
def test_a_checkpoint_resumes_to_the_same_loss(make):
    first, file = Run(make, "wick", dropout=0.1), io.BytesIO()
    first.losses(0, 4)
    states = first.model.state_dict(), first.optimizer.state_dict(), torch.wick.get_rng_state()
    torch.save(states, file)
    expected = first.losses(4, 8)

    second = Run(make, "wick", dropout=0.1)
    weights, moments, random = torch.load(io.BytesIO(file.getvalue()), map_location="cpu")
    second.model.load_state_dict(weights)
    second.optimizer.load_state_dict(moments)
    torch.wick.set_rng_state(random)
    assert_close(second.losses(4, 8), expected, rtol=1e-6, atol=0)


@pytest.mark.sweep
@pytest.mark.parametrize("make", [gpt2, resnet])
@pytest.mark.parametrize("is_mixed", [False, True])
def test_compiled_training(make, is_mixed):
    torch.compiler.reset()
    run = Run(make, "wick")
    run.forward = torch.compile(run.model)
    run.scaler = torch.amp.GradScaler("wick", init_scale=1024, enabled=is_mixed)
    expected = Run(make, "cpu").losses(0, 5)
    assert_close(run.losses(0, 5), expected, rtol=2e-2 if is_mixed else 1e-3, atol=0)


@pytest.mark.slow_to_emulate
def test_memory_stays_flat_while_shapes_change():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Embedding(50, 16), nn.LayerNorm(16), nn.GELU(), nn.Linear(16, 50))
    optimizer = optim.AdamW(model.to("wick").parameters())
    tokens, figures = torch.randint(50, (300,), device="wick"), []
    for step in range(1000):
        batch = tokens[: 1 + step * 37 % 300]
        F.cross_entropy(model(batch), batch).backward()
        optimizer.step()
        optimizer.zero_grad()
        figures.append((torch.wick.memory_allocated(), torch.wick.memory_reserved()))
    assert len({allocated for allocated, _ in figures}) == 1
    assert figures[-1] == figures[299], "all 300 shapes had come by then"


@pytest.mark.parametrize(
    ("kind", "options"),
    [(optim.SGD, {}), (optim.SGD, dict(momentum=0.9)), (optim.SparseAdam, {}), (optim.Adagrad, {})],
)
def test_sparse_gradients(kind, options):
    def train(table, device):
        optimizer = kind(table.to(device).parameters(), 0.1, **options)
        scaler = torch.amp.GradScaler(device, init_scale=4)
        for batch in batches:
            optimizer.zero_grad()
            scaler.scale(sum(table(half.to(device)).sin().sum() for half in batch)).backward()
            assert table.weight.grad.is_sparse
            scaler.step(optimizer)
            scaler.update()
        return table.weight.cpu()

    torch.manual_seed(0)
    table, batches = (
        nn.Embedding(20, 3, padding_idx=1, sparse=True),
        torch.randint(12, (4, 2, 3, 4)),
    )
    assert_close(train(copy.deepcopy(table), "wick"), train(table, "cpu"))


def test_the_manuals_loop_learns(capsys):
    torch.manual_seed(0)
    exec(manual.examples("training.md", "python")[0], {})
    assert float(capsys.readouterr().out) < 1


@pytest.mark.sweep
@pytest.mark.parametrize("fused", [False, True])
def test_a_compiled_optimizer(fused):
    def train(model, wrap, **options):
        optimizer = optim.AdamW(model.parameters(), 0.1, **options)
        step = wrap(optimizer.step)
        for _ in range(3):
            model(torch.ones(4, device=model.weight.device)).sin().sum().backward()
            step()
        return model.weight.cpu()

    torch.compiler.reset()
    model = nn.Linear(4, 3)
    actual = train(copy.deepcopy(model).to("wick"), torch.compile, fused=fused or None)
    assert_close(actual, train(model, lambda step: step))

"""Bad input raises PyTorch's class with a clear message, and the device goes on working."""

import pytest
import torch
import torch.nn.functional as F
from support import DRIVER, HAS_FLOAT64, LACKING_OP, lacking_op, run_python


@pytest.fixture(autouse=True)
def device_works_afterwards():
    yield
    assert (torch.arange(4, device="wick")[torch.tensor([3])] * 2).tolist() == [6]


def ones(*shape, **options):
    return torch.ones(shape, device="wick", **options)


INDEXING = {
    "index": lambda x, i: x[i],
    "index_put": lambda x, i: x.index_put_((i,), x[0].clone()),
    "embedding": lambda x, i: F.embedding(i, x),
    "index_select": lambda x, i: x.index_select(0, i),
    "index_copy": lambda x, i: x.index_copy_(0, i, x[:2].clone()),
    "gather": lambda x, i: x.gather(0, i[:, None]),
    "scatter_value": lambda x, i: x.scatter_(0, i[:, None], 2.0),
    "scatter_add": lambda x, i: x.scatter_add_(0, i[:, None], x.clone()),
}


@pytest.mark.parametrize("op", INDEXING)
@pytest.mark.parametrize("bad", [5, -6, 2**40])
def test_an_index_out_of_range(op, bad):
    index = torch.tensor([1, bad])
    with pytest.raises((IndexError, RuntimeError)) as on_cpu:
        INDEXING[op](torch.ones(5, 3), index)

    memory = ones(15, 3)
    with pytest.raises(on_cpu.type, match=f"{op}: index {bad} is out of bounds .* size 5"):
        INDEXING[op](memory[5:10], index.to("wick"))
        torch.wick.synchronize()
    assert memory[:5].cpu().eq(1).all() and memory[10:].cpu().eq(1).all()


def test_an_index_is_checked_even_if_its_slice_is_empty():
    with pytest.raises(RuntimeError, match="index 5"):
        ones(3, 0).index_select(0, torch.tensor([5], device="wick"))
        torch.wick.synchronize()


def test_a_read_reports_a_bad_index_once():
    x = ones(3)
    with pytest.raises(IndexError, match="index 3"):
        x[torch.tensor([3], device="wick")].cpu()
    assert x.tolist() == [1, 1, 1]


def test_the_accelerator_api_waits_too():
    with pytest.raises(IndexError, match="index 3"):
        ones(3)[torch.tensor([3])]
        torch.accelerator.synchronize()


def test_a_bad_index_among_many_indices():
    good, bad = torch.tensor([0, 1]), torch.tensor([0, 2])
    with pytest.raises(IndexError, match="index 2"):
        ones(*[2] * 6)[good, good, good, good, bad, good].cpu()


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: ones(2, 3) + ones(4), RuntimeError, r"add: sizes \[4\] .* 4 must match 3"),
        (lambda: ones(2, 3) @ ones(4, 5), RuntimeError, r"\[2, 3\] and \[4, 5\] cannot be"),
        (lambda: ones(2, 2) @ ones(2, 2).half(), RuntimeError, "float32 and float16"),
        (lambda: ones(2).add_(ones(3, 2)), RuntimeError, r"output has sizes \[2\]"),
        (lambda: ones(2).long().mul_(0.5), RuntimeError, "float32 can't be cast"),
        (lambda: ones(2).masked_fill(ones(2) > 0, ones() * 1j), RuntimeError, "cannot hold"),
        (lambda: ones(2).sum(3), IndexError, "expected -1 to 0, got 3"),
        (lambda: ones(2).long() // ones(2).long().sub(1), RuntimeError, "ZeroDivisionError"),
        (lambda: ones(2).long().normal_(), TypeError, "floating point or complex dtype, got int64"),
        (lambda: ones(*[1] * 17) + 1, NotImplementedError, "at most 16 dimensions"),
        (lambda: ones(2) + torch.ones(2), RuntimeError, "same device.* wick and cpu"),
        (lambda: torch.cat([torch.ones(2), ones(2)]), RuntimeError, "same device"),
        (lambda: F.linear(torch.ones(1, 2), ones(2, 2)), RuntimeError, "same device"),
        (lambda: F.embedding(torch.tensor([0]), ones(2, 2)), RuntimeError, "same device"),
        (lambda: torch.tensor(1.0).add_(ones()), RuntimeError, "same device"),
        (lambda: torch.neg(ones(2), out=torch.ones(2)), RuntimeError, "same device"),
        (lambda: ones(2).normal_(generator=torch.Generator()), RuntimeError, "for generator"),
        (lambda: torch.ones(2, device="wick:63"), RuntimeError, "there is no device 63"),
        (lambda: (x := ones(4))[1:].add_(x[:-1]), RuntimeError, "share some of their elements"),
    ],
)
def test_arguments_that_do_not_fit(call, kind, message):
    with pytest.raises(kind, match=message) as caught:
        call()
    assert caught.type is kind


def bags(device, offsets, has_end=False):
    offsets = torch.tensor(offsets, dtype=torch.int64, device=device)
    table, rows = torch.ones(5, 2, device=device), torch.arange(4, device=device)
    return F.embedding_bag(rows, table, offsets, mode="sum", include_last_offset=has_end)


def segments(device, reduce, lengths):
    lengths = torch.tensor(lengths, device=device)
    return torch.segment_reduce(torch.ones(4, device=device), reduce, lengths=lengths)


def levels(device, zero_point):
    x, zero_point = torch.ones(1, device=device), torch.tensor([zero_point], device=device).int()
    return torch.fake_quantize_per_channel_affine(x, x, zero_point, 0, 0, 255)


@pytest.mark.parametrize(
    ("call", "arguments", "message"),
    [
        (bags, ([0, 3, 1],), "never fall"),
        (bags, ([0, 4, 3], True), "never fall"),
        (bags, ([1, 2],), "must start at 0"),
        (bags, ([0, 5],), "not pass the number of indices"),
        (bags, ([], True), "expected an offset"),
        (segments, ("sum", [1, 2]), "add up to 4, got 3"),
        (segments, ("amean", [2, 2]), 'got "amean"'),
        (levels, (256,), "among the levels"),
        (levels, (-1,), "among the levels"),
    ],
)
def test_values_that_pytorchs_cpu_refuses(call, arguments, message):
    with pytest.raises(RuntimeError):
        call("cpu", *arguments)
    with pytest.raises(RuntimeError, match=message):
        call("wick", *arguments).cpu()


@pytest.mark.skipif(HAS_FLOAT64, reason="the device has float64")
@pytest.mark.parametrize(
    ("call", "dtype", "remedy"),
    [
        (lambda: torch.ones(2).double().to("wick"), "float64", "float32"),
        (lambda: torch.empty(2, dtype=torch.complex128, device="wick"), "complex128", "complex64"),
        (lambda: ones(2).double(), "float64", "float32"),
        (lambda: ones(2).sum(dtype=torch.float64), "float64", "float32"),
        (lambda: ones(2).view(torch.float64) + 1, "float64", "float32"),
        (lambda: ones(2).long() > torch.tensor(0.5).double(), "float64", "float32"),
    ],
)
def test_a_device_without_float64_names_the_remedy(call, dtype, remedy):
    with pytest.raises(NotImplementedError, match=f"has no {dtype}: convert to {remedy} first"):
        call()


def test_float64_on_the_host_needs_none_on_the_device():
    x = torch.tensor([0.5, 2.0]).double().to("wick", torch.float32)
    x = x * torch.tensor(3.0).double() + 0.25
    assert x.to("cpu", torch.float64).tolist() == [1.75, 6.25]


@pytest.mark.skipif(DRIVER != "cpu", reason="the driver has a compiler")
def test_the_cpu_driver_says_where_kernels_run():
    with pytest.raises(NotImplementedError, match=r"no compiler.*opencl runs them on a CPU"):
        torch.wick.compile_kernel("")


def test_running_out_of_memory():
    x = ones(1 << 20)
    with pytest.raises(torch.OutOfMemoryError, match=r"tried to allocate 4194304\.0 MiB"):
        torch.empty(1 << 40, device="wick")
    with pytest.raises(torch.OutOfMemoryError, match="add: out of memory"):
        x[:, None] + x
    with pytest.raises(torch.OutOfMemoryError):
        x.resize_(1 << 40)
    assert x.sum().item() == 1 << 20


def test_the_cache_is_emptied_before_memory_runs_out():
    room = torch.wick.memory_allocated() + (48 << 20)
    torch.wick.set_per_process_memory_fraction(room / torch.wick.recommended_max_memory())
    try:
        for size_mib in (30, 40, 34):
            held = torch.empty(size_mib << 20, dtype=torch.uint8, device="wick")
            with pytest.raises(torch.OutOfMemoryError):
                held.clone()
            del held
    finally:
        torch.wick.set_per_process_memory_fraction(1)


def test_a_missing_op_follows_the_policy(monkeypatch, recwarn, capfd):
    x = torch.tensor([0.5, 2.0], device="wick")
    with pytest.raises(NotImplementedError, match=rf"aten::{LACKING_OP}.*WICK_FALLBACK=error"):
        lacking_op(x)

    monkeypatch.setenv("WICK_FALLBACK", "quietly")
    with pytest.raises(ValueError, match="must be warn, error or silent"):
        lacking_op(x)

    monkeypatch.setenv("WICK_FALLBACK", "silent")
    result = lacking_op(x)
    assert result.device.type == "wick"
    assert torch.equal(result.cpu(), lacking_op(x.cpu()))
    assert not recwarn

    monkeypatch.delenv("WICK_FALLBACK")
    lacking_op(x)
    lacking_op(x)
    printed = capfd.readouterr().err.splitlines()  # torch 2.11 prints what torch.ops warns of
    assert [LACKING_OP in str(text) for text in [*recwarn, *printed]] == [True]


def test_convolutions_and_generators_fall_back_too(monkeypatch):
    monkeypatch.setenv("WICK_FALLBACK", "silent")
    weight = ones(2, 1, 3).requires_grad_()
    result = F.conv1d(ones(1, 1, 4), weight)
    result.sum().backward()
    assert result.tolist() == [[[3, 3]] * 2] and weight.grad.tolist() == [[[2, 2, 2]]] * 2

    generator = torch.Generator("wick")
    draws = [ones(8).cauchy_(generator=generator.manual_seed(1)).cpu() for _ in range(2)]
    assert torch.equal(*draws)
    assert not torch.equal(draws[0], ones(8).cauchy_(generator=generator).cpu())


def test_a_process_ends_cleanly_with_work_queued():
    result = run_python("import torch, torch_wick\ntorch.ones(999, 999, device='wick').exp().sum()")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")

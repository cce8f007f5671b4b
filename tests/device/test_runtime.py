"""What programs expect of a device beside its ops."""

import copy
import gc
import inspect
import io
import json
import os
import weakref

import numpy as np
import pytest
import torch
from support import DRIVER, HAS_FLOAT64
from torch.utils.data import DataLoader, TensorDataset

HAS_ADDRESSES = DRIVER in ("cpu", "cuda")


def test_it_has_the_functions_of_torch_mps():
    def parameters(function):
        return list(inspect.signature(function).parameters)

    for name in set(torch.mps.__all__) - {"load_metallib"}:
        ours, theirs = getattr(torch.wick, name), getattr(torch.mps, name)
        if inspect.isfunction(theirs):
            assert parameters(ours)[: len(parameters(theirs))] == parameters(theirs), name
    assert torch.get_device_module("wick") is torch.wick
    assert torch.wick.get_device_properties(0).total_memory == torch.wick.recommended_max_memory()
    dtypes = torch.accelerator.get_device_capability()["supported_dtypes"]
    assert torch.bfloat16 in dtypes and (torch.float64 in dtypes) == HAS_FLOAT64


def test_random_state_is_forked_saved_and_copied():
    def draw(generator=None):
        return torch.rand(4, device="wick", generator=generator).tolist()

    torch.wick.seed_all()
    states = torch.wick.get_rng_state_all()
    with torch.random.fork_rng(devices=[0], device_type="wick"):
        first = draw()
    assert draw() == first != draw()
    torch.wick.set_rng_state_all(states)
    assert draw() == first

    generator = torch.Generator("wick").manual_seed(5)
    draw(generator)
    twins = [copy.deepcopy(generator), generator.clone_state()]
    assert draw(twins[0]) == draw(twins[1]) == draw(generator)


def test_inference_mode():
    with torch.inference_mode():
        x = torch.zeros(2, 2, device="wick")
        x[0].add_(1)
        torch._foreach_add_([x], 1)
    assert x.is_inference() and x.tolist() == [[2, 2], [1, 1]]
    for write in (lambda: x.add_(1), lambda: torch._foreach_add_([x], 1)):
        with pytest.raises(RuntimeError, match=r"[iI]nference"):
            write()


@pytest.mark.parametrize("mmap", [False, True])
def test_loading_follows_map_location(tmp_path, mmap):
    values = torch.arange(6.0)
    torch.save({"ours": values.to("wick")[2:], "theirs": values}, tmp_path / "file")
    for location, devices in [
        (None, ["wick", "cpu"]),
        ("cpu", ["cpu", "cpu"]),
        ("wick", ["wick", "wick"]),
        ({"wick:0": "cpu", "cpu": "wick:0"}, ["cpu", "wick"]),
    ]:
        loaded = torch.load(tmp_path / "file", map_location=location, mmap=mmap)
        assert [x.device.type for x in loaded.values()] == devices
        assert [x.tolist() for x in loaded.values()] == [[2, 3, 4, 5], values.tolist()]
    with pytest.raises(RuntimeError, match="device"):
        torch.load(tmp_path / "file", map_location="wick:99")


@pytest.mark.slow_to_compile
def test_a_module_is_moved_copied_and_pickled_with_its_ties():
    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 2))
    weight = model[1].weight = model[0].weight
    for device in ("wick", "cpu", "wick"):
        model.to(device)(torch.ones(2, device=device)).backward(torch.ones(2, device=device))
        assert model[0].weight is model[1].weight is weight and weight.grad.device.type == device
    file = io.BytesIO()
    torch.save(model, file)
    for twin in (copy.deepcopy(model), torch.load(io.BytesIO(file.getvalue()), weights_only=False)):
        assert twin[1].weight is twin[0].weight
        assert twin[0].weight.data_ptr() != model[0].weight.data_ptr()
        assert twin[0].weight.is_wick and twin[0].weight.tolist() == model[0].weight.tolist()


def test_a_copy_that_does_not_block_is_done_with_pinned_memory():
    staging = torch.ones(1000, pin_memory=True)
    x = staging.to("wick", non_blocking=True)
    staging.zero_()
    assert staging[10:].is_pinned() and not torch.ones(1).is_pinned()
    assert staging.copy_(x, non_blocking=True).sum() == x.to("cpu", non_blocking=True).sum() == 1000


@pytest.mark.parametrize("method", ["fork", pytest.param("spawn", marks=pytest.mark.sweep)])
def test_data_loaders_have_workers(method):
    total = torch.rand(4, device="wick").zero_()
    data = TensorDataset(torch.arange(24.0))
    for (batch,) in DataLoader(
        data, 4, shuffle=True, num_workers=1, pin_memory=True, multiprocessing_context=method
    ):
        assert batch.is_pinned()
        total += batch.to("wick", non_blocking=True)
    assert total.cpu().sum() == sum(range(24))


@pytest.mark.skipif(DRIVER == "cpu", reason="it has no driver to lose")
def test_a_forked_child_is_told_to_keep_off_the_gpu():
    x = torch.ones(2, device="wick")
    if (child := os.fork()) == 0:
        try:
            x.cpu()
        except RuntimeError as error:
            os._exit(0 if "spawn" in str(error) else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_every_stream_is_the_one_queue():
    side, x = torch.wick.Stream(), torch.zeros(3, device="wick")
    side.wait_stream(torch.wick.current_stream())
    with torch.wick.stream(side):
        x.add_(1).record_stream(side)
    torch.wick.default_stream().wait_event(side.record_event())
    with torch.Stream("wick") as generic:
        x.add_(1)
    torch.wick.set_stream(side)
    generic.synchronize()
    assert side.query() and torch.accelerator.current_stream().query()
    assert side == torch.wick.current_stream() and x.tolist() == [2, 2, 2]


def test_memory_statistics():
    torch.wick.empty_cache()
    torch.wick.reset_accumulated_memory_stats()
    free, total = torch.wick.mem_get_info()
    held = torch.empty(1 << 20, device="wick")
    assert (
        torch.wick.mem_get_info()
        == torch.accelerator.get_memory_info()
        == (free - held.nbytes, total)
    )
    torch.wick.set_per_process_memory_fraction(0.0)
    try:
        assert torch.wick.get_per_process_memory_fraction() == 0
        with pytest.raises(torch.OutOfMemoryError):
            held.clone()
    finally:
        torch.wick.set_per_process_memory_fraction(1)
    stats = torch.wick.memory_stats()
    assert stats["allocated_bytes.all.current"] == torch.wick.memory_allocated()
    assert stats["reserved_bytes.all.peak"] == torch.wick.max_memory_reserved()
    assert stats["num_ooms"] == stats["num_alloc_retries"] == 1
    assert f"{torch.wick.memory_allocated() / 2**20:.1f}" in torch.wick.memory_summary()


def test_kernels_are_traced(tmp_path):
    x = torch.ones(64, 64, device="wick")
    with torch.wick.profiler.profile() as trace:
        x @ (x + x)
        with pytest.raises(RuntimeError, match="running already"):
            torch.wick.profiler.start()
    assert [(span.op, span.kind) for span in trace.spans] == [("add", "map"), ("mm", "matmul")]
    assert 0 <= trace.spans[0].start_seconds < trace.spans[1].start_seconds
    assert all(span.seconds > 0 for span in trace.spans)
    trace.export_chrome_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in events] == ["add", "mm"]
    with pytest.raises(RuntimeError, match="not running"):
        torch.wick.profiler.stop()


def test_pytorchs_profiler_times_ops_on_the_device(tmp_path):
    x, kinds = torch.ones(256, 256, device="wick"), torch.profiler.ProfilerActivity
    with torch.profiler.profile(activities=[kinds.CPU, kinds.PrivateUse1]) as profile:
        x + x
    times = {row.key: row.device_time_total for row in profile.key_averages()}
    assert times["aten::add"] > 0 and "WICK total" in profile.key_averages().table()
    profile.export_chrome_trace(str(tmp_path / "trace.json"))


@pytest.mark.skipif(DRIVER != "cpu", reason="NumPy takes only the host's memory")
def test_dlpack_shares_memory_with_numpy():
    x = torch.zeros(2, 3, device="wick")
    np.from_dlpack(x.t()[1:])[:] = 7
    torch.from_dlpack(x)[0, 0] = 1
    assert x.tolist() == [[1, 7, 7], [0, 7, 7]]

    array = np.arange(8, dtype=np.float32)
    is_alive = weakref.ref(array)
    y = torch.wick.from_dlpack(array[1::2]).neg_()
    assert y.is_wick and array.tolist() == [0, -1, 2, -3, 4, -5, 6, -7]
    del array
    assert is_alive() is not None and y.sum().item() == -16
    del y
    gc.collect()
    assert is_alive() is None
    assert torch.wick.from_dlpack(torch.ones(0, 2)).shape == (0, 2)


@pytest.mark.skipif(not HAS_ADDRESSES, reason="the memory has no addresses")
def test_dlpack_goes_out_and_comes_back():
    x = torch.arange(6.0, device="wick")
    y = torch.wick.from_dlpack(x[1:])
    with pytest.raises(RuntimeError, match="share some"):
        y.copy_(x[:-1])
    y.neg_()
    assert x.tolist() == [0, -1, -2, -3, -4, -5]


@pytest.mark.skipif(DRIVER != "cuda" or not torch.cuda.is_available(), reason="needs cuda twice")
def test_dlpack_shares_memory_with_pytorchs_cuda():
    theirs = torch.arange(6.0, device="cuda")
    ours = torch.wick.from_dlpack(theirs[1:]).neg_()
    assert torch.from_dlpack(ours).is_cuda and theirs.tolist() == [0, -1, -2, -3, -4, -5]


@pytest.mark.skipif(HAS_ADDRESSES, reason="the memory has addresses")
def test_dlpack_without_addresses_only_copies():
    x = torch.ones(2, device="wick")
    for share in (lambda: np.from_dlpack(x), lambda: torch.wick.from_dlpack(np.ones(2))):
        with pytest.raises(BufferError, match="needs addresses"):
            share()
    assert np.from_dlpack(x, device="cpu").tolist() == [1, 1]

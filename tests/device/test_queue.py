"""The device's one queue: events, and threads that share it."""

import threading
import time

import pytest
import torch


def test_events_time_the_work_between_them():
    x = torch.ones(100_000, device="wick")
    torch.wick.synchronize()
    first, middle, last = (torch.wick.Event(enable_timing=True) for _ in range(3))
    started = time.perf_counter()
    for event in (first, middle, last):
        x.add_(x)
        event.record()
    first.wait()
    whole_ms = first.elapsed_time(last)
    wall_ms = (time.perf_counter() - started) * 1e3
    assert first.query() and last.query()
    assert 0 < first.elapsed_time(middle) < whole_ms < wall_ms


def test_polling_is_enough_to_reach_an_event():
    event = torch.Event("wick")
    assert event.query()
    for _ in range(2):
        torch.ones(1000, device="wick").exp_()
        event.record()
    deadline = time.monotonic() + 60
    while not event.query():
        assert time.monotonic() < deadline


def test_an_event_that_was_never_recorded_has_no_time():
    first, second = torch.wick.Event(enable_timing=True), torch.wick.Event(enable_timing=True)
    first.record()
    with pytest.raises((RuntimeError, ValueError), match="must be recorded"):
        first.elapsed_time(second)


def test_backward_continues_the_queue_from_its_own_thread():
    threads = []
    x = torch.arange(4.0, device="wick").requires_grad_()
    for _ in range(3):
        y = x * x
        y.register_hook(lambda _: threads.append(threading.get_ident()))
        (y * x).sum().backward()
    assert threads and threading.get_ident() not in threads
    assert x.grad.tolist() == [3 * 3 * value**2 for value in range(4)]


def test_threads_share_the_device():
    totals = {}

    def work(number):
        x = torch.zeros(50_000, device="wick")
        for _ in range(40):
            x = x + number
        totals[number] = x.mean().item()

    threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals == {number: 40 * number for number in range(4)}

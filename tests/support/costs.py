"""What a call costs the device."""

import torch


def peak_bytes(function, *arguments, **options):
    """The most memory that the call holds at once, with its results."""
    before = torch.wick.memory_allocated()
    torch.wick.reset_peak_memory_stats()
    function(*arguments, **options)
    return torch.wick.max_memory_allocated() - before


def launches(function, *arguments):
    with torch.wick.profiler.profile() as trace:
        function(*arguments)
    return sum(span.launches for span in trace.spans)

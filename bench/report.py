"""Runs ops.py against PyTorch, prints its rows as a Markdown table, and draws them.

    python report.py cuda|cpu [CHART.svg]

A row's share is its rate on wick over the device's ceiling, which is measured in the same run: a
large copy for rows that move bytes, and a large product for rows that compute.
"""

import math
import pathlib
import sys

import ops

ROW, LABELS, DOUBLING, TOP = 22, 170, 88, 56
INK, FAINT, AHEAD, BEHIND = "#24292f", "#d0d7de", "#1a7f8e", "#c0563b"


def ceilings(device):
    """Bytes, read plus written, and floating-point operations in a second."""
    import torch

    gpu = device == "cuda"
    synchronize = getattr(torch, device).synchronize
    source, target = torch.randn(2, 1 << (28 if gpu else 25), device=device)
    side = 8192 if gpu else 2048
    x = torch.randn(side, side, device=device, dtype=torch.bfloat16 if gpu else torch.float32)
    return (
        2 * source.nbytes / ops.seconds(lambda: target.copy_(source), synchronize),
        2 * side**3 / ops.seconds(lambda: x @ x, synchronize),
    )


def table(peer, ours, speedups, bandwidth, rate):
    yield "| Row | PyTorch, µs | wick, µs | Speed-up | wick's rate | Share of the ceiling |"
    yield "|---|--:|--:|--:|--:|--:|"
    for name, (theirs, moved, flops, _) in peer.items():
        own = ours[name][0] if name in ours else math.nan
        figures = " | "
        if moved:
            figures = f"{moved / own / 1e9:,.0f} GB/s | {moved / own / bandwidth:.0%}"
        if flops:
            figures = f"{flops / own / 1e12:,.3g} TFLOP/s | {flops / own / rate:.0%}"
        times = f"{theirs * 1e6:,.1f} | {own * 1e6:,.1f}"
        yield f"| {name} | {times} | {speedups[name]:.2f} | {figures} |"


def chart(title, speedups):
    """Bars from 1, on a scale of doublings from one half."""
    doublings = math.ceil(math.log2(max(*speedups.values(), 2))) + 1
    width, bottom = LABELS + doublings * DOUBLING + 50, TOP + ROW * len(speedups)

    def place(speedup):
        return LABELS + DOUBLING * math.log2(2 * max(speedup, 0.5))

    def text(x, y, words, anchor="start"):
        return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{words}</text>'

    yield f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 12}"'
    yield f' width="{width}" font-family="sans-serif" font-size="13" fill="{INK}">'
    yield '<rect width="100%" height="100%" fill="white"/>'
    yield text(12, 22, title)
    for tick in (2.0**power for power in range(-1, doublings)):
        color = INK if tick == 1 else FAINT
        yield f'<path d="M{place(tick):.0f} {TOP - 4}V{bottom}" stroke="{color}"/>'
        yield text(place(tick), TOP - 10, f"{tick:g}x", "middle")
    for index, name in enumerate(sorted(speedups, key=speedups.get, reverse=True)):
        y, speedup = TOP + index * ROW, speedups[name]
        left, right = sorted([place(1), place(speedup)])
        color = AHEAD if speedup >= 1 else BEHIND
        yield f'<path d="M{left:.1f} {y + 11}H{right:.1f}" stroke="{color}" stroke-width="14"/>'
        yield text(LABELS - 10, y + 15, name, "end") + text(right + 6, y + 15, f"{speedup:.2f}")
    yield "</svg>"


def main(device, path=None):
    peer, ours = ops.measure_each(ops.__file__, [device, "wick"])
    speedups = {name: ops.speedup(name, peer, ours) for name in peer}
    mean = math.prod(speedups.values()) ** (1 / len(speedups))
    bandwidth, rate = ceilings(device)
    print(*table(peer, ours, speedups, bandwidth, rate), sep="\n")
    print(f"\nGeometric mean {mean:.2f}, lowest {min(speedups.values()):.2f}.", end=" ")
    print(f"Ceilings: {bandwidth / 1e9:,.0f} GB/s and {rate / 1e12:,.3g} TFLOP/s.")
    if path:
        title = f"wick's speed-up over eager PyTorch on {device}: geometric mean {mean:.2f}x"
        pathlib.Path(path).write_text("\n".join(chart(title, speedups)) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Times `wick generate` on Llama shapes with seeded random weights, on WICK_DEVICE's driver.

Each model is exported, run once to warm the kernel cache and the page cache, and then timed. It
makes 200 tokens: after a prompt of 32 in a cache of 256, or at the end of a longer cache.
"""

import argparse
import functools
import re
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import torch
import torch_wick
import transformers as hf
from transformers.initialization import no_init_weights

SHAPES = {  # hidden, intermediate, layers, heads, key heads, vocabulary, tied. 1b is models.py's.
    "1b": (2048, 8192, 16, 32, 8, 128256, True),
    "8b": (4096, 14336, 32, 32, 8, 128256, False),
    "tiny": (128, 256, 2, 4, 2, 1024, True),
}
FORMATS = {"bfloat16": None, "int8": "int8", "int4": "int4"}
NEW_TOKENS, SHORT_PROMPT, SHORT_CACHE, ROUNDS = 200, 32, 256, 3
UNITS = {"B": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9}


@functools.lru_cache(maxsize=1)
def build(shape):
    """It has no end token, so that every run makes all its tokens."""
    hidden, intermediate, layers, heads, key_heads, vocabulary, tied = SHAPES[shape]
    config = hf.LlamaConfig(
        hidden_size=hidden,
        intermediate_size=intermediate,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        num_key_value_heads=key_heads,
        vocab_size=vocabulary,
        tie_word_embeddings=tied,
        max_position_embeddings=131072,
        eos_token_id=None,
    )
    with no_init_weights():
        model = hf.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    model.tie_weights()
    torch.manual_seed(0)
    pool = torch.randn(8_000_009).bfloat16()
    for index, weight in enumerate(p for p in model.parameters() if p.dim() > 1):
        numbers = pool.repeat(weight.numel() // len(pool) + 2)[index * 7919 :][: weight.numel()]
        weight.copy_(numbers.view_as(weight) * weight[0].numel() ** -0.5)
    return model


def read_bandwidth():
    """In bytes a second: the best of three ways to read 2 GiB, on all cores."""
    x, ones = torch.ones(2**17, 2**12), torch.ones(2**12)
    rates = [x.nbytes / min(timeit.repeat(read, number=1)) for read in (x.sum, lambda: x @ ones)]
    x = x.to("wick")
    return max(*rates, x.nbytes / min(timeit.repeat(x.sum, number=1)))


def run_once(command):
    """The first token is timed from outside, so that starting the process counts."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        output = process.stdout.read(1)
        figures = {"first": time.perf_counter() - start}
        output += process.stdout.read()
        report = process.stderr.read().decode()
    if process.returncode or len(output.split()) != NEW_TOKENS:
        sys.exit(f"wick generate made {len(output.split())} tokens:\n{report}")
    figures["rate"] = float(re.search(r"([\d.]+) tokens a second", report)[1])
    for number, unit, name in re.findall(r"([\d.]+) ([kMG]?B) (?:at the )?(\w+)", report):
        figures[name] = float(number) * UNITS[unit]
    return figures


def measure(options, shape, name, cache):
    prompt = SHORT_PROMPT if cache <= SHORT_CACHE else cache - NEW_TOKENS
    *_, vocabulary, _ = SHAPES[shape]
    ids = torch.randint(vocabulary, (prompt,), generator=torch.manual_seed(0))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(options.keep or folder, f"{shape}-{name}-{cache}.pt2")
        if not path.exists():
            torch_wick.export_llm(build(shape), path, max_length=cache, quantize=FORMATS[name])
        command = [options.wick, "generate", path, "--ids", ",".join(map(str, ids.tolist()))]
        _, *runs = (run_once([*command, "-n", str(NEW_TOKENS)]) for _ in range(1 + ROUNDS))
    return prompt, {name: statistics.median(run[name] for run in runs) for name in runs[0]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=["1b"])
    parser.add_argument("--format", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--cache", nargs="+", type=int, default=[SHORT_CACHE, 4096])
    parser.add_argument(
        "--wick", default=Path(sys.executable).with_name("wick"), help="the command"
    )
    parser.add_argument("--keep", help="a folder that keeps the exports for later runs")
    options = parser.parse_args()
    torch.set_grad_enabled(False)
    hf.logging.set_verbosity_error()

    print(f"{torch.wick.get_driver_name()} ({torch.wick.get_device_name()})")
    bandwidth = read_bandwidth() if torch.wick.get_driver_name() == "cpu" else None
    if bandwidth:
        print(f"read bandwidth: {bandwidth / 1e9:.1f} GB/s")
    print("\n| Shape | Weights | Prompt | Cache | Tokens/s | Read | First token | Peak memory |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for shape in options.shape:
        hidden, *_, vocabulary, tied = SHAPES[shape]
        # A step reads only one row of an embedding that is not also the head.
        unread = 0 if tied else vocabulary * hidden * torch.bfloat16.itemsize
        for name in options.format:
            for cache in options.cache:
                prompt, got = measure(options, shape, name, cache)
                read = got["rate"] * (got["weights"] - unread)
                share = f", {read / bandwidth:.0%}" if bandwidth else ""
                excess = got["peak"] / (got["weights"] + got["state"])
                print(
                    f"| {shape} | {name} | {prompt} | {cache} | {got['rate']:,.1f} "
                    f"| {read / 1e9:,.1f} GB/s{share} | {got['first']:.2f} s "
                    f"| {got['peak'] / 1e9:.2f} GB, {excess:.2f}x |",
                    flush=True,
                )
    print("\nPeak memory is also given as a multiple of the weights plus the cache.")


if __name__ == "__main__":
    main()

"""Times float32 models through the ExecuTorch delegate, beside `wick bench` and XNNPACK.

The three take turns, and each time is the median of its turns. XNNPACK always runs on the CPU.
"""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy
import torch
import torch_wick
import transformers as hf
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from executorch.runtime import Runtime
from torch_wick.executorch import WickPartitioner

TURNS = 9
UNITS = {"us": 1e-6, "ms": 1e-3, "s": 1}


class First(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model.eval()

    def forward(self, x):
        return self.model(x)[0]


def save(model, x, path):
    torch_wick.export(First(model), (x,), path)
    return [x]


def llama(path):
    """One token of SmolLM2-135M's shape, with a cache of 256."""
    config = hf.LlamaConfig(
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=30,
        num_attention_heads=9,
        num_key_value_heads=3,
        vocab_size=49152,
        tie_word_embeddings=True,
    )
    torch_wick.export_llm(hf.LlamaForCausalLM(config), path, max_length=256)
    return [torch.tensor([[7]]), torch.tensor([0])]


def bert_base(path):
    return save(hf.BertModel(hf.BertConfig()), torch.randint(30000, (1, 128)), path)


def whisper_tiny_encoder(path):
    return save(hf.WhisperModel(hf.WhisperConfig()).encoder, torch.randn(1, 80, 3000), path)


def resnet50(path):
    return save(hf.ResNetModel(hf.ResNetConfig()), torch.randn(1, 3, 224, 224), path)


def lowered(path, partitioner):
    target = path.with_name(f"{type(partitioner).__name__}.pte")
    program = to_edge_transform_and_lower(torch.export.load(path), partitioner=[partitioner])
    program.to_executorch().save(str(target))
    return Runtime.get().load_program(target).load_method("forward")


def time_method(method, inputs):
    """As `wick bench` does: the median of a second's runs."""
    times, end = [], time.perf_counter() + 1
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        method.execute(inputs)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def time_command(files):
    command = [Path(sys.executable).with_name("wick"), "bench", *files]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    number, unit = re.search(r"^run +([\d.]+) (\w+)", report, re.MULTILINE).groups()
    return float(number) * UNITS[unit]


def measure(make, folder):
    files = [folder / "model.pt2"]
    inputs = make(files[0])
    for index, x in enumerate(inputs):
        files.append(folder / f"{index}.npy")
        numpy.save(files[-1], x.numpy())
    methods = [lowered(files[0], kind()) for kind in (WickPartitioner, XnnpackPartitioner)]
    ours, theirs = (method.execute(inputs)[0] for method in methods)
    if not (ours - theirs).norm() < 1e-3 * theirs.norm():
        sys.exit(f"wick and XNNPACK disagree on {make.__name__}")
    turns = [
        [time_command(files), *(time_method(m, inputs) for m in methods)] for _ in range(TURNS)
    ]
    return map(statistics.median, zip(*turns, strict=True))


def main():
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    print(f"{torch.wick.get_driver_name()} ({torch.wick.get_device_name()})\n")
    print("| Model | `wick bench`, ms | Delegate, ms | Ratio | XNNPACK, ms | Speed-up |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in sys.argv[1:] or ("llama", "bert_base", "whisper_tiny_encoder", "resnet50"):
        with tempfile.TemporaryDirectory() as folder:
            alone, delegate, peer = measure(globals()[name], Path(folder))
        print(
            f"| {name} | {alone * 1e3:.1f} | {delegate * 1e3:.1f} | {delegate / alone:.2f} "
            f"| {peer * 1e3:.1f} | {peer / delegate:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()

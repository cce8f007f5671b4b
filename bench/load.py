"""How the time and memory of a load and a first run grow with the graph.

Exports Llamas of tiny width, so that the graph is all that counts. With 16 layers one has the nodes
of the 1B model. Each figure is the least of several `wick run`s on the cpu driver, for one token.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

WICK = Path(sys.executable).with_name("wick")

# A child's peak memory starts at its parent's, so a small process starts it.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def export(layers: int, path: Path) -> None:
    import torch_wick
    import transformers as hf

    config = hf.AutoConfig.for_model(
        "llama",
        vocab_size=64,
        hidden_size=32,
        intermediate_size=32,
        num_hidden_layers=layers,
        num_attention_heads=2,
        num_key_value_heads=1,
    )
    torch_wick.export_llm(hf.AutoModelForCausalLM.from_config(config), path, max_length=64)


def count_nodes(path: Path) -> int:
    (root,) = zipfile.Path(path).iterdir()
    return len(
        json.loads((root / "models/model.json").read_text())["graph_module"]["graph"]["nodes"]
    )


def measure(path: Path, folder: Path) -> tuple[float, float]:
    """The CPU seconds and the peak bytes of one run."""
    inputs = [folder / "ids.npy", folder / "positions.npy"]
    np.save(inputs[0], np.ones((1, 1), np.int64))
    np.save(inputs[1], np.zeros(1, np.int64))
    run = [WICK, "run", path, *inputs, "-o", folder / "out.safetensors", "--device", "cpu"]
    printed = subprocess.check_output([sys.executable, "-S", "-c", MEASURE, *map(str, run)])
    seconds, peak_bytes = map(float, printed.split())
    return seconds, peak_bytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, nargs="+", default=[16, 168])
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--keep", type=Path, help="a folder for the exports, which take minutes")
    given = parser.parse_args()
    print("| Layers | Nodes | CPU time | Peak memory |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for layers in given.layers:
            path = (given.keep or Path(scratch)) / f"llama-{layers}.pt2"
            if not path.exists():
                export(layers, path)
            runs = [measure(path, Path(scratch)) for _ in range(given.runs)]
            seconds, peak_bytes = map(min, zip(*runs, strict=True))
            figures = f"{seconds * 1e3:.0f} ms | {peak_bytes / 1e6:.0f} MB"
            print(f"| {layers} | {count_nodes(path)} | {figures} |", flush=True)


if __name__ == "__main__":
    main()

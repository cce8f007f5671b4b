"""How much quantized weights raise a language model's perplexity, on WICK_DEVICE's driver.

The text is by default the prose of Python's language reference, which comes with Python. It is cut
into windows, and each token is predicted from those before it in its window.
"""

import argparse
import math
import pydoc_data.topics
import tempfile
from pathlib import Path

import torch
import torch.nn.functional as F
import torch_wick
import transformers as hf


class Logits(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, input_ids):
        return self.model(input_ids, use_cache=False).logits


def reference_prose():
    lines = "\n".join(pydoc_data.topics.topics.values()).split("\n\n")
    prose = (" ".join(part.split()) for part in lines if part[:1].isalpha() and len(part) > 200)
    return "\n\n".join(dict.fromkeys(prose))


def perplexity(predict, windows):
    losses = [F.cross_entropy(predict(ids[None])[0, :-1].float(), ids[1:]) for ids in windows]
    return math.exp(sum(losses) / len(losses))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a hub name")
    parser.add_argument("--text", type=Path, help="a file to use instead")
    parser.add_argument("--windows", type=int, default=32)
    parser.add_argument("--length", type=int, default=512, help="tokens in each window")
    options = parser.parse_args()
    torch.set_grad_enabled(False)
    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()

    text = options.text.read_text() if options.text else reference_prose()
    ids = hf.AutoTokenizer.from_pretrained(options.model)(text, return_tensors="pt").input_ids[0]
    windows = ids.unfold(0, options.length, options.length)[: options.windows]
    model = Logits(hf.AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32))
    plain = perplexity(model, windows)
    print(f"{options.model} on {len(windows)} windows of {options.length} tokens\n")
    print("| Weights | Size | Perplexity | Change |\n|---|--:|--:|--:|")
    print(f"| float32, in PyTorch | | {plain:.2f} | |")
    for scheme in (None, "int8", "int4"):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.pt2")
            torch_wick.export(model, (windows[:1],), path, quantize=scheme)
            program = torch_wick.load(path)
            found = perplexity(program, windows)
        size = program.measure()["weight_bytes"] / 1e6
        print(f"| {scheme or 'float32'} | {size:.0f} MB | {found:.2f} | {found / plain - 1:+.1%} |")


if __name__ == "__main__":
    main()

"""Times the demo's model on PyTorch's CPU and on wick's cpu driver, taking turns.

python demo.py [MODEL]
"""

import copy
import os
import statistics
import sys
import time

os.environ.update(WICK_DEVICE="cpu", WICK_FALLBACK="error")

import torch
import torch_wick  # noqa: F401
import transformers as hf

TOKENS, ROUNDS = 48, 5


class Clock(hf.generation.BaseStreamer):
    def __init__(self):
        self.times = []

    def put(self, value):
        self.times.append(time.perf_counter())

    def end(self):
        pass


def tokens_a_second(model):
    """Greedy decoding after a prompt of 32, which is not timed."""
    prompt, clock = torch.arange(100, 132, device=model.device)[None], Clock()
    model.generate(
        prompt, min_new_tokens=TOKENS, max_new_tokens=TOKENS, do_sample=False, streamer=clock
    )
    return (TOKENS - 1) / (clock.times[-1] - clock.times[1])


hf.logging.set_verbosity_error()
hf.logging.disable_progress_bar()
name = sys.argv[1] if len(sys.argv) > 1 else "HuggingFaceTB/SmolLM2-135M-Instruct"
for dtype in (torch.bfloat16, torch.float32):
    peer = hf.AutoModelForCausalLM.from_pretrained(name, dtype=dtype)
    models = [peer, copy.deepcopy(peer).to("wick")]
    rounds = [[tokens_a_second(model) for model in models] for _ in range(ROUNDS)]
    theirs, ours = map(statistics.median, zip(*rounds, strict=True))
    print(f"{dtype!s:16}tokens/s: cpu {theirs:.1f}, wick {ours:.1f}  x{ours / theirs:.2f}")

"""Streams text from a small language model on the best device present: from PyTorch, and then
exported, from the wick command, which is a C program."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import huggingface_hub
import torch
import torch_wick
import transformers as hf


class TimedStreamer(hf.TextStreamer):
    """Prints tokens as they come, and notes when each came. The first entry is the prompt's."""

    def __init__(self, tokenizer: hf.PreTrainedTokenizerBase) -> None:
        super().__init__(tokenizer, skip_prompt=True, skip_special_tokens=True)
        self.times: list[float] = []

    def put(self, value: torch.Tensor) -> None:
        self.times.append(time.perf_counter())
        super().put(value)


def describe_device() -> str:
    return f"{torch.wick.get_driver_name()} ({torch.wick.get_device_name()})"


def is_reachable(name: str) -> bool:
    """Whether the model is on disk or its hub answers. Loading would retry for half a minute."""
    if isinstance(huggingface_hub.try_to_load_from_cache(name, "model.safetensors"), str):
        return True
    try:
        url = huggingface_hub.hf_hub_url(name, "config.json")
        huggingface_hub.get_hf_file_metadata(url, timeout=10)
    except Exception as error:  # each HTTP client has classes of its own
        print(f"Cannot download {name} ({type(error).__name__}): is there no network?")
        return False
    return True


def from_c(
    model: hf.PreTrainedModel,
    arguments: list[str],
    max_length: int,
    tokenizer: hf.PreTrainedTokenizerBase | None = None,
    stdout: int | None = None,
) -> subprocess.CompletedProcess[str]:
    print("\nExporting the model, to run it with `wick generate` and no Python.\n", flush=True)
    wick = shutil.which("wick", path=Path(sys.executable).parent) or "wick"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.pt2")
        torch_wick.export_llm(model.cpu(), path, max_length=max_length, tokenizer=tokenizer)
        return subprocess.run([wick, "generate", path, *arguments], stdout=stdout, text=True)


def stream(name: str, prompt: str, token_count: int) -> int:
    tokenizer = hf.AutoTokenizer.from_pretrained(name)
    model = hf.AutoModelForCausalLM.from_pretrained(name).to("wick")
    if tokenizer.chat_template:
        chat = [{"role": "user", "content": prompt}]
        prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
    inputs = tokenizer(prompt, return_tensors="pt").to("wick")

    print(f"{name} in {model.dtype} on {describe_device()}\n", flush=True)
    model.generate(**inputs, max_new_tokens=2, do_sample=False)  # compiles the kernels
    streamer = TimedStreamer(tokenizer)
    model.generate(**inputs, max_new_tokens=token_count, do_sample=False, streamer=streamer)
    _, *times = streamer.times
    if len(times) > 1:
        rate = (len(times) - 1) / (times[-1] - times[0])
        print(f"\n{rate:.1f} tokens a second on {describe_device()}")

    arguments = ["--prompt", prompt, "-n", str(token_count)]
    return from_c(model, arguments, inputs.input_ids.numel() + token_count, tokenizer).returncode


def check_tiny_llama() -> bool:
    print(f"Checking a tiny random Llama against PyTorch instead, on {describe_device()}.")
    torch.manual_seed(0)
    config = hf.LlamaConfig(
        vocab_size=256,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        eos_token_id=None,
    )
    model = hf.LlamaForCausalLM(config).eval()
    prompt = torch.randint(config.vocab_size, (1, 8))

    def logits_on(device: str) -> torch.Tensor:
        output = model.to(device).generate(
            prompt.to(device), max_new_tokens=16, output_logits=True, return_dict_in_generate=True
        )
        return torch.stack(output.logits).cpu()

    expected = logits_on("cpu")
    error = (logits_on("wick") - expected).abs().max().item()
    agrees = error < 1e-4
    print(f"Over 16 steps the logits differ by {error:.1e}: {'they match' if agrees else 'WRONG'}.")

    arguments = ["--ids", ",".join(map(str, prompt[0].tolist())), "-n", "16"]
    ids = from_c(model, arguments, 24, stdout=subprocess.PIPE).stdout.split()
    are_same = list(map(int, ids)) == expected.argmax(-1).flatten().tolist()
    print(f"Its tokens are {'the same' if are_same else 'WRONG'}.")
    return agrees and are_same


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a hub name")
    parser.add_argument("--prompt", default="Explain how the wick of a candle works.")
    parser.add_argument("--tokens", type=int, default=96, help="how many to generate at most")
    options = parser.parse_args()
    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()
    if not is_reachable(options.model):
        return 0 if check_tiny_llama() else 1
    return stream(options.model, options.prompt, options.tokens)


if __name__ == "__main__":
    sys.exit(main())

"""Archives of the tiny models. An export takes seconds, so drivers and runs share them on disk."""

import contextlib
import fcntl
import functools
import hashlib
from pathlib import Path

import torch
import torch_wick
import transformers as hf
from torch.nn.attention import SDPBackend, sdpa_kernel

from support import ROOT, models, name_of
from support.table import OVERLOADS

FORMS = ["exported", "core"]


@functools.cache
def _folder():
    """Its name changes with all that goes into an archive."""
    digest = hashlib.sha256(" ".join(overload.name for overload in OVERLOADS).encode())
    package = sorted(Path(torch_wick.__file__).parent.rglob("*.py"))
    for source in [__file__, models.__file__, *package]:
        digest.update(Path(source).read_bytes())
    name = f"{torch.__version__}-{hf.__version__}-{digest.hexdigest()[:12]}"
    folder = ROOT / "build/exports" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached(name, write):
    """The path of a file that `write` makes once."""
    path = _folder() / name
    with path.with_name(f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            draft = path.with_name(f"draft-{name}")
            write(draft)
            draft.replace(path)
    return path


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def save_plainly(model, inputs, path, form="exported", **options):
    """As a user without torch_wick does, in one of FORMS."""
    program = torch.export.export(model, inputs, **options)
    torch.export.save(program.run_decompositions() if form == "core" else program, path)
    return path


def example_archive(name, form="exported"):
    """Of models.example(name)."""

    def write(path):
        # PyTorch decomposes its flash attention into strides that GPT-2's next view cannot take.
        with sdpa_kernel(SDPBackend.MATH) if name == "gpt2" else contextlib.nullcontext():
            save_plainly(*models.example(name), path, form)

    return cached(f"{name}-{form}.pt2", write)


def llm_archive(kind="llama", dtype=torch.float32, max_length=32, quantize=None):
    """What export_llm makes of models.tiny_model(kind, dtype)."""

    def write(path):
        torch_wick.export_llm(models.tiny_model(kind, dtype), path, max_length, quantize)

    return cached(f"llm-{kind}-{name_of(dtype)}-{max_length}-{quantize}.pt2", write)

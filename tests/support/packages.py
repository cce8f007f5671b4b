"""AOTInductor packages, and runs of them by the wick command."""

import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file

from support import exports, models, name_of, run_python
from support.command import assert_succeeds, wick

SETTINGS = {
    "aot_inductor.link_libtorch": False,
    "aot_inductor.check_lowerbound": False,
    "cpp.vec_isa_ok": True,
}


def compiled(name, make_program, **settings):
    """In a process without torch_wick, which would keep Inductor from compiling for cuda."""

    def write(path):
        source = path.with_name(f"source-{path.name}")
        torch.export.save(make_program(), source)
        program = f"torch.export.load({str(source)!r})"
        options = f"package_path={str(path)!r}, inductor_configs={SETTINGS | settings!r}"
        call = f"torch._inductor.aoti_compile_and_package({program}, {options})"
        assert_succeeds(run_python(f"import torch._inductor; {call}"))

    machine = torch.backends.cpu.get_cpu_capability()
    return exports.cached(f"package-{name}-{machine}.pt2", write)


def attempt(package, inputs, folder, *options, **settings):
    save_file({f"x{i}": x.contiguous() for i, x in enumerate(inputs)}, folder / "in.safetensors")
    files = folder / "in.safetensors", "-o", folder / "out.safetensors"
    return wick("run", package, *files, *options, **settings)


def run(package, inputs, folder, **settings):
    assert_succeeds(attempt(package, inputs, folder, **settings))
    return [x for _, x in sorted(load_file(folder / "out.safetensors").items())]


class Mixed(torch.nn.Module):
    """A convolution, attention and linear layers, with each kind of product."""

    def __init__(self, dtype=torch.float32):
        super().__init__()
        torch.manual_seed(0)
        self.convolution = torch.nn.Conv2d(3, 32, 3, padding=1)
        self.heads, self.last = torch.nn.Linear(32, 96), torch.nn.Linear(32, 10)
        self.to(dtype).requires_grad_(False)

    def forward(self, images):
        x = self.convolution(images).tanh().flatten(2).mT
        q, k, v = self.heads(x).unflatten(2, (3, 2, 16)).permute(2, 0, 3, 1, 4)
        y = F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)
        return self.last(y), y @ x.mT


def mixed(device="cpu", dtype=torch.float32):
    def export():
        images = torch.ones(2, 3, 6, 6, dtype=dtype, device=device)
        shapes = ({0: torch.export.Dim("batch", max=8)},)
        return torch.export.export(Mixed(dtype).to(device), (images,), dynamic_shapes=shapes)

    return compiled(f"mixed-{device}-{name_of(dtype)}", export)


def llama(device="cpu"):
    def export():
        model, _ = models.example("llama")
        ids = torch.ones(2, 7, dtype=torch.int64, device=device)
        shapes = (({1: torch.export.Dim.AUTO},),)
        return torch.export.export(model.to(device), (ids,), dynamic_shapes=shapes)

    return compiled(f"llama-{device}", export)

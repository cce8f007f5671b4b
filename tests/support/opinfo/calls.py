"""One sample's call on one device."""

import warnings

import torch
from torch.utils._pytree import tree_leaves, tree_map

from .. import HAS_FLOAT64


def tensors_in(value):
    return [x for x in tree_leaves(value) if isinstance(x, torch.Tensor)]


def is_usable(sample):
    leaves = tree_leaves((sample.input, sample.args, sample.kwargs))
    dtypes = {x.dtype if isinstance(x, torch.Tensor) else x for x in leaves if x.__hash__}
    places = (x.device if isinstance(x, torch.Tensor) else x for x in leaves)
    if any(isinstance(x, str | torch.device) and str(x).startswith("cuda") for x in places):
        return False
    return HAS_FLOAT64 or not dtypes & {torch.float64, torch.complex128}


def widened(dtype):
    is_inexact = dtype.is_floating_point or dtype.is_complex
    return torch.promote_types(dtype, torch.float64) if is_inexact else dtype


def scattered(x):
    """The same values with the dimensions reversed in memory, with gaps, and at an offset."""
    base = torch.full([*reversed(x.shape), 2], 7, device=x.device).to(x.dtype)
    return base[..., 1].permute(list(reversed(range(x.dim())))).copy_(x)


def move(arguments, device, widen=False, scatter=False):
    """Copies that keep their strides, their offsets and the memory that they share."""
    storages = {}

    def move_tensor(x):
        if x.layout != torch.strided:
            return x.to(device, move_one(x.dtype), copy=True)
        key = x.untyped_storage().data_ptr(), x.dtype
        if key not in storages:
            whole = torch.empty(0, dtype=x.dtype).set_(x.untyped_storage())
            storages[key] = whole.to(device, move_one(x.dtype), copy=True)
        view = storages[key].as_strided(x.shape, x.stride(), x.storage_offset())
        view = view.conj() if x.is_conj() else view
        return scattered(view) if scatter else view

    def move_one(value):
        if isinstance(value, torch.Tensor):
            return move_tensor(value.detach()).detach().requires_grad_(value.requires_grad)
        if isinstance(value, torch.dtype) and widen:
            return widened(value)
        return device if isinstance(value, str | torch.device) and str(value) == "cpu" else value

    return tree_map(move_one, arguments, is_leaf=lambda value: isinstance(value, torch.Size))


def _without_ties(name, first, rest, options, results):
    """Which of several equal values is picked is open, so places stand for what they hold."""
    if name not in ("topk", "kthvalue", "mode") or first.dim() == 0 or first.numel() == 0:
        return results
    values, places = results
    before = name != "mode"
    dim = rest[before] if len(rest) > before else options.get("dim", -1)
    places = places if places.dim() == first.dim() else places.unsqueeze(dim)
    results = values, first.detach().gather(dim, places)
    return [x.sort(dim).values for x in results] if rest[3:] == (False,) else results


def _gradients(sample, results, inputs):
    outputs = [x for x in tensors_in(sample.output_process_fn_grad(results)) if x.requires_grad]
    generator = torch.Generator().manual_seed(0)
    pulls = [torch.randint(-8, 9, x.shape, generator=generator).div(8).to(x) for x in outputs]
    return outputs and torch.autograd.grad(outputs, inputs, pulls, materialize_grads=True)


def call(entry, sample, device, backward=False, out=None, **changes):
    """The results, and then the arguments, which some ops update. Or else their gradients."""
    first, rest, options = move((sample.input, sample.args, sample.kwargs), device, **changes)
    if entry.name in ("sort", "argsort"):
        options |= dict(zip(["dim", "descending"], rest, strict=False), stable=True)
        rest = ()
    if entry.name == "tensor_split":
        rest = sample.args  # its places must be on the CPU
    if entry.is_factory_function and entry.name not in ("empty_like", "new_empty"):
        options["device"] = device
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = entry(first, *rest, **options, **({} if out is None else {"out": out}))
        if backward:
            inputs = [x for x in tensors_in((first, rest, options)) if x.requires_grad]
            return [x.cpu() for x in tensors_in(_gradients(sample, results, inputs))]
    results = _without_ties(entry.name, first, rest, options, results if out is None else out)
    numbers = [
        torch.tensor(x) for x in tree_leaves(results) if isinstance(x, int | float | complex)
    ]
    return [x.detach().cpu() for x in (*numbers, *tensors_in((results, first, rest, options)))]

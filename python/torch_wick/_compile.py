"""The backend of torch.compile, which finds it through the package's entry point."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx
from torch._dispatch.python import enable_python_dispatcher
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func  # type: ignore[attr-defined]
from torch._guards import TracingContext
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import PropagateUnbackedSymInts
from torch.fx.passes._tensorify_python_scalars import tensorify_python_scalars
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from . import _support
from ._lowering import lower
from ._nodes import gives, tensors_in

_aten = torch.ops.aten
_FROZEN_NORMS = (
    _aten._native_batch_norm_legit_no_training.default,
    _aten._batch_norm_no_update.default,
)
_SET_GRAD = torch._C._set_grad_enabled
_ENTER_AUTOCAST, _EXIT_AUTOCAST = torch.amp._enter_autocast, torch.amp._exit_autocast  # type: ignore[attr-defined]


def _is_plain_inference(module: fx.GraphModule) -> bool:
    """Whether Dynamo's graph means the same without autograd, autocast and tensor subclasses."""
    has_grad = torch.is_grad_enabled()
    for node in module.graph.nodes:
        values = [n.meta.get("example_value") for n in (node, *node.all_input_nodes)]
        tensors = list(tensors_in(values))
        if node.target is _SET_GRAD:
            has_grad = node.args[0]
        elif node.target is _ENTER_AUTOCAST and (len(node.args) < 3 or node.args[2]):
            return False
        elif node.op == "get_attr" and tensors:
            return False  # a module's own state, such as an optimizer's, which AOTAutograd lifts
        elif node.op == "placeholder":
            if any(map(is_traceable_wrapper_subclass, tensors)):
                return False
        elif has_grad and any(x.requires_grad for x in tensors):
            return False
    return has_grad == torch.is_grad_enabled() and not torch._C._is_any_autocast_enabled()


def _trace_as_exported(module: fx.GraphModule, inputs: Sequence[Any]) -> fx.GraphModule:
    """In one pass, which leaves attention and linear whole and mutations in place."""
    mode = TracingContext.get().fake_mode
    assert mode is not None
    fakes = [mode.from_tensor(x) if isinstance(x, torch.Tensor) else x for x in inputs]
    run = PropagateUnbackedSymInts(module).run
    with mode, enable_python_dispatcher():
        traced = make_fx(run, _support.decompositions(), pre_dispatch=True)(*fakes)
    for node in reversed(traced.graph.nodes):
        if node.target in (_SET_GRAD, _ENTER_AUTOCAST, _EXIT_AUTOCAST):
            traced.graph.erase_node(node)
        elif node.target is _aten.item.default:
            node.target = _aten._local_scalar_dense.default
    # A Python float that may change becomes a tensor, or else a constant, as in AOTAutograd.
    if any(gives(node, torch.SymFloat) for node in traced.graph.nodes):
        tensorify_python_scalars(traced, mode.shape_env, mode)  # type: ignore[arg-type]
    return _with_aten_casts(traced)


def _with_aten_casts(module: fx.GraphModule) -> fx.GraphModule:
    for node in _support.calls(module):
        if node.target is torch.ops.prims.convert_element_type.default:
            node.target, node.kwargs = _aten._to_copy.default, {"dtype": node.args[1]}
            node.args = node.args[:1]
    return module


def _with_traced_statistics(module: fx.GraphModule) -> fx.GraphModule:
    """Outside training wick's batch norm gives no statistics, and its gradient reads none. The
    trace expects one for each channel all the same."""
    graph = module.graph
    for norm in [node for node in graph.nodes if node.target in _FROZEN_NORMS]:
        for result in list(norm.users):
            traced = result.meta["val"]
            if result.args[1] in (1, 2) and traced.device.type == "wick":
                result.target, result.args = _aten.empty_like.default, (norm.args[3],)
                result.kwargs = {"dtype": traced.dtype}
    return module


def _lower_for_autograd(module: fx.GraphModule, _inputs: Sequence[Any]) -> Callable[..., Any]:
    return make_boxed_func(lower(_with_traced_statistics(_with_aten_casts(module))))


def backend(
    module: fx.GraphModule, inputs: Sequence[Any], *, mode: str | None = None
) -> Callable[..., Any]:
    """Every `mode` is the same here, since a program always replays."""
    if _is_plain_inference(module):
        traced = _trace_as_exported(module, inputs)
        # AOTAutograd also takes apart what this trace cannot, such as vmap and checkpoints.
        if not _support.lacking(traced):
            return lower(traced)
    compiler = aot_autograd(
        fw_compiler=_lower_for_autograd,
        decompositions=_support.decompositions(),
        keep_inference_input_mutations=True,
    )
    return compiler(module, inputs)

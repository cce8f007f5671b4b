"""Rewrites an exported program so that its products read quantized weights."""

import warnings
from collections import defaultdict
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, InputSpec, TensorArgument
from torch.fx import Node

from ._encodings import LAYOUT_VERSION, encode

aten = torch.ops.aten


@dataclass
class _Use:
    """A product with a parameter, or a look-up of its rows."""

    node: Node
    operand: Node
    bias: Node | None = None
    is_transposed: bool = False  # the parameter is [inputs, outputs]

    @property
    def is_lookup(self) -> bool:
        return bool(self.node.target == aten.embedding.default)


def _transposes(node: Node) -> bool:
    """Of a node whose input is a matrix."""
    if node.target == aten.permute.default:
        return bool(node.args[1] == [1, 0])
    if node.target == aten.transpose.int:
        return node.args[1:] in ((0, 1), (1, 0), (-1, -2), (-2, -1))
    return node.target in (aten.t.default, aten.numpy_T.default)


def _use_by(node: Node, weight: Node, is_transposed: bool) -> _Use | None:
    match node.target, node.args:
        case aten.embedding.default, (matrix, Node() as x, *_):
            use = _Use(node, x, None, is_transposed)
        case aten.linear.default, (Node() as x, matrix) | (Node() as x, matrix, None):
            use = _Use(node, x, None, is_transposed)
        case aten.linear.default, (Node() as x, matrix, Node() as bias):
            use = _Use(node, x, bias, is_transposed)
        case ((aten.mm.default | aten.matmul.default), (Node() as x, matrix)):
            use = _Use(node, x, None, not is_transposed)
        case aten.addmm.default, (Node() as bias, Node() as x, matrix):
            use = _Use(node, x, bias, not is_transposed)
        case _:
            return None
    is_plain = not node.kwargs and (use.bias is None or _is_row_of(use.bias, node))
    return use if is_plain and matrix is weight and x is not weight else None


def _is_row_of(bias: Node, product: Node) -> bool:
    return bool(bias.meta["val"].shape == product.meta["val"].shape[-1:])


def _uses_of(weight: Node, is_transposed: bool = False) -> list[_Use | None]:
    """None stands for a use that needs the weight as it is."""
    uses: list[_Use | None] = []
    for user in weight.users:
        if _transposes(user):
            uses += _uses_of(user, not is_transposed)
        else:
            uses.append(_use_by(user, weight, is_transposed))
    return uses


def _matrices(program: ExportedProgram) -> list[list[Node]]:
    """The placeholders of each matrix among the parameters. Tied ones have several."""
    names = program.graph_signature.inputs_to_parameters
    tied = defaultdict(list)
    for node in program.graph.find_nodes(op="placeholder"):
        if node.name not in names:
            continue
        x = program.state_dict[names[node.name]]
        if x.dim() == 2 and x.numel() and x.dtype in (torch.float32, torch.float16, torch.bfloat16):
            tied[x.data_ptr(), x.shape, x.stride(), x.dtype].append(node)
    return list(tied.values())


def _spec_of(program: ExportedProgram, placeholder: Node) -> InputSpec:
    specs: list[InputSpec] = program.graph_signature.input_specs
    return next(spec for spec in specs if spec.arg.name == placeholder.name)


def _add_parameter(program: ExportedProgram, beside: Node, suffix: str, x: Tensor) -> Node:
    with program.graph.inserting_before(beside):
        node: Node = program.graph.placeholder(beside.name + suffix)
    node.target = node.name
    node.meta["val"] = beside.meta["val"].fake_mode.from_tensor(x, static_shapes=True)
    old = _spec_of(program, beside)
    name = f"{old.target}{suffix}"
    specs = program.graph_signature.input_specs
    specs.insert(specs.index(old), InputSpec(InputKind.PARAMETER, TensorArgument(node.name), name))
    program.state_dict[name] = torch.nn.Parameter(x, requires_grad=False)
    return node


def _erase(node: Node) -> None:
    """With the transposes that hang on it."""
    for user in list(node.users):
        _erase(user)
    node.graph.erase_node(node)


def _quantize(program: ExportedProgram, placeholders: list[Node], scheme: str) -> bool:
    found = [use for node in placeholders for use in _uses_of(node)]
    uses = [use for use in found if use]
    if len(uses) < len(found) or all(use.is_lookup for use in uses):
        return False
    if any(use.is_transposed != uses[0].is_transposed for use in uses):
        return False
    weight = program.state_dict[_spec_of(program, placeholders[0]).target]
    weight = weight.T if uses[0].is_transposed else weight
    codes, factors = encode(weight, scheme)
    if codes.nbytes + factors.nbytes >= weight.nbytes:
        return False

    values = _add_parameter(program, placeholders[0], "_values", codes)
    scales = _add_parameter(program, placeholders[0], "_scales", factors)
    for use in uses:
        if use.is_lookup:
            use.node.args = (use.operand, values, scales, weight.shape[1], weight.dtype)
            use.node.target = torch.ops.wick.quantized_embedding.default
        else:
            use.node.args = (use.operand, values, scales, use.bias)
            use.node.target = torch.ops.wick.quantized_linear.default
        use.node.args += (LAYOUT_VERSION,)
    for node in placeholders:
        spec = _spec_of(program, node)
        program.graph_signature.input_specs.remove(spec)
        del program.state_dict[spec.target]
        _erase(node)
    return True


def quantize_weights(program: ExportedProgram, scheme: str) -> ExportedProgram:
    """Edits and returns the program. The tensors that it came with stay as they are."""
    if not sum(_quantize(program, placeholders, scheme) for placeholders in _matrices(program)):
        warnings.warn("the model has no weights that wick can quantize", stacklevel=3)
    program.graph_module.recompile()
    return program

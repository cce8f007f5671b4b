"""Every row against PyTorch's own schemas."""

import re

import pytest
import torch
from support.samples import ELSEWHERE, SAMPLES
from support.table import OVERLOADS, ROWS

# Which of ATen's types each kind of argument may stand for.
TYPES = {
    "TENSOR": {"Tensor", "number", "float"},
    "TENSORS": {"List[Tensor]"},
    "INDICES": {"List[Optional[Tensor]]"},
    "SCALAR": {"number", "int", "float", "bool"},
    "SCALARS": {"List[float]"},
    "INT": {"int"},
    "FLOAT": {"float"},
    "BOOL": {"bool"},
    "DIMS": {"List[int]", "List[bool]", "int"},
    "DTYPE": {"ScalarType"},
    "DEVICE": {"Device"},
    "FORMAT": {"MemoryFormat"},
    "STRING": {"str"},
    "GENERATOR": {"Generator"},
}
# Defaults that a row gives as None, and explains.
SAID_IN_WORDS = {
    ("contiguous", "memory_format"),
    ("embedding_bag", "padding_idx"),
    ("randint", "dtype"),
    ("randperm", "dtype"),
    ("tril_indices", "dtype"),
    ("triu_indices", "dtype"),
}
each_overload = pytest.mark.parametrize("overload", OVERLOADS, ids=lambda overload: overload.name)


def own_name(overload, name):
    return "grad_output" if name == "grad" and name not in overload.arguments else name


@each_overload
def test_a_row_agrees_with_the_schema(overload):
    schema = overload.schema
    outs = [argument for argument in schema.arguments if argument.is_out]
    written = schema.arguments[0].alias_info and schema.arguments[0].alias_info.is_write
    assert overload.form == ("out" if outs else "in place" if written else "functional")
    lacks_results = overload.is_derived and overload.result_count < len(schema.returns)
    assert overload.result_count == len(schema.returns) or lacks_results

    given = {a.name: a for a in schema.arguments if not a.is_out}
    for name, argument in given.items():
        if name in ("layout", "pin_memory"):
            continue
        kind, default = overload.arguments[own_name(overload, name)]
        base_type = re.sub(r"^Optional\[(.*)\]$", r"\1", str(argument.real_type))
        assert base_type in TYPES[kind], name
        if argument.has_default_value() and (overload.row, name) not in SAID_IN_WORDS:
            value = argument.default_value
            value = value[0] if isinstance(value, list) and len(set(value)) == 1 else value
            is_float = isinstance(value, float)
            assert float(default) == value if is_float else default == str(value), name
        elif base_type != str(argument.real_type):
            assert default == "None", name
    given = {own_name(overload, name) for name in given}
    for name, (_, default) in overload.arguments.items():
        assert name in given or default is not None, f"{name} needs a default"


@each_overload
def test_the_glue_registers_it(overload):
    alias = overload.result_count and overload.schema.returns[0].alias_info
    is_atens = (alias and not alias.is_write) or overload.name == "copy_" or overload.is_derived
    name = overload.full_name
    assert is_atens or torch._C._dispatch_has_kernel_for_dispatch_key(name, "PrivateUse1")
    if overload.takes_sparse and overload.name != "_to_copy" and not overload.is_derived:
        assert torch._C._dispatch_has_kernel_for_dispatch_key(name, "SparsePrivateUse1")


def test_names_are_unique_and_every_row_is_tested():
    assert len({overload.name for overload in OVERLOADS}) == len(OVERLOADS)
    assert set(ROWS) == {*SAMPLES, *ELSEWHERE}

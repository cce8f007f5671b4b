"""Arguments for every row of the op table, by ATen's names.

A sample runs on each of its row's overloads whose schema it fits. Some are wrong on purpose: where
PyTorch raises, wick must too.
"""

import importlib
import pkgutil

_FAMILIES = [
    importlib.import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__)
]


def _gather(name):
    return {row: value for family in _FAMILIES for row, value in getattr(family, name, {}).items()}


SAMPLES = _gather("SAMPLES")

# Rows that have no values to compare, and the file that tests each instead.
ELSEWHERE = _gather("ELSEWHERE")

# Rows whose results' strides depend on which of its own kernels PyTorch's CPU picks.
STRIDES_ARE_OPEN = {row for family in _FAMILIES for row in getattr(family, "STRIDES_ARE_OPEN", ())}

# Rows and dtypes that PyTorch's CPU has and that are not compared, each with the reason.
LEFT_OUT = _gather("LEFT_OUT")

"""The glue's functions that take no tensor, as attributes of `ask`."""

from collections.abc import Callable
from typing import Any

import torch


class _Queries:
    def __getattr__(self, name: str) -> Callable[..., Any]:
        """They are ops only for want of another way in, so no tracer or fake mode may see them."""
        op = getattr(torch.ops._wick, name)

        def call(*arguments: Any) -> Any:
            with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
                return op(*arguments)

        return call


ask = _Queries()

"""The C++ that makes wick a device of the installed PyTorch."""

from pathlib import Path

import torch

from . import _build

_TORCH = Path(torch.__file__).resolve().parent
_OLDEST_TORCH = "2.11.0.dev0"


def build() -> Path:
    if torch.__version__ < _OLDEST_TORCH:
        raise ImportError(f"torch_wick needs torch 2.11 or later, got {torch.__version__}")
    return _build.build(
        f"torch {torch.__version__}",
        str(torch.version.git_version),
        [Path(__file__), *sorted(_build.PACKAGE.glob("glue/*"))],
        [
            *(["-DWICK_HAS_DISTRIBUTED"] if torch.distributed.is_available() else []),
            *("-isystem", str(_TORCH / "include"), f"-L{_TORCH / 'lib'}", "-ltorch_cpu", "-lc10"),
        ],
    )

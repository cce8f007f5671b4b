"""The C++ that makes wick a device of the installed PyTorch."""

import re
from pathlib import Path

import torch

from . import _build

_OLDEST, _NEWEST = (2, 11), (2, 15)  # that have been tried
_REMEDY = f'pip install "torch>={_OLDEST[0]}.{_OLDEST[1]},<{_NEWEST[0]}.{_NEWEST[1] + 1}"'


def build() -> Path:
    """A torch that is newer than any tried is welcome, if the glue compiles for it."""
    version = tuple(map(int, re.findall(r"\d+", torch.__version__)[:2]))
    if version < _OLDEST:
        raise ImportError(f"torch {torch.__version__} is too old for torch_wick: {_REMEDY}")
    home = Path(torch.__file__).resolve().parent
    sources = [Path(__file__), *sorted(_build.PACKAGE.glob("glue/*"))]
    flags = [
        *(["-DWICK_HAS_DISTRIBUTED"] if torch.distributed.is_available() else []),
        *("-isystem", str(home / "include"), f"-L{home / 'lib'}", "-ltorch_cpu", "-lc10"),
    ]
    host = f"torch {torch.__version__}"
    try:
        return _build.build(host, str(torch.version.git_version), sources, flags)
    except ImportError as error:
        if version > _NEWEST:
            error.msg += f"\n{host} may be too new. Upgrade torch-wick, or: {_REMEDY}"
        raise

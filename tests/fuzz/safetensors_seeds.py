import itertools

import torch
from safetensors.torch import save

WORDS = ['"dtype":', '"shape":', '"data_offsets":', '"__metadata__":', "[]", "[0,0]", "\\u0000"]
WORDS += ["9223372036854775807", "4294967296", "-1"]


def seeds():
    names = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64".split()
    shapes = itertools.cycle([(), (3,), (2, 3), (2, 0, 4), (1, 2, 1, 2, 1, 2)])
    tensors = [torch.ones(next(shapes), dtype=getattr(torch, name)) for name in names]
    yield save({})
    yield from (save({"é\n": x}, {"format": "pt"}) for x in tensors)
    yield save({f"x{i}": x for i, x in enumerate(tensors)})

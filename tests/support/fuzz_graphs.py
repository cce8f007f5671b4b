"""Small and varied exports, as seeds for the fuzzing targets that read graphs."""

import io
import json
import zipfile

import torch
import torch.nn.functional as F
from torch import nn
from torch.export import Dim

from support.archives import pack
from support.exports import Function

PARTS = [
    "models/model.json",
    "data/weights/model_weights_config.json",
    "data/constants/model_constants_config.json",
]
WORDS = [
    *"Add( Mul( Pow( FloorDiv( Mod( Max( Min( Integer( Symbol('s0') math.floor( round(".split(),
    *["L['inputs'][0].size()[0]", " and ", " or ", "not ", "**", "//", "<=", "!=", "1e999"],
    *['"as_sym_int"', '"as_none"', '"as_complex"', '"as_graph"', '"use_pickle"', "\\u001b"],
    *["\\ud83d\\ude00", "9223372036854775807", b"PK\6\6", b"PK\6\7", b"\xff\xff\xff\xff"],
]
OPTIONS = ["-max_len=32768", "-malloc_limit_mb=256", "-mutate_depth=3"]
_UNREAD = {"metadata", "kind", "module_call_graph", "requires_grad", "layout", "is_param"}
_UNREAD |= {"is_hop_single_tensor_return", "custom_obj_values", "index", "opset_version"}


class _Decoder(nn.Module):
    """A layer with a spelled-out norm, a rotary embedding and a cache."""

    def __init__(self):
        super().__init__()
        self.q, self.k = nn.Linear(32, 32, bias=False), nn.Linear(32, 32)
        self.cache = nn.Buffer(torch.zeros(1, 1, 64, 32))

    def forward(self, x, position):
        x = x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-5)
        q = self.q(x)
        q = q + torch.cat([-q[..., 16:], q[..., :16]], -1)
        self.cache.index_copy_(2, position, self.k(x))
        mask = torch.arange(64) <= position[:, None]
        return F.scaled_dot_product_attention(q, self.cache, self.cache, mask)


def _attend(q, k, mask):
    k = k[:, :, None].expand(1, 1, 2, 4, 4).reshape(1, 2, 4, 4)
    return (q @ k.mT / 2).masked_fill(mask, -torch.inf).softmax(-1) @ k


def _normalize(x):
    centered = x.float() - x.float().mean(-1, keepdim=True)
    return (centered / (centered.square().mean(-1, keepdim=True) + 1e-5).sqrt()).to(x.dtype)


def _count(x):
    count = x.sum().item()
    torch._check(count >= 1)
    return torch.ones(count), x.nonzero()


def _update(x, y):
    x[1:].mul_(2).add_(y)
    return x.as_strided((2, 2), (1, 2)), y.t_(), None


def _without_gradients(x):
    with torch.no_grad():
        return x.cumsum(0).sort().indices


def _cases():
    x, ids, image = torch.ones(4, 4), torch.tensor([1, 0, 2, 1]), torch.ones(1, 2, 4, 4)
    yield _Decoder(), torch.ones(1, 1, 1, 32), torch.tensor([1])
    yield nn.Sequential(nn.Conv2d(2, 2, 3, 1, 1), nn.BatchNorm2d(2), nn.MaxPool2d(2)).eval(), image
    yield nn.Sequential(nn.ConvTranspose2d(2, 2, 2), nn.BatchNorm2d(2), nn.Dropout()), image
    yield nn.Sequential(nn.Embedding(4, 8), nn.LayerNorm(8), nn.Linear(8, 4), nn.GELU()), ids
    yield _attend, image, torch.ones(1, 1, 4, 4), x > 0
    yield _normalize, x.half()
    yield _count, ids
    yield _update, x, torch.ones(4)
    yield _without_gradients, x
    yield lambda x: torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,)), x
    yield lambda i: torch.while_loop(lambda i: i < 5, lambda i: (i + 2,), (i,)), torch.tensor(0)
    yield lambda x: (*x.split([1, 3]), *x.chunk(2, 1), *torch.meshgrid(*x[:2], indexing="xy")), x
    yield lambda x, i: x.index_put((i,), x, True)[:, i].gather(0, i[None]).topk(2), x, ids
    yield lambda x: F.interpolate(F.pad(x, (1, 1, 0, 1), "reflect"), (3, 5), mode="bilinear"), image
    yield lambda x, i: x.to(torch.bfloat16) * torch.tensor([1j]) + i, x, ids
    for shape in [(), (4,), (0, 3), (4, 4), (2, 3, 4), (1, 2, 4, 4), (1, 2, 2, 3, 3)]:
        yield lambda x, y, i: (x * y).sin() + i, *torch.ones(2, *shape), torch.ones(shape).long()


def programs():
    for model, *inputs in _cases():
        module = model if isinstance(model, nn.Module) else Function(model)
        yield torch.export.export(module, tuple(x.clone() for x in inputs))

    def resize(x, y):
        return x.view(-1, y.shape[0])[: y.shape[0] // 2] if x.shape[0] % 3 else x, y.shape[0] * 0.5

    for sizes in [({0: 2 * Dim("n", max=64)}, {0: Dim.AUTO}), ({0: Dim.AUTO}, {0: Dim.AUTO})]:
        function = resize if sizes[0] == sizes[1] else lambda x, y: torch.cat([x[::2], y])
        inputs = torch.ones(8), torch.ones(4)
        yield torch.export.export(Function(function), inputs, dynamic_shapes=[sizes])


def as_text(archive):
    """The form of tests/fuzz/graphs/graphs.h, without what wick does not read."""

    def trimmed(pairs):
        return {key: value for key, value in pairs if key not in _UNREAD}

    (root,) = zipfile.Path(io.BytesIO(archive)).iterdir()
    parts = [json.loads((root / part).read_text(), object_pairs_hook=trimmed) for part in PARTS]
    return "\n".join(json.dumps(part, separators=(",", ":")) for part in parts).encode()


def zipped_again(text):
    """In each way that deflate has: as it is, with fixed codes for short members, and with own."""
    members = dict(zip(PARTS, text.split(b"\n"), strict=True))
    members |= {
        "extra/note": b"abcabc",
        "byteorder": b"little",
        "data/weights/weight_0": bytes(128),
    }
    for level in (0, 9):
        yield pack(members, zipfile.ZIP_DEFLATED, compresslevel=level)

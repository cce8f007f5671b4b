"""Small .pt2 files written by hand. An export takes a second, and these a millisecond."""

import io
import json
import zipfile

import torch
from torch._export.serde import serialize
from torch_wick._program import Handle

_PLAIN = {bool: "bool", int: "int", float: "float", str: "string"}


def pack(members, compression=zipfile.ZIP_STORED, folder="m/", **options):
    """The bytes of an archive. A member is bytes, or else what goes into JSON."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression, **options) as archive:
        for name, content in members.items():
            is_raw = isinstance(content, bytes)
            archive.writestr(folder + name, content if is_raw else json.dumps(content))
    return file.getvalue()


def unpack(path):
    with zipfile.ZipFile(path) as archive:
        return {
            name.partition("/")[2]: json.loads(data) if name.endswith(".json") else data
            for name in archive.namelist()
            for data in [archive.read(name)]
        }


def load(data):
    return Handle(torch.frombuffer(bytearray(data or b" "), dtype=torch.uint8)[: len(data)], -1)


class _Call:
    """The arguments of one node, of which the tensors are the graph's inputs."""

    def __init__(self):
        self.inputs, self.tensors, self.described = [], [], {}

    def tensor(self, x, is_input=True):
        name = f"t{len(self.described)}"
        sizes = [{"as_int": size} for size in x.shape]
        self.described[name] = dict(dtype=self.dtype(x.dtype), sizes=sizes)
        if is_input:
            self.inputs.append(name)
            self.tensors.append(x)
        return {"name": name}

    @staticmethod
    def dtype(dtype):
        return int(serialize._TORCH_TO_SERIALIZE_DTYPE[dtype])

    def argument(self, value):
        if value is None:
            return {"as_none": True}
        if isinstance(value, torch.Tensor):
            return {"as_tensor": self.tensor(value)}
        if isinstance(value, torch.dtype):
            return {"as_scalar_type": self.dtype(value)}
        if isinstance(value, torch.memory_format):
            return {"as_memory_format": int(serialize._TORCH_TO_SERIALIZE_MEMORY_FORMAT[value])}
        if isinstance(value, torch.device):
            return {"as_device": {"type": "cpu"}}
        if not isinstance(value, list):
            return {f"as_{_PLAIN[type(value)]}": value}
        if any(isinstance(entry, torch.Tensor) for entry in value):
            return {"as_optional_tensors": [self.argument(entry) for entry in value]}
        return {f"as_{_PLAIN[type(value[0]) if value else int]}s": value}


def tensor(name):
    return {"as_tensor": {"name": name}}


def node(op, result, **arguments):
    """A call of an overload such as "add.Tensor". An argument that is text names a tensor."""
    given = {k: tensor(v) if isinstance(v, str) else v for k, v in arguments.items()}
    inputs = [dict(name=name, arg=argument) for name, argument in given.items()]
    return dict(target=f"torch.ops.aten.{op}", inputs=inputs, outputs=[tensor(result)])


def meta(*sizes, dtype=torch.float32):
    """The description of a contiguous tensor."""
    strides = torch.empty(sizes, device="meta").stride()
    return dict(
        dtype=_Call.dtype(dtype),
        sizes=[{"as_int": size} for size in sizes],
        strides=[{"as_int": stride} for stride in strides],
        storage_offset={"as_int": 0},
    )


def graph_members(nodes, inputs, outputs, described, weights=()):
    """For pack(). Inputs, outputs and weights are names that are described."""
    outputs = list(map(tensor, outputs))
    graph = dict(nodes=nodes, outputs=outputs, tensor_values=described)
    specs = [{"parameter": dict(arg=dict(name=name), parameter_name=name)} for name in weights]
    signature = dict(
        input_specs=specs + [{"user_input": {"arg": tensor(name)}} for name in inputs],
        output_specs=[{"user_output": {"arg": x}} for x in outputs],
    )
    stored = {name: dict(path_name=name, tensor_meta=described[name]) for name in weights}
    return {
        "models/model.json": dict(
            graph_module=dict(graph=graph, signature=signature),
            schema_version=dict(major=8, minor=15),
        ),
        "data/weights/model_weights_config.json": dict(config=stored),
        "data/constants/model_constants_config.json": dict(config={}),
    }


def call_in_a_graph(op, arguments, result_count=1):
    """The results of a graph that is one call, and an alias of each result."""
    call = _Call()
    inputs = [dict(name=name, arg=call.argument(value)) for name, value in arguments.items()]
    results = [f"r{i}" for i in range(result_count)]
    nodes = [dict(target=f"torch.ops.{op}", inputs=inputs, outputs=list(map(tensor, results)))]

    # A file must describe its outputs, and nothing uses what it says of an alias.
    outputs = [call.tensor(torch.empty(0), False)["name"] for _ in results]
    nodes += [node("alias.default", b, self=a) for a, b in zip(results, outputs, strict=True)]
    return load(pack(graph_members(nodes, call.inputs, outputs, call.described))).run(call.tensors)

"""Small .pt2 files written by hand. An export takes a second, and these a millisecond."""

import io
import json
import zipfile

import torch
from torch._export.serde import serialize
from torch_wick._program import Handle

_PLAIN = {bool: "bool", int: "int", float: "float", str: "string"}


def pack(members, compression=zipfile.ZIP_STORED):
    """The bytes of an archive. A member is bytes, or else what goes into JSON."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, content in members.items():
            is_raw = isinstance(content, bytes)
            archive.writestr(f"m/{name}", content if is_raw else json.dumps(content))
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
            self.inputs.append({"as_tensor": {"name": name}})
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


def call_in_a_graph(op, arguments, result_count=1):
    """The results of a graph that is one call, and an alias of each result."""
    call = _Call()
    inputs = [dict(name=name, arg=call.argument(value)) for name, value in arguments.items()]
    results = [{"as_tensor": {"name": f"r{i}"}} for i in range(result_count)]
    nodes = [dict(target=f"torch.ops.{op}", inputs=inputs, outputs=results)]

    # A file must describe its outputs, and nothing uses what it says of an alias.
    outputs = [{"as_tensor": call.tensor(torch.empty(0), False)} for _ in results]
    for result, output in zip(results, outputs, strict=True):
        given = [dict(name="self", arg=result)]
        nodes.append(dict(target="torch.ops.aten.alias.default", inputs=given, outputs=[output]))
    graph = dict(nodes=nodes, outputs=outputs, tensor_values=call.described)
    signature = dict(
        input_specs=[{"user_input": {"arg": x}} for x in call.inputs],
        output_specs=[{"user_output": {"arg": x}} for x in outputs],
    )
    members = {
        "models/model.json": dict(
            graph_module=dict(graph=graph, signature=signature),
            schema_version=dict(major=8, minor=15),
        ),
        "data/weights/model_weights_config.json": dict(config={}),
        "data/constants/model_constants_config.json": dict(config={}),
    }
    return load(pack(members)).run(call.tensors)

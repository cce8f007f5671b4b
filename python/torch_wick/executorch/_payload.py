"""What a .pte file holds for a partition. docs/executorch.md gives the format."""

import hashlib
import io
import json
import struct
import zipfile

import torch
from executorch.exir._serialize._named_data_store import NamedDataStore
from executorch.exir.backend.backend_details import BackendDetails, PreprocessResult
from executorch.exir.backend.compile_spec_schema import CompileSpec
from torch.export import ExportedProgram

from . import _edge

_HEADER = struct.pack("<4sI", b"WICK", 1)
_ALIGNMENT_BYTES = 64
_CONFIGS = {
    "data/weights/": "model_weights_config.json",
    "data/constants/": "model_constants_config.json",
}


def _external_files(edge: ExportedProgram) -> dict[str | None, str | None]:
    """The .ptd file that the user wants each stored tensor in, by the tensor's name."""
    nodes = edge.graph.find_nodes(op="placeholder")
    return {
        spec.target: node.meta.get("custom", {}).get("delegate_constant_tag")
        for spec, node in zip(edge.graph_signature.input_specs, nodes, strict=True)
    }


def _move_storages(
    archive: zipfile.Path, config: str, store: NamedDataStore, files: dict[str | None, str | None]
) -> str:
    """Gives the config with their new names. A key is a digest, so that equal data is stored once,
    for all partitions and methods. The old name stays, since equal state must not be shared."""
    description = json.loads((archive / config).read_text())
    names: dict[str, str] = {}
    for tensor, entry in description["config"].items():
        name = entry["path_name"]
        if name not in names:
            data = (archive / name).read_bytes() or b"\0"  # ExecuTorch keeps no empty data
            key = f"wick_{hashlib.sha256(data).hexdigest()}"
            store.add_named_data(key, data, _ALIGNMENT_BYTES, files.get(tensor))
            names[name] = f"{key}/{name}"
        entry["path_name"] = names[name]
    return json.dumps(description)


def _pack(edge: ExportedProgram, store: NamedDataStore) -> bytes:
    whole, packed = io.BytesIO(), io.BytesIO()
    torch.export.save(_edge.to_aten(edge), whole)
    (root,) = zipfile.Path(whole).iterdir()
    members = {"models/model.json": (root / "models/model.json").read_text()}
    for folder, config in _CONFIGS.items():
        members[folder + config] = _move_storages(
            root / folder, config, store, _external_files(edge)
        )
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(f"wick/{name}"), text)
    return _HEADER + packed.getvalue()


class WickBackend(BackendDetails):  # type: ignore[misc]
    """ExecuTorch finds this by its name, which is also the runtime backend's."""

    @classmethod
    def copy_exported_program_for_preprocess(
        cls, edge_program: ExportedProgram, compile_specs: list[CompileSpec]
    ) -> ExportedProgram:
        return edge_program  # nothing here changes it, and the default copies all weights

    @staticmethod
    def preprocess(
        edge_program: ExportedProgram, compile_specs: list[CompileSpec]
    ) -> PreprocessResult:
        store = NamedDataStore()
        payload = _pack(edge_program, store)
        return PreprocessResult(payload, data_store_output=store.get_named_data_store_output())

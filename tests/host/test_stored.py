"""Files that earlier releases wrote must open for good, so those in tests/stored never change.

Each is a small Llama from export_llm. Its logits are what PyTorch computed from the same file.
"""

import gzip
import json

import pytest
import torch
import torch_wick
from support import ROOT
from support.command import new_ids

STORED = ROOT / "tests/stored"
LOGITS = json.loads((STORED / "logits.json").read_text())


@pytest.mark.parametrize("name", LOGITS)
def test_a_stored_model_gives_the_logits_that_it_gave(name, tmp_path):
    path = tmp_path / "model.pt2"
    path.write_bytes(gzip.decompress((STORED / f"{name}.pt2.gz").read_bytes()))
    logits = torch_wick.load(path)(torch.tensor([[5, 17, 40]]), torch.arange(3))[0]
    torch.testing.assert_close(logits[:12], torch.tensor(LOGITS[name]), rtol=0, atol=2e-3)
    assert new_ids(path, "--ids", "5,17,40", "-n", "1") == [logits.argmax().item()]

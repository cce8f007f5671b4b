"""A package for mps, on the stand-in. Compiling one takes Metal, so this one is written out."""

import json
import zipfile
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from support import ROOT, run
from support.command import WICK, assert_fails, assert_succeeds
from support.programs import needs_stand_in, on_stand_in
from torch.testing import assert_close

pytestmark = needs_stand_in

WEIGHTS = torch.randn(296, generator=torch.Generator().manual_seed(0)) / 3


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("mps") / "model.so"
    headers = Path(torch.__file__).with_name("include")
    command = ["c++", "-std=c++20", "-shared", "-fPIC", "-isystem", headers, "-o", path]
    assert_succeeds(run([*command, ROOT / "tests/metal/mps_model.cpp"]))
    return path


def run_model(library, image, folder, weights=WEIGHTS, **settings):
    with zipfile.ZipFile(folder / "mps.pt2", "w") as package:
        inside = "mps/data/aotinductor/model/a.wrapper"
        package.write(library, f"{inside}.so")
        package.writestr(f"{inside}_metadata.json", json.dumps({"AOTI_DEVICE_KEY": "mps"}))
        package.writestr(f"{inside}_weights.blob", weights.numpy().tobytes())
    save_file({"image": image}, folder / "in")
    return on_stand_in(
        WICK, "run", folder / "mps.pt2", folder / "in", "-o", folder / "out", **settings
    )


@pytest.mark.parametrize("group_size", [None, "96"])
def test_the_chain_matches_and_compiles_only_once(library, group_size, tmp_path):
    image = torch.randn(1, 3, 7, 7)
    filters, matrix, bias = (
        WEIGHTS[:216].view(8, 3, 3, 3),
        WEIGHTS[224:288].view(8, 8),
        WEIGHTS[288:],
    )
    x = F.conv2d(image, filters, bias, padding=1).tanh().view(8, 49).T
    queries = x @ matrix
    keys = torch.addmm(bias, queries, matrix, beta=2, alpha=0.5)
    weights = (queries @ keys.T / 8**0.5 + torch.ones(49, 49).tril().log()).softmax(-1)
    expected = [(weights @ x)[None, None], weights[None, None], (weights @ x)[None]]

    assert_succeeds(run_model(library, image, tmp_path, GROUP_SIZE=group_size))
    assert_close([x for _, x in sorted(load_file(tmp_path / "out").items())], expected)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (dict(GROUP_SIZE="2048"), "1024 threads in a group, not 2048"),
        (dict(SECOND_SHADER="absent"), "absent: the source has no such kernel"),
        (dict(weights=WEIGHTS[1:]), "expected 1184 bytes of weights, got 1180"),
    ],
)
def test_a_failure_that_the_model_ignores_is_reported(library, changes, reason, tmp_path):
    assert_fails(run_model(library, torch.ones(1, 3, 7, 7), tmp_path, **changes), reason)

"""Models that are lowered to wick, in ExecuTorch's runtime."""

import pytest
import torch
from support import exports, models, pte
from torch.testing import assert_close

CLOSE = dict(rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", ["resnet", "bert", "whisper"])
def test_a_model_is_one_partition_and_matches(name):
    model, inputs = models.example(name)
    forward = pte.load(pte.lowered_whole(name, lambda: torch.export.export(model, inputs)))
    assert_close(forward(*inputs), list(model(*inputs)), **CLOSE)


def llama():
    return pte.lowered_whole("llm", lambda: torch.export.load(exports.llm_archive()))


def test_llama_keeps_its_cache_and_matches_at_each_step():
    model, forward = models.tiny_model("llama"), pte.load(llama())
    ids, fed = torch.tensor([[5, 17, 40]]), 0
    for _ in range(1 + 16):
        (logits,) = forward(ids[:, fed:], torch.arange(fed, ids.shape[1]))
        assert_close(logits, model(ids).logits[:, -1], **CLOSE)
        ids, fed = torch.cat([ids, logits.argmax(-1, keepdim=True)], 1), ids.shape[1]


def test_a_token_out_of_range_fails_that_run_alone(capfd):
    forward = pte.load(llama())
    with pytest.raises(RuntimeError, match="0x12"):
        forward(torch.tensor([[120]]), torch.arange(1))
    assert "120" in capfd.readouterr().err.partition("wick: ")[2]
    ids = torch.tensor([[119]])
    expected = models.tiny_model("llama")(ids).logits[:, -1]
    assert_close(forward(ids, torch.arange(1)), [expected], **CLOSE)

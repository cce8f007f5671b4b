"""Other libraries' ways onto the device."""

import pytest
import safetensors.torch
import torch
import transformers as hf
from support import models
from torch_wick import _compile


def test_from_pretrained_takes_the_device(tmp_path):
    model, tokens = models.tiny_model("gpt2"), torch.tensor([[3, 4, 5]])
    model.save_pretrained(tmp_path / "first")
    loaded = hf.AutoModelForCausalLM.from_pretrained(
        tmp_path / "first", device_map="wick", use_kernels=False
    )
    assert all(x.is_wick for x in loaded.state_dict().values())
    assert loaded.lm_head.weight is loaded.transformer.wte.weight
    logits = loaded(tokens.to("wick")).logits
    torch.testing.assert_close(logits.cpu(), model(tokens).logits, rtol=1e-4, atol=1e-4)

    loaded.train().save_pretrained(tmp_path / "second")
    files = [tmp_path / folder / "model.safetensors" for folder in ("first", "second")]
    torch.testing.assert_close(*map(safetensors.torch.load_file, files), rtol=0, atol=0)


def test_safetensors_loads_by_way_of_the_cpu(tmp_path):
    first, second = (torch.nn.Linear(2, 3, device="wick") for _ in range(2))
    path = tmp_path / "weights.safetensors"
    safetensors.torch.save_file(first.state_dict(), path)
    with pytest.raises(Exception, match="wick"):
        safetensors.torch.load_file(path, device="wick")
    second.load_state_dict(safetensors.torch.load_file(path))
    assert torch.equal(first.weight, second.weight)


def test_the_default_backend_leaves_wicks_graphs_to_wick(monkeypatch):
    def note(module, inputs):
        seen.append(inputs[0].device.type)
        return backend(module, inputs)

    seen, backend = [], _compile.backend
    monkeypatch.setattr(_compile, "backend", note)
    monkeypatch.setattr("torch._inductor.compile_fx.compile_fx", lambda graph, *_, **__: graph)
    double = torch.compile(lambda x: x * 2, mode="reduce-overhead")
    for device in ("cpu", "wick"):
        assert double(torch.ones(2, device=device)).tolist() == [2, 2]
    assert seen == ["wick"]

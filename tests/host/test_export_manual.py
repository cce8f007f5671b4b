"""The examples of docs/export.md."""

import torch
import transformers as hf
from support import manual, models, tokenizer


def test_a_model_is_exported_and_loaded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(manual.examples("export.md", "python")[0], names)
    torch.testing.assert_close(names["logits"].cpu(), names["model"](names["images"]))


def test_a_language_model_is_exported_and_continues_a_text(tmp_path, monkeypatch):
    """A tiny model stands in for the one that the page downloads."""
    monkeypatch.chdir(tmp_path)
    words = hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer.llama3_like())
    model = models.tiny_model("llama")
    model.resize_token_embeddings(len(words), mean_resizing=False)
    monkeypatch.setattr(hf.AutoModelForCausalLM, "from_pretrained", lambda name: model)
    monkeypatch.setattr(hf.AutoTokenizer, "from_pretrained", lambda name: words)
    names = {}
    for example in manual.examples("export.md", "python")[1:]:
        exec(example, names)

    ids = model.generate(names["prompt"], max_new_tokens=1, do_sample=False)
    torch.testing.assert_close(names["logits"], model(ids).logits[:, -1], rtol=1e-4, atol=1e-4)
    manual.run_shell(manual.examples("export.md", "sh")[0].strip() + " > text")
    assert (tmp_path / "text").stat().st_size > 64

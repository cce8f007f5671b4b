"""Small byte-level tokenizers, trained on the spot."""

# ruff: noqa: RUF001

import functools
import json

from tokenizers import Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import pre_tokenizers as pre

PROSE = """The wick draws wax up to the flame. It's 1,400 degrees; we'll see, THEY'RE sure.
Der Docht führt das Wachs zur Flamme, größer als 12345678 Körner. Où est la mèche ?
Фитиль подаёт воск к пламени. Το φιτίλι καίει. Bấc nến cháy sáng. İstanbul'da mum.
烛芯把蜡送到火焰里。ろうそくの芯が燃える。심지가 타오른다. ไส้เทียนกำลังลุกไหม้
الفتيل يحترق ٣٤٥ مرة. הפתיל בוער. बाती जल रही है १२३। திரி எரிகிறது. ሻማው ይበራል። პატრუქი იწვის.
🕯️🔥 👩‍👩‍👧‍👦 👍🏽 🇯🇵 1️⃣ ∑x² ≤ ½ 𝔴𝔦𝔠𝔨 é
    if (lit)\t{ burn(wick[0]);  }\r


        return   0;
"""

LLAMA3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def trained(pre_tokenizer):
    """It is trained on whole lines, so that a cut in a wrong place changes the ids."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    alphabet = pre.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=700, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator([*PROSE.splitlines(True), *["aaaa  12345\n\n's"] * 9], trainer)
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


@functools.cache
def llama3_like():
    """Llama 3's file needs a licence to download. This has its structure, and a few words that no
    merge reaches."""
    words = pre.Split(Regex(LLAMA3_WORDS), "isolated")
    byte_level = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer = trained(pre.Sequence([words, byte_level]))
    model = json.loads(tokenizer.to_str())["model"]
    for word in ("Ġdegrees", "Ġreturn", "'RE"):
        model["vocab"].setdefault(word, len(model["vocab"]))
    merges = list(map(tuple, model["merges"]))
    tokenizer.model = models.BPE(model["vocab"], merges, ignore_merges=True)
    begin = "<|begin_of_text|>"
    tokenizer.add_special_tokens([begin, "<|end_of_text|>", "<|eot_id|>"])
    template = processors.TemplateProcessing(
        f"{begin} $A", None, [(begin, tokenizer.token_to_id(begin))]
    )
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), template])
    return tokenizer

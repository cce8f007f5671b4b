import itertools
import json

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import pre_tokenizers as pre

TEXT = "It's <s> a  wick <left>\t<right> é 123\n中😀\u180e aaaa"
WORDS = ["null", "true", "false", "[]", "{}", '""', "\\u0000", "2097151", "-1"]
WORDS += ["(", ")", "|", "*", "+", "?", "{2}", "(?=", "(?<=", "(?R)", "(*ACCEPT)", "[^", "$", "."]
WORDS += [f"\\\\{escape}" for escape in ("s", "p{L}", "1", "X", "K", "G", "b", "Q")]


def small(cuts, ignore_merges):
    """With only the text's own bytes, so that most mutations fall outside the vocabulary."""
    tokenizer = Tokenizer(models.BPE(ignore_merges=ignore_merges))
    tokenizer.pre_tokenizer = pre.Sequence([*cuts, pre.ByteLevel(use_regex=not cuts)])
    tokenizer.train_from_iterator([TEXT], trainers.BpeTrainer(vocab_size=45, show_progress=False))
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_tokens([AddedToken("<left>", lstrip=True), AddedToken("<right>", rstrip=True)])
    tokenizer.add_special_tokens(["<s>"])
    template = processors.TemplateProcessing("<s> $A <s>", "$A $B", [("<s>", 1)])
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), template])
    return json.loads(tokenizer.to_str())


def seeds():
    words = pre.Split(Regex(r"(?i:'s)|[^\r\n\p{L}]?\p{L}+|\p{N}{1,3}|\s+(?!\S)|\s+"), "isolated")
    for cuts, is_old in itertools.product([[], [words], [pre.Digits(), words]], [False, True]):
        file = small(cuts, ignore_merges=not is_old)
        if is_old:
            file["model"]["merges"] = list(map(" ".join, file["model"]["merges"]))
        yield f"{json.dumps(file, ensure_ascii=False, separators=',:')}\0{TEXT}".encode()

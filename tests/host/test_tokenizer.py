"""The command's tokenizer against Hugging Face's, under the sanitizers."""

import json
import os
import random
import unicodedata
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from support import ROOT, run
from support.programs import SANITIZED
from support.tokenizer import PROSE, llama3_like, trained
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, processors
from tokenizers import pre_tokenizers as pre

AWKWARD = [
    *" \t\n\r\v\f\0\x04\x1c\x7f\x85\xa0\xad\u180e\u2003\u200b\u2028\u3000\ufeff\u0301\u200d",
    *"aZ7½²٣Ⅷ.!_'\u017fİß中😀\U0010ffff",
    *["  ", "   ", "\r\n", "\n\n", "'s", "'S", "'ll", "'RE", "the", " the", "12345", "<|", "|>"],
]


def texts_for(tokenizer):
    added = [token.content for token in tokenizer.get_added_tokens_decoder().values()]
    pieces = AWKWARD + added[:8] + PROSE.split()[::8]
    draw = random.Random(0)
    return [
        "",
        PROSE,
        *PROSE.splitlines(),
        *pieces,
        *(f"a{' ' * n}b{' ' * n}\n{' ' * n}" for n in range(20)),
        *("".join(draw.choices(pieces, k=draw.randint(2, 12))) for _ in range(1500)),
        *(unit * 10_000 for unit in ["a", " ", "9", "ab", "😀", " \n"]),
        (ROOT / "src/core/tensor.c").read_text(),
    ]


def ask(folder, written, cases):
    (folder / "tokenizer.json").write_text(written)
    (folder / "cases.json").write_text(json.dumps(cases))
    result = run([SANITIZED / "tests/c/tokenize", folder / "tokenizer.json", folder / "cases.json"])
    assert "Sanitizer" not in result.stderr and "runtime error" not in result.stderr
    return result


def answers(folder, written, cases):
    result = ask(folder, written, cases)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def assert_same_ids(folder, written, texts):
    expected = Tokenizer.from_str(written).encode_batch_fast(texts)
    for text, line, encoding in zip(texts, answers(folder, written, texts), expected, strict=True):
        assert list(map(int, line.split())) == encoding.ids, ascii(text[:200])


def with_added_tokens():
    tokenizer = trained(pre.ByteLevel(add_prefix_space=True))
    tokenizer.add_tokens(
        [
            AddedToken("<left>", lstrip=True),
            AddedToken("<right>", rstrip=True),
            AddedToken("<both>", lstrip=True, rstrip=True, normalized=False),
            AddedToken("<both><left>", normalized=False),
            AddedToken("a<bo", normalized=True),
            AddedToken("中 中"),
        ]
    )
    tokenizer.add_special_tokens(["<s>", "</s>"])
    specials = [(name, tokenizer.token_to_id(name)) for name in ("<s>", "</s>")]
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", None, specials)
    return tokenizer.to_str()


def with_several_splits():
    cuts = [pre.Digits(), pre.Split(Regex(r"(?=\p{Lu})|\s+$"), "isolated")]
    return trained(pre.Sequence([*cuts, pre.ByteLevel(use_regex=False)])).to_str()


def published(name):
    if "HF_HUB_OFFLINE" in os.environ:
        pytest.skip("the tokenizer must be downloaded")
    return Path(hf_hub_download(name, "tokenizer.json")).read_text()


KINDS = {
    "gpt2": lambda: published("openai-community/gpt2"),
    "smollm2": lambda: published("HuggingFaceTB/SmolLM2-135M-Instruct"),
    "llama3_like": lambda: llama3_like().to_str(),
    "added_tokens": with_added_tokens,
    "several_splits": with_several_splits,
}


@pytest.fixture(scope="module", params=KINDS)
def written(request):
    return KINDS[request.param]()


def test_ids_are_hugging_faces(written, tmp_path):
    assert_same_ids(tmp_path, written, texts_for(Tokenizer.from_str(written)))


@pytest.mark.sweep
def test_every_character_is_classed_as_hugging_face_does(written, tmp_path):
    """Those of Unicode 3.2, and the later ones that this Python knows unless it is newer than the
    Unicode 14 of PCRE2 10.42."""
    is_newer = int(unicodedata.unidata_version.split(".")[0]) > 14
    category = (unicodedata.ucd_3_2_0 if is_newer else unicodedata).category
    known = [c for c in map(chr, range(0x110000)) if category(c) not in ("Cn", "Co", "Cs")]
    samples = [f"a{c}'s  {c}1234 {c}.\n" for c in known]
    texts = ["".join(samples[i : i + 20]) for i in range(0, len(samples), 20)]
    assert_same_ids(tmp_path, written, texts)


def test_streamed_text_is_hugging_faces_in_whole_characters(written, tmp_path):
    tokenizer = Tokenizer.from_str(written)
    draw = random.Random(0)
    prose = tokenizer.encode(PROSE).ids
    choices = [*prose, *range(300), *tokenizer.get_added_tokens_decoder(), 10**6]
    cases = [prose, *(draw.choices(choices, k=8) for _ in range(500))]
    for ids, line in zip(cases, answers(tmp_path, written, cases), strict=True):
        pieces = [bytes.fromhex(piece).decode() for piece in line.split(",")]
        assert "".join(pieces) == tokenizer.decode(ids)
        assert pieces[-1] in ("", "\ufffd"), "more was held back than one unfinished character"


def split_first(source, behavior="isolated"):
    return pre.Sequence([pre.Split(Regex(source), behavior), pre.ByteLevel()])


@pytest.mark.parametrize(
    ("part", "value", "reason"),
    [
        ("model", models.WordPiece(), "model, WordPiece"),
        ("model", models.Unigram(), "model, Unigram"),
        ("model", models.BPE(dropout=0.5), "with dropout"),
        ("model", models.BPE(end_of_word_suffix="</w>"), "with a suffix"),
        ("model", models.BPE(unk_token="?"), "unknown bytes"),
        ("normalizer", normalizers.Lowercase(), "normalizer, Lowercase"),
        ("pre_tokenizer", pre.Metaspace(), "pre-tokenizer, Metaspace"),
        ("pre_tokenizer", pre.Digits(), "of characters"),
        ("pre_tokenizer", pre.Sequence([pre.ByteLevel(), pre.Digits()]), "further pre-tokenizer"),
        ("pre_tokenizer", split_first(" ", "removed"), "pre-tokenizer, Split"),
        ("pre_tokenizer", split_first("[a[bc]]"), "would misread"),
        ("pre_tokenizer", split_first(r"\d{2}+"), "would misread"),
        ("post_processor", processors.BertProcessing(("a", 0), ("b", 1)), "BertProcessing"),
    ],
)
def test_another_kind_is_refused(part, value, reason, tmp_path):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre.ByteLevel()
    setattr(tokenizer, part, value)
    result = ask(tmp_path, tokenizer.to_str(), ["text"])
    assert result.returncode == 1 and reason in result.stderr


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file["model"]["merges"].append(["no such", "token"]),
        lambda file: file["model"]["merges"].append(7),
        lambda file: file["model"]["vocab"].update(a=-1),
        lambda file: file["model"]["vocab"].update(a=2**40),
        lambda file: file["model"].update(vocab=[]),
        lambda file: file.pop("model"),
        lambda file: file["added_tokens"][0].update(content=""),
        lambda file: file["added_tokens"][0].pop("id"),
        lambda file: file["post_processor"]["processors"][1].update(special_tokens={}),
    ],
)
def test_a_damaged_file_is_an_error(damage, tmp_path):
    file = json.loads(llama3_like().to_str())
    damage(file)
    result = ask(tmp_path, json.dumps(file), ["text"])
    assert result.returncode == 1 and result.stderr.startswith("tokenizer.json is damaged")


def set_pattern(file, source):
    file["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"] = source


def template_of(file):
    return file["post_processor"]["processors"][1]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda file: file.update(padding=" " * 2**26), "the limit is 67108864"),
        (lambda file: file["model"]["vocab"].update(a=2**21), "from 0 to 2097151"),
        (lambda file: file["added_tokens"][0].update(content="a" * 1025), "the limit is 1024"),
        (lambda file: set_pattern(file, "a" * 8193), "the limit is 8192"),
        (lambda file: set_pattern(file, "a\0b"), "would misread"),
        (lambda file: set_pattern(file, r"(?=ab\K)"), "would misread"),
        (lambda file: set_pattern(file, "("), "missing closing parenthesis"),
        (
            lambda file: template_of(file)["single"].extend(template_of(file)["single"][:1] * 64),
            "64",
        ),
    ],
)
def test_a_file_beyond_a_limit_is_refused(change, reason, tmp_path):
    file = json.loads(llama3_like().to_str())
    change(file)
    result = ask(tmp_path, json.dumps(file), ["text"])
    assert result.returncode == 1 and reason in result.stderr


@pytest.mark.parametrize("source", [r"(?:a|a){1,18}\d", r"(?:a(?=.*+)){1,999}\d"])
def test_a_pattern_that_would_take_minutes_is_stopped(source, tmp_path):
    """At no one place do these reach PCRE2's own limit."""
    file = json.loads(llama3_like().to_str())
    set_pattern(file, source)
    result = ask(tmp_path, json.dumps(file), ["a" * 10_000])
    assert result.returncode == 1 and "takes too long" in result.stderr


def test_many_added_tokens_that_start_alike_are_found(tmp_path):
    draw = random.Random(0)
    tokenizer = trained(pre.ByteLevel())
    tokenizer.add_tokens(["".join(draw.choices("abé", k=draw.randint(2, 12))) for _ in range(5000)])
    texts = ["".join(draw.choices("aabbéé ", k=200)) for _ in range(100)]
    assert_same_ids(tmp_path, tokenizer.to_str(), texts)

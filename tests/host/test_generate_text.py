"""`wick generate` around the model: text, limits and refusals, under the sanitizers."""

import functools
import os
import pty
import shutil
import subprocess

import pytest
import torch
from support import IS_MACOS, command
from support.command import Bigrams, assert_fails, assert_succeeds, save, save_llm
from support.programs import PLAIN, SANITIZED
from support.tokenizer import llama3_like
from tokenizers import Tokenizer, models

generate = functools.partial(command.wick, "generate", program=SANITIZED / "wick")
REPLY = "Ж€😀\x1b!"


@pytest.fixture(scope="module")
def chain():
    """The last token of the prompt "?", those of the reply, and an end token."""
    tokenizer = llama3_like()
    ids = [tokenizer.encode(text, add_special_tokens=False).ids for text in ("?", REPLY, "~")]
    assert len(ids[1]) > len(REPLY), "some characters should take several tokens"
    return [each for part in ids for each in part]


@pytest.fixture(scope="module")
def archive(chain, tmp_path_factory):
    table = torch.zeros(2 * [llama3_like().get_vocab_size()])
    table[chain[:-1], chain[1:]] = 1
    path = tmp_path_factory.mktemp("chain") / "chain.pt2"
    return save_llm(
        Bigrams(table), path, llama3_like(), max_length=32, end_tokens=[5000, chain[-1]]
    )


def test_text_streams_until_an_end_token(archive, chain):
    prompt = "The wick<|eot_id|> draws 12345?"
    result = assert_succeeds(generate(archive, "--prompt", prompt))
    assert result.stdout == REPLY + "\n"
    assert (
        f"{len(llama3_like().encode(prompt))} in the prompt, {len(chain) - 1} new" in result.stderr
    )
    assert "tokens a second" in result.stderr and "stopped early" not in result.stderr


def test_a_character_that_is_cut_off_is_replaced(archive, chain):
    result = assert_succeeds(generate(archive, "--prompt", "?", "-n", len(chain) - 5))
    assert result.stdout == "Ж€\ufffd\n"


def test_a_terminal_gets_no_control_characters(archive):
    ours, theirs = pty.openpty()
    subprocess.run([PLAIN / "wick", "generate", archive, "--prompt=?"], stdout=theirs, check=True)
    shown = b""
    while not shown.endswith(b"\n"):
        shown += os.read(ours, 100)
    os.close(ours), os.close(theirs)
    assert shown.decode().strip() == REPLY.replace("\x1b", r"\x1b")


@pytest.mark.parametrize(
    ("prompt_count", "asked", "made"), [(1, 0, 0), (30, 3, 3), (30, 4, 3), (32, 2**64 - 1, 1)]
)
def test_a_full_cache_stops_it_with_a_note(prompt_count, asked, made, archive, chain):
    ids = ",".join([str(chain[0])] * prompt_count)
    result = assert_succeeds(generate(archive, "--ids", ids, "-n", asked))
    assert result.stdout.split() == list(map(str, chain[1 : 1 + made]))
    assert ("cache of 32 tokens is full" in result.stderr) == (made < asked)


@pytest.mark.parametrize(
    "form", ["1,2,{}", "1 2  {}", " 1, 2, {},", "[1, 2, {}]", "[[1,2,{}]]", "(1\t2\r\n{})\n"]
)
def test_ids_may_have_spaces_and_brackets(form, archive, chain):
    result = assert_succeeds(generate(archive, "--ids", form.format(chain[2]), "-n", 1))
    assert result.stdout == f"{chain[3]}\n" and "3 in the prompt" in result.stderr


@pytest.mark.parametrize(
    ("option", "prompt", "reason"),
    [
        ("--ids", "1," * 33, "the prompt has 33 tokens, and the model's cache holds 32"),
        ("--prompt", "1 " * 33, "cache holds 32"),
        ("--ids", "1,5000", "the id 5000"),
        ("--prompt", "ab\udcff", "not valid UTF-8 at byte 2"),
    ],
)
def test_a_bad_prompt_is_an_error(option, prompt, reason, archive):
    result = generate(archive, option, prompt)
    assert_fails(result, reason)
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("tokenizer", "reason"), [(None, "no tokenizer"), (Tokenizer(models.WordPiece()), "WordPiece")]
)
def test_without_a_usable_tokenizer_ids_still_work(tokenizer, reason, tmp_path):
    path = save_llm(Bigrams(torch.eye(3)), tmp_path / "m.pt2", tokenizer)
    assert_fails(generate(path, "--prompt", "a"), f"{reason}.*--ids")
    assert generate(path, "--ids", "2", "-n", 3).stdout == "2 2 2\n"


@pytest.mark.skipif(IS_MACOS, reason="replaces an ELF library")
def test_without_pcre2_ids_still_work(archive, chain, tmp_path):
    shutil.copy(PLAIN / "libwick.so", tmp_path / "libpcre2-8.so.0")
    without = functools.partial(
        generate, archive, program=PLAIN / "wick", LD_LIBRARY_PATH=str(tmp_path)
    )
    assert_fails(without("--prompt", "?"), "needs the library PCRE2.*--ids")
    assert without("--ids", chain[0]).stdout.split() == list(map(str, chain[1:]))


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        (None, "has no wick_llm.json.*export_llm"),
        ('{"version": 2}', "has version 2, and this wick reads up to 1"),
        ('{"version": 1, "max_length": 8, "end_tokens": ["a"]}', "damaged"),
        pytest.param(" " * 70_000, "has 70000 bytes, and the limit is 65536", id="long"),
        ('{"version": 1, "max_length": 8', "not valid JSON"),
        ('{"version": 1, "max_length": 8, "end_tokens": []}', "expected a model from int64 ids"),
    ],
)
def test_another_kind_of_archive_is_refused(facts, reason, tmp_path):
    extras = {"wick_llm.json": facts} if facts else {}
    path = save(lambda x: x + 1, (torch.ones(2),), tmp_path / "m.pt2", **extras)
    assert_fails(generate(path, "--ids", "1"), reason)

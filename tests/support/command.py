"""The wick command, and small archives for it."""

import json
import re

import torch

from support import run
from support.programs import PLAIN

WICK = PLAIN / "wick"


def wick(*arguments, program=WICK, **settings):
    return run([program, *arguments], **settings)


def assert_succeeds(result):
    assert result.returncode == 0, result.stderr
    return result


def assert_fails(result, reason, status=1):
    assert result.returncode == status, result.stderr
    assert re.match(f"wick: .*{reason}", result.stderr) and "Sanitizer" not in result.stderr


def new_ids(*arguments, **settings):
    return list(map(int, assert_succeeds(wick("generate", *arguments, **settings)).stdout.split()))


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def save(model, inputs, path, dynamic_shapes=None, **extra_files):
    module = model if isinstance(model, torch.nn.Module) else Function(model)
    exported = torch.export.export(module, inputs, dynamic_shapes=dynamic_shapes)
    torch.export.save(exported, path, extra_files=extra_files)
    return path


class Bigrams(torch.nn.Module):
    """A language model whose logits are a table's row for the last token."""

    def __init__(self, table):
        super().__init__()
        self.table = torch.nn.Buffer(table)

    def forward(self, input_ids, positions):
        return self.table[input_ids[:, -1]]


def save_llm(model, path, tokenizer=None, **facts):
    facts = {"version": 1, "max_length": 4096, "end_tokens": []} | facts
    extras = {"wick_llm.json": json.dumps(facts)}
    if tokenizer:
        extras["tokenizer.json"] = tokenizer.to_str()
    count = torch.export.Dim("count", min=1, max=facts["max_length"])
    inputs = (torch.zeros(1, 3, dtype=torch.int64), torch.arange(3))
    return save(model, inputs, path, ({1: count}, {0: count}), **extras)

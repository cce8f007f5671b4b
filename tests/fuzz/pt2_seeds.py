import io

import torch
from support.fuzz_graphs import OPTIONS, WORDS, as_text, programs, zipped_again

__all__ = ["OPTIONS", "WORDS", "seeds"]


def saved(program):
    file = io.BytesIO()
    torch.export.save(program, file)
    return file.getvalue()


def seeds():
    for number, program in enumerate(programs()):
        archive = saved(program)
        yield as_text(archive)
        yield as_text(saved(program.run_decompositions()))
        if number % 8 == 3:
            yield archive
            yield from zipped_again(as_text(archive))

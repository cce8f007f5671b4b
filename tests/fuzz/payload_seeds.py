from executorch.exir import EdgeCompileConfig
from executorch.exir.lowered_backend_module import get_lowered_backend_modules
from support import pte
from support.fuzz_graphs import OPTIONS, WORDS, as_text, programs, zipped_again

__all__ = ["OPTIONS", "WORDS", "seeds"]


def seeds():
    config = EdgeCompileConfig(_check_ir_validity=False)
    for number, program in enumerate(programs()):
        module = pte.lower(program, compile_config=config).exported_program().graph_module
        for partition in get_lowered_backend_modules(module):
            header, archive = partition.processed_bytes[:8], partition.processed_bytes[8:]
            yield as_text(archive)
            if number % 8 == 3:
                yield from (header + each for each in [archive, *zipped_again(as_text(archive))])

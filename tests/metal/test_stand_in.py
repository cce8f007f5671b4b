"""The stand-in is strict: it catches faults planted in wick, and each misuse of Metal."""

import sys

import pytest
from support import ROOT, run
from support.programs import PLAIN, assert_selftest_passes, needs_stand_in, on_stand_in

pytestmark = needs_stand_in

NORM = "src/gpu/kernels/norm.h"
TEAM = "src/gpu/kernels/team.h"
SIMDGROUP = "src/drivers/metal/kernels/matmul_simdgroup.h"
QUEUE = "src/drivers/metal/queue.c"
DRIVER = "src/drivers/metal/metal.c"


def wick_with(folder, file, right, wrong):
    """Links the wick command with one file changed, whose object then hides the library's."""
    original = ROOT / file
    assert right in original.read_text()
    source = folder / original.name
    source.write_text(original.read_text().replace(right, wrong, 1))
    if source.suffix == ".h":
        texts = [*ROOT.glob("src/**/kernels/*.h"), *ROOT.glob("src/drivers/*/*_prelude.h")]
        files = ";".join(str(source if path == original else path) for path in texts)
        run(["cmake", f"-DFILES={files}", f"-DOUT={folder}", "-P", ROOT / "cmake/embed.cmake"])
        source = folder / "kernel_texts.c"
    includes = [f"-I{path}" for path in (ROOT / "include", ROOT / "src", PLAIN / "generated")]
    rest = [PLAIN / f"CMakeFiles/wick_command.dir/cli/{c.name}.o" for c in ROOT.glob("cli/*.c")]
    rest += PLAIN.glob("bindings/**/*.o")
    rest += [PLAIN / f"lib{name}.a" for name in ("wick_workloads", "wick_text", "wick")]
    command = ["cc", "-D_GNU_SOURCE", *includes, source, *rest, "-pthread", "-ldl", "-lm"]
    command.append("-lstdc++")
    result = run([*command, "-o", folder / "wick"])
    assert result.returncode == 0, result.stderr
    return folder / "wick"


def test_a_harmless_change_passes(tmp_path):
    wick = wick_with(tmp_path, NORM, "T total = 0;", "T total = 0.0f;")
    assert_selftest_passes(on_stand_in(wick, "selftest", "norm"))


@pytest.mark.parametrize(
    ("file", "right", "wrong", "message"),
    [
        (TEAM, "value;\n  BARRIER();", "value;", "is a barrier missing?"),
        (TEAM, "BARRIER();\n  scratch[me]", "scratch[me]", "is a barrier missing?"),
        (SIMDGROUP, "    }\n    BARRIER();\n  }", "}}", "is a barrier missing?"),
        (SIMDGROUP, "metal::simdgroup_barrier(", "(void)(", "is a barrier missing?"),
        (TEAM, "GROUP T *scratch", "GLOBAL T *scratch", "address space"),
        (TEAM, "GROUP T *scratch", "PRIVATE T *scratch", "address space"),
        (TEAM, "GROUP T *scratch", "T *scratch", "must name its address space"),
        (NORM, "T scale = 1 /", "double scale = 1 /", "type 'double'"),
        (NORM, "sqrt(total", "cbrt(total", "undeclared identifier 'cbrt'"),
        (
            QUEUE,
            "TELL(TELL(queue->queue, command_buffer), retain)",
            "TELL(queue->queue, command_buffer)",
            "MTLCommandBuffer",
        ),
        (
            QUEUE,
            "TELL(TELL(queue->commands, encoder), retain)",
            "TELL(queue->commands, encoder)",
            "an encoder was deallocated",
        ),
        (QUEUE, "TELL(batch->commands, release);", "", "leak of MTLCommandBuffer"),
        (
            QUEUE,
            "  TELL(queue->encoder, end_encoding);\n  TELL(queue->encoder, release);",
            "",
            "commit with an open encoder",
        ),
        (DRIVER, "SEND(options, set_math_mode, MathModeSafe);", "", "fast math is on"),
    ],
    ids=lambda text: text.rpartition("/")[2][:24],
)
def test_a_planted_fault_is_caught(tmp_path, file, right, wrong, message):
    subject = "matmul" if file == SIMDGROUP else "norm"
    result = on_stand_in(wick_with(tmp_path, file, right, wrong), "selftest", subject)
    assert result.returncode != 0
    assert message in result.stdout + result.stderr


def client(code):
    return on_stand_in(sys.executable, "-IS", ROOT / "tests/metal/client.py", code)


def test_work_is_deferred_until_the_wait():
    result = client("dispatch(); finish()")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == "before the wait: 0\nafter it: 64\n"


BARRIER = "metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);"
MISUSES = {
    "send(device, 'newTexture')": "unknown selector newTexture sent to MTLDevice",
    "send(string('a'), 'retain'); finish()": "leak of NSString",
    "send(buffer, 'release'); send(buffer, 'release')": "over-release of MTLBuffer",
    "finish(); send(buffer, 'release'); send(buffer, 'contents')": "a deallocated MTLBuffer",
    "send(commands, 'commit')": "commit with an open encoder",
    "finish(); send(commands, 'commit')": "already committed",
    "finish(); dispatch()": "use of an encoder after endEncoding",
    "send(commands, 'waitUntilCompleted')": "not committed",
    "send(encoder, 'setBytes:length:atIndex:', bytes(4097), 4097, 1)": "1 to 4096 bytes",
    "send(encoder, 'setBytes:length:atIndex:', b'a', 1, 0); dispatch()": "needs 4 bytes at index 0",
    "send(encoder, 'setBuffer:offset:atIndex:', buffer, 0, 31)": "beyond the 31 slots",
    "send(encoder, 'setBuffer:offset:atIndex:', buffer, 2, 0)": "offset 2 is misaligned",
    "send(device, 'newBufferWithLength:options:', 1 << 40, 0)": "beyond maxBufferLength",
    "[send(queue, 'commandBuffer') for _ in range(64)]": "at most 64 command buffers",
    "dispatch(threads=1025)": "1 to 1024 threads",
    "dispatch(groups=1 << 26)": "a grid has 1 to 2^32 - 1 threads",
    "dispatch(threads=65); finish()": "out of bounds",
    "dispatch('threadgroup uint a[8200]; a[i] = i; out[i] = a[out[i]];')": "32768 bytes allowed",
    "dispatch('long long a = 1;')": "'long long' is not supported",
    f"dispatch('if (i < 32) {BARRIER}'); finish()": "only some threads reach a barrier",
}


@pytest.mark.parametrize("code", MISUSES)
def test_a_misuse_is_caught(code):
    result = client(code)
    assert result.returncode != 0
    assert MISUSES[code] in result.stderr

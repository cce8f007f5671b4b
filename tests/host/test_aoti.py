"""The shim's prototypes, what it refuses, and its manual."""

import ctypes
import json
import platform
import re
import zipfile
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from support import IS_MACOS, ROOT, manual, models, packages, run, shim
from support.command import assert_fails, assert_succeeds, wick
from support.exports import Function
from support.programs import PLAIN, SANITIZED, assert_passes
from support.table import OVERLOADS, c_function
from torch.testing import assert_close

HEADERS = Path(torch.__file__).with_name("include")
THEIRS = HEADERS / "torch/csrc/inductor/aoti_torch"
DEVICES = ["cpu", "cuda", "mps"]
FILES = ["c/shim.h", "c/shim_mps.h", *(f"generated/c_shim_{device}.h" for device in DEVICES)]
IMAGES = torch.ones(2, 3, 6, 6)


def our_prototypes():
    includes = [f"-I{path}" for path in (ROOT / "include", ROOT / "src", PLAIN / "generated")]
    text = assert_succeeds(
        run(["cc", "-E", "-P", *includes, *ROOT.glob("bindings/aoti/*.c")])
    ).stdout
    return re.findall(r"(\w+) (aoti_torch_\w+)\s*(\([^()]*\))\s*\{", text.replace("_Bool", "bool"))


def compile_beside_theirs(prototypes, folder):
    """C++ refuses a second declaration of a C function with other types."""
    lines = ["#define USE_CUDA", *(f'#include "{THEIRS / name}"' for name in FILES)]
    lines += ["using c10::Half; using c10::BFloat16;"]
    lines += ['extern "C" {} {}{};'.format(*prototype) for prototype in prototypes]
    (folder / "both.cpp").write_text("\n".join(lines))
    return run(["c++", "-std=c++20", "-fsyntax-only", "-isystem", HEADERS, folder / "both.cpp"])


def test_the_prototypes_are_pytorchs(tmp_path):
    prototypes = our_prototypes()
    assert_succeeds(compile_beside_theirs(prototypes, tmp_path))
    wrong = [
        ("int32_t", "aoti_torch_mps_set_arg_int", "(AOTIMetalKernelFunctionHandle, int, long)")
    ]
    assert "aoti_torch_mps_set_arg_int" in compile_beside_theirs(wrong, tmp_path).stderr

    # A misspelt name would conflict with nothing.
    ours = {name for _, name, _ in prototypes}
    theirs = set(re.findall(r"aoti_torch_\w+", "".join((THEIRS / n).read_text() for n in FILES)))
    spare = {f"aoti_torch_{device}_{name}" for device in DEVICES for name in shim.FALLBACKS}
    assert all(name in spare or name.endswith("_v2") for name in ours - theirs)
    wanted = set(re.findall(r"(aoti_torch_mps_\w+)\(", (THEIRS / "c/shim_mps.h").read_text()))
    assert wanted and all(hasattr(shim.library, name) for name in wanted | ours)


def test_what_the_runtime_headers_call_through_macros_is_there():
    """Only a cuda model calls the second, and there is none without a GPU."""
    assert all(hasattr(shim.library, f"aoti_torch_{name}") for name in ("check", "warn"))


def test_each_fallback_that_the_op_table_can_serve_is_there():
    served = {overload.name.replace(".", "_") for overload in OVERLOADS}
    for device in DEVICES:
        header = (THEIRS / f"generated/c_shim_{device}.h").read_text()
        wanted = served.intersection(re.findall(rf"aoti_torch_{device}_(\w+)\(", header))
        assert [n for n in wanted if not hasattr(shim.library, f"aoti_torch_{device}_{n}")] == []


@pytest.mark.skipif(platform.machine() != "x86_64", reason="they are those of x86-64")
def test_each_vector_function_is_right(tmp_path):
    """The names come from PyTorch's headers, and the values from the C library."""
    text = "".join(path.read_text() for path in (HEADERS / "ATen/cpu/vec").glob("vec[25]*/*.h"))
    kinds = dict(f8="avx2", d4="avx2", f16="avx512f", d8="avx512f")
    found = set(re.findall(r"(Sleef_(\w+?)(f8|d4|f16|d8)(?:_u\d+)?)\b", text))
    lines = ["#include <math.h>", "#include <stdio.h>", "int wrong;"]
    calls = []
    for symbol, name, kind in sorted(each for each in found if each[1] != "sincos"):
        scalar, lanes = "float" if kind[0] == "f" else "double", int(kind[1:])
        vector = f"{scalar} __attribute__((vector_size({lanes} * sizeof({scalar}))))"
        second = name in ("atan2", "pow", "hypot", "copysign", "fmod", "nextafter")
        lines.append(
            f'__attribute__((target("{kinds[kind]}"))) void try_{symbol}(void) {{'
            f"  extern {vector} {symbol}({vector}{f', {vector}' * second}); {vector} x;"
            f"  for (int i = 0; i < {lanes}; i++) x[i] = {int(name == 'acosh')}.1 + i / 20.0;"
            f"  {vector} y = {symbol}(x{', x - 2' * second});"
            f"  for (int i = 0; i < {lanes}; i++)"
            f"    if (!(fabs(y[i] / {name}(x[i]{', x[i] - 2' * second}) - 1) < 1e-6))"
            f'      wrong = puts("{symbol}"); }}'
        )
        calls.append(f'if (__builtin_cpu_supports("{kinds[kind]}")) try_{symbol}();')
    lines.append(f"int main(void) {{ {' '.join(calls)} return wrong != 0; }}")
    (tmp_path / "try.c").write_text("\n".join(lines))
    libraries = [f"-L{PLAIN}", f"-Wl,-rpath,{PLAIN}", "-lwick_aoti", "-lm"]
    assert_succeeds(run(["cc", tmp_path / "try.c", "-o", tmp_path / "try", *libraries]))
    result = run([tmp_path / "try"])
    assert len(calls) > 100 and result.returncode == 0, result.stdout


def changed(folder, end, change):
    """The mixed package, with a change to each member whose name has this end."""
    with zipfile.ZipFile(packages.mixed()) as old, zipfile.ZipFile(folder / "new.pt2", "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name.endswith(end) else old.read(name))
    return folder / "new.pt2"


def replacing(*pairs):
    def change(data):
        for old, new in pairs:
            assert old in data
            data = data.replace(old, new.ljust(len(old), b"\0"))
        return data

    return ".so", change


def saying(**facts):
    return "metadata.json", lambda data: json.dumps(json.loads(data) | facts)


REFUSALS = {
    "shim lacks: .*(aoti_torch_cpu_qr_out.*aoti_torch_unheard|unheard.*qr_out)": replacing(
        (b"aoti_torch_cpu_bmm_out", b"aoti_torch_cpu_qr_out"),
        (b"aoti_torch_cpu_convolution", b"aoti_torch_unheard"),
    ),
    "links libtorch.so. Compile it with": replacing((b"libstdc++.so.6", b"libtorch.so")),
    "has no AOTInductorModelContainerRun": replacing((b"ContainerRun\0", b"ContainerRan\0")),
    "cannot load the package's library": (".so", lambda data: data[:40]),
    "compiled for linux on riscv64": saying(AOTI_MACHINE="riscv64"),
    'got one for "xpu"': saying(AOTI_DEVICE_KEY="xpu"),
    "metadata": ("metadata.json", lambda data: data[:9]),
}


@pytest.mark.skipif(IS_MACOS, reason="the changes are to ELF files")
@pytest.mark.parametrize("reason", REFUSALS)
def test_a_package_that_cannot_run_is_refused_at_load(reason, tmp_path):
    (tmp_path / "unpacked").mkdir()
    settings = dict(program=SANITIZED / "wick", TMPDIR=str(tmp_path / "unpacked"))
    package = changed(tmp_path, *REFUSALS[reason])
    assert_fails(packages.attempt(package, [IMAGES], tmp_path, **settings), reason)
    assert not any((tmp_path / "unpacked").iterdir())


@pytest.mark.parametrize(
    ("inputs", "reason"),
    [
        ([], "takes 1 input, got 0"),
        ([IMAGES.double()], "unmatched dtype"),
        ([IMAGES[:, :, :5]], "expected: 6, but got: 5"),
        ([IMAGES.repeat(5, 1, 1, 1)], "too large"),
    ],
)
def test_a_wrong_input_is_an_error_and_leaks_nothing(inputs, reason, tmp_path):
    result = packages.attempt(packages.mixed(), inputs, tmp_path, program=SANITIZED / "wick")
    assert result.returncode == 1 and reason in result.stderr and "Sanitizer" not in result.stderr


def test_a_run_is_clean_under_the_sanitizers(tmp_path):
    found = packages.run(packages.mixed(), [IMAGES], tmp_path, program=SANITIZED / "wick")
    assert_close(found, list(packages.Mixed()(IMAGES)), rtol=1e-4, atol=1e-4)


@pytest.mark.skipif(IS_MACOS, reason="the set-up installs PoCL only on Linux")
def test_the_package_decides_the_driver(tmp_path):
    assert_succeeds(packages.attempt(packages.mixed(), [IMAGES], tmp_path, WICK_DEVICE="metal"))
    result = packages.attempt(packages.mixed(), [IMAGES], tmp_path, "--device", "opencl")
    assert_fails(result, "needs the cpu driver, not opencl")


@pytest.mark.skipif(IS_MACOS, reason="it reads /proc, and needs GCC's OpenMP")
def test_the_c_api():
    assert_passes(run([SANITIZED / "tests/c/test_aoti", packages.llama()], OMP_NUM_THREADS="3"))


def test_inspect_never_loads_a_package():
    result = assert_succeeds(wick("inspect", packages.mixed(), LD_DEBUG="files", TMPDIR="/absent"))
    assert "native code" in result.stdout and "model.so" not in result.stderr
    assert IS_MACOS or "aoti_torch_cpu_convolution" in result.stdout


def test_it_refuses_to_load_beside_libtorch():
    pointer, text = ctypes.c_void_p, ctypes.c_char_p
    scope = c_function("wk_scope_open", pointer)()
    load = ctypes.CFUNCTYPE(pointer, pointer, pointer, text, text)(("wk_aoti_load", shim.library))
    assert not load(scope, None, bytes(packages.mixed()), None)
    assert b"a process that has libtorch" in c_function("wk_scope_message", text, pointer)(scope)
    c_function("wk_scope_close", None, pointer)(scope)


@pytest.mark.sweep
@pytest.mark.parametrize(
    "setting",
    [("package_constants_on_disk_format", "binary_blob"), ("force_mmap_weights", True)],
    ids=str,
)
def test_weights_may_lie_outside_the_code(setting, tmp_path):
    settings = {f"aot_inductor.{setting[0]}": setting[1]}
    if "blob" in str(setting):
        settings["aot_inductor.package_constants_in_so"] = False
    model = packages.Mixed()
    package = packages.compiled(
        setting[0], lambda: torch.export.export(model, (IMAGES,)), **settings
    )
    assert_close(
        packages.run(package, [IMAGES], tmp_path), list(model(IMAGES)), rtol=1e-4, atol=1e-4
    )


@pytest.mark.sweep
@pytest.mark.parametrize("name", ["gpt2", "bert", "whisper", "resnet"])
def test_other_models_match(name, tmp_path):
    model, inputs = models.example(name)
    package = packages.compiled(name, lambda: torch.export.export(model, inputs))
    assert_close(
        packages.run(package, inputs, tmp_path), list(model(*inputs)), rtol=1e-4, atol=1e-4
    )


@pytest.mark.sweep
def test_a_model_that_needs_libtorchs_ops_is_told_so(tmp_path):
    x = torch.eye(3)
    package = packages.compiled(
        "proxy", lambda: torch.export.export(Function(torch.linalg.eigvalsh), (x,))
    )
    assert_fails(packages.attempt(package, [x], tmp_path), "proxy executor runs ops in libtorch")


def test_the_manual_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(*manual.examples("aotinductor.md", "python"), names)
    expected = names["model"](torch.arange(1.0, 7).view(2, 3)).detach()
    printed = manual.run_shell("".join(manual.examples("aotinductor.md", "sh")))
    assert_close(load_file("y.safetensors")["output0"], expected)
    numbers = torch.tensor(list(map(float, printed.split()[-4:])))
    assert_close(numbers, expected.flatten(), rtol=1e-4, atol=1e-5)

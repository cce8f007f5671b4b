"""Runs clang-tidy on every file that build/c compiles, the stand-in, the fuzzers and all C++."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build/c"
INCLUDES = [
    f"-I{folder}"
    for folder in (
        ROOT / "include",
        ROOT / "src",
        ROOT / "cli",
        *ROOT.glob("cli/*/"),
        ROOT / "bindings/aoti",
        BUILD / "generated",
    )
]


def c_jobs() -> list[list[str]]:
    """Only GCC has glibc's vector math, so the flags are given here and not read from the build."""
    compiled = {
        entry["file"] for entry in json.loads((BUILD / "compile_commands.json").read_text())
    }
    compiled |= set(map(str, [*ROOT.glob("tests/metal/*.c"), *ROOT.glob("tests/fuzz/**/*.c")]))
    flags = [
        "-std=c11",
        "-fopenmp-simd",
        "-D_GNU_SOURCE",
        '-DWK_VERSION=""',
        "-DWK_ISA=baseline",
        "-DWK_HAS_SHIM",
    ]
    files = [file for file in sorted(compiled) if file.endswith(".c") and str(BUILD) not in file]
    return [[file, "--", *flags, *INCLUDES] for file in files]


def cpp_flags(package: str) -> list[str]:
    headers = Path(next(iter(find_spec(package).submodule_search_locations)), "include")
    flags = ["-std=c++20", "-isystem", str(headers), *INCLUDES]
    if package == "executorch":
        flags += ["-isystem", str(headers / "executorch/runtime/core/portable_type/c10")]
        flags += ["-DC10_USING_CUSTOM_GENERATED_MACROS"]
    return flags


def cpp_jobs() -> list[list[str]]:
    hosts = {
        "torch": ["bindings/aoti", "tests/metal"],
        "executorch": ["bindings/executorch", "examples/executorch", "tests/fuzz"],
    }
    return [
        [str(file), "--", *cpp_flags(host)]
        for host, folders in hosts.items()
        for folder in folders
        for file in (ROOT / folder).glob("*.cpp")
    ]


def glue_job() -> list[str]:
    """As one unit, the way that it is compiled."""
    unit = BUILD / "glue.cpp"
    unit.write_text(
        "".join(f'#include "{path}"\n' for path in sorted(ROOT.glob("bindings/torch/*.cpp")))
    )
    return [str(unit), "--", "-DWICK_HAS_DISTRIBUTED", *cpp_flags("torch")]


def tidy(job: list[str]) -> bool:
    result = subprocess.run(["clang-tidy", "--quiet", *job], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


with ThreadPoolExecutor(os.cpu_count()) as pool:
    sys.exit(0 if all(list(pool.map(tidy, [glue_job(), *cpp_jobs(), *c_jobs()]))) else 1)

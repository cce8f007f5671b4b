"""Fuzzes wick's readers of files with libFuzzer, under ASan and UBSan. It needs clang.

A target is tests/fuzz/NAME.c or NAME.cpp. Beside it, NAME_seeds.py has seeds(), which yields valid
files as bytes, and may have WORDS of the format and OPTIONS for libFuzzer. The corpus grows in
build/fuzz/corpus/NAME. A finding is saved in build/fuzz/findings, and
`build/fuzz/fuzz_NAME FINDING` repeats it.
"""

import argparse
import hashlib
import os
import runpy
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ROOT / "tests/fuzz"
BUILD = ROOT / "build/fuzz"
NAMES = sorted(path.stem for path in SOURCES.iterdir() if path.suffix in (".c", ".cpp"))
OPTIONS = ["-timeout=10", "-print_final_stats=1"]


def build(name: str) -> Path:
    settings = ["-DCMAKE_C_COMPILER=clang", "-DCMAKE_CXX_COMPILER=clang++", "--log-level=WARNING"]
    settings += ["-DCMAKE_BUILD_TYPE=Fuzz"]  # which has no flags of its own
    subprocess.run(["cmake", "-S", SOURCES, "-B", BUILD, "-G", "Ninja", *settings], check=True)
    subprocess.run(["cmake", "--build", BUILD, "--target", f"fuzz_{name}"], check=True)
    return BUILD / f"fuzz_{name}"


def folder(name: str) -> Path:
    (BUILD / name).mkdir(parents=True, exist_ok=True)
    return BUILD / name


def write_dictionary(path: Path, words: list[str | bytes]) -> None:
    encoded = [word.encode() if isinstance(word, str) else word for word in words]
    spelled = ["".join(f"\\x{byte:02x}" for byte in word) for word in encoded]
    path.write_text("".join(f'"{word}"\n' for word in spelled))


def fuzz(name: str, seconds: int) -> bool:
    program = build(name)
    recipe = runpy.run_path(str(SOURCES / f"{name}_seeds.py"))
    corpus = folder(f"corpus/{name}")
    for seed in recipe["seeds"]():
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    options = [*OPTIONS, *recipe.get("OPTIONS", []), f"-max_total_time={seconds}"]
    options += [f"-artifact_prefix={folder('findings')}/{name}-"]
    if "WORDS" in recipe:
        write_dictionary(BUILD / f"{name}.dict", recipe["WORDS"])
        options += [f"-dict={BUILD}/{name}.dict"]
    return subprocess.run([program, *options, corpus]).returncode == 0


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("name", nargs="?", choices=NAMES, help="without it, each in turn")
parser.add_argument("seconds", nargs="?", type=int, default=600, help="for each; 600 by default")
given = parser.parse_args()
sys.path.insert(0, str(ROOT / "tests"))  # so that seeds can use the tests' support
os.environ["WICK_DEVICE"] = "cpu"  # which that asks for
failed = [name for name in ([given.name] if given.name else NAMES) if not fuzz(name, given.seconds)]
sys.exit(f"findings in {', '.join(failed)}: see {BUILD / 'findings'}" if failed else 0)

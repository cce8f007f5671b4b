"""Prints docs/coverage.md, from the op table and from a folder of DRIVER.xml reports of
tests/device/test_opinfo.py."""

import collections
import contextlib
import os
import sys
import warnings
from pathlib import Path
from xml.etree import ElementTree

os.environ.update(WICK_DEVICE="cpu", WICK_LAPACK="none", WICK_FALLBACK="error")
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import torch
import torch_wick  # noqa: F401
from support.opinfo import ENTRIES
from support.opinfo.calls import call
from support.opinfo.failures import FAILURES
from support.table import OVERLOADS, ROWS

Results = dict[str, dict[str, bool]]  # entry, check, and whether it passed

DRIVERS = ["cpu", "cuda", "opencl", "metal", "stand-in"]
DTYPES = dict(
    bool="b",
    uint8="u8",
    int8="i8",
    int16="i16",
    int32="i32",
    int64="i64",
    float16="f16",
    bfloat16="bf16",
    float32="f32",
    float64="f64",
    complex64="c64",
    complex128="c128",
)
CHECKS = dict(
    float32="values in float32",
    backward="gradients in float32",
    out="`out=` forms",
    strided="other strides",
    errors="error cases",
)
INTRODUCTION = """\
# Coverage

`make coverage` generates this page. The op table has {rows} rows, which serve {overloads:,} ATen
overloads; `wick ops` lists them. Below is each entry of OpInfo, PyTorch's own list of operators and
samples, as it fares against PyTorch's CPU with `WICK_FALLBACK=error`.

The cpu and cuda drivers run every sample. The others run up to three of each entry, in float32, on
PoCL and on the [stand-in for Metal](../tests/metal/README.md). **Metal has not run on Apple
hardware.** [judge.py](../tests/support/opinfo/judge.py) says what counts as a match. Of a random
result only the sizes and the dtype are compared here, and other tests hold the distributions.
"""


def read(report: Path) -> tuple[str, Results]:
    tree = ElementTree.parse(report)
    results: Results = collections.defaultdict(dict)
    for case in tree.iter("testcase"):
        is_skipped = any(child.get("type") == "pytest.skip" for child in case)
        if "[" in case.get("name", "") and not is_skipped:
            name, _, check = case.get("name", "").partition("[")[2][:-1].rpartition("-")
            results[name][check] = all(child.tag == "properties" for child in case)
    return next(tree.iter("property")).get("value", "").partition("+")[0], results


def uses_lapack(name: str) -> bool:
    """This process has none, so the error tells."""
    entry = ENTRIES.get(name)
    with contextlib.suppress(AssertionError, TypeError, ValueError, IndexError):
        for sample in list(entry.sample_inputs("cpu", torch.float32))[::-1][:12] if entry else ():
            try:
                call(entry, sample, "wick")
            except RuntimeError as error:
                return "LAPACK" in str(error)
    return False


def tally(results: Results, checks: list[str]) -> str:
    found = [each[check] for each in results.values() for check in checks if check in each]
    return f"{sum(found):,} of {len(found):,}" if found else "not run"


def cell(checks: dict[str, bool]) -> str:
    passed = [short for dtype, short in DTYPES.items() if checks.get(dtype)]
    words = ["all"] if len(passed) == len(DTYPES) else passed
    words += ["grad"] if checks.get("backward") else []
    failed = [DTYPES.get(check, check) for check, passes in checks.items() if not passes]
    if failed and not words:
        return "**no**"
    return " ".join(words + ([f"**not {' '.join(failed)}**"] if failed else []))


def print_table(heading: list[str], rows: list[list[str]]) -> None:
    for row in (heading, ["---"] * len(heading), *rows):
        print(f"| {' | '.join(row)} |")


def main(folder: Path) -> None:
    warnings.simplefilter("ignore")
    reports = {driver: folder / f"{driver}.xml" for driver in DRIVERS}
    runs = {driver: read(path) for driver, path in reports.items() if path.exists()}
    results = [each for _, each in runs.values()]
    print(INTRODUCTION.format(rows=len(ROWS), overloads=len(OVERLOADS)))

    groups = {title: [check] for check, title in CHECKS.items()}
    groups["values in other dtypes"] = [dtype for dtype in DTYPES if dtype != "float32"]
    print_table(
        ["Entries that pass", *(f"{driver}, torch {run[0]}" for driver, run in runs.items())],
        [[title, *(tally(each, checks) for each in results)] for title, checks in groups.items()],
    )

    print("\n## What fails\n")
    print_table(
        ["Entries", "Checks", "Where", "Cause"],
        [
            [", ".join(f"`{name}`" for name in f.entries.split()), f.checks, f.where, f.cause]
            for f in FAILURES
        ],
    )

    print("\n## Each entry\n")
    print(
        "A cell has the dtypes that pass, of those that PyTorch's CPU has for the op, and `grad` if"
    )
    print("its gradients do. An entry marked (host) goes through LAPACK on the host.\n")
    names = sorted({name for each in results for name in each}, key=str.lower)
    print_table(
        ["Entry", *runs],
        [
            [f"`{name}`{' (host)' * uses_lapack(name)}", *(cell(each[name]) for each in results)]
            for name in names
        ],
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))

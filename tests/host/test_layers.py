"""Calls go only downward: in what each file includes, and in what its object links to."""

import re
from pathlib import PurePosixPath

from support import ROOT, run
from support.programs import PLAIN

REGISTRY = "drivers"  # the files directly in that folder, which open a device by its name
DRIVERS = ["drivers/cuda", "drivers/metal", "drivers/opencl"]
PROGRAM = ["program", "program/model", "program/passes"]

# What each part may use, besides itself and core. A file is in the innermost that holds it.
USES = {
    "core": [],
    **{driver: ["gpu", REGISTRY] for driver in DRIVERS},
    "cpu": ["prim"],
    "gpu": ["prim"],
    REGISTRY: ["cpu", "gpu", *DRIVERS],
    "prim": [REGISTRY],
    "user": ["prim", "gpu"],
    "ops": ["prim", REGISTRY],
    "program/passes": ["program", "prim"],
    "program/model": ["program", "ops", "prim"],
    "program": [*PROGRAM, "prim", REGISTRY],
}

# To these, commands are only data. They run them, and submit none.
BACKENDS = {"cpu", "gpu", *DRIVERS}
SUBMITS = re.compile(r"wk_(prim_\w+|submit\w*|batch_run|convoy_(open|close|send|admit))")

FILES = [path.relative_to(ROOT / "src") for path in (ROOT / "src").rglob("*") if path.is_file()]


def part_of(path):
    return next(str(folder) for folder in PurePosixPath(path).parents if str(folder) in USES)


def may_use(part, other):
    return other in (part, "core", *USES[part])


def includes(path):
    return re.findall(r'^#include "(\w+/[^"]+)"', path.read_text(), re.MULTILINE)


def links():
    """Each use of a symbol that one of the library's files defines: user, symbol, definer."""
    sources = {
        str(found): path
        for path in FILES
        for found in PLAIN.glob(f"CMakeFiles/*/src/{path}.o")
        if path.suffix == ".c"
    }
    assert set(sources.values()) == {path for path in FILES if path.suffix == ".c"}
    listed = run(["nm", "-gAP", *sources]).stdout
    symbols = re.findall(r"^(.+\.o): _?(wk_\w+) (\w)", listed, re.MULTILINE)
    homes = {name: sources[file] for file, name, kind in symbols if kind != "U"}
    return [
        (sources[file], name, homes[name])
        for file, name, kind in symbols
        if kind == "U" and name in homes
    ]


def test_includes_go_downward():
    edges = [(path, header) for path in FILES for header in includes(ROOT / "src" / path)]
    assert edges
    assert [edge for edge in edges if not may_use(*map(part_of, edge))] == []


def test_calls_go_downward():
    def is_downward(user, symbol, home):
        part, other = part_of(user), part_of(home)
        if part in DRIVERS:  # they fill in the tables that those declare, and call nothing there
            return other in (part, "core")
        return may_use(part, other) and not (part in BACKENDS and SUBMITS.fullmatch(symbol))

    edges = links()
    assert {part_of(user) for user, _, _ in edges} == set(USES)
    assert [edge for edge in edges if not is_downward(*edge)] == []


def test_an_op_knows_no_device():
    ops = [path for path in FILES if part_of(path) == "ops"]
    assert ops
    kinds = re.compile(r'\bis_host\b|"(cuda|metal|opencl)"')
    assert [path for path in ops if kinds.search((ROOT / "src" / path).read_text())] == []


def test_front_doors_that_users_compile_know_only_the_public_headers():
    files = [*ROOT.glob("bindings/torch/*"), *ROOT.glob("bindings/executorch/*")]
    assert files
    assert [(path.name, includes(path)) for path in files if includes(path)] == []

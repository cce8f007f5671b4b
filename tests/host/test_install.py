"""What `cmake --install` gives, after it was moved to another folder."""

import re
import shlex
import shutil

import pytest
import torch_wick
from support import IS_MACOS, ROOT, run
from support.environments import output_of
from support.programs import PLAIN

EXAMPLE = ROOT / "examples/attention.c"
VERSION = torch_wick.__version__
SERIES = VERSION.rpartition(".")[0]
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(user LANGUAGES C)
find_package(wick {version} REQUIRED)
add_executable(shared "{source}")
target_link_libraries(shared PRIVATE wick::wick)
add_executable(static "{source}")
target_link_libraries(static PRIVATE wick::static)
"""
reads_elf = pytest.mark.skipif(IS_MACOS, reason="reads an ELF file")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    output_of(["cmake", "--install", PLAIN, "--prefix", folder / "first"])
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libraries(prefix):
    (archive,) = prefix.rglob("libwick.a")
    return archive.parent


def assert_runs_the_example(program, is_shared):
    assert output_of([program]) == output_of([PLAIN / "example_attention"])
    needs = output_of(["otool", "-L", program] if IS_MACOS else ["readelf", "--dynamic", program])
    assert ("libwick." in needs) == is_shared


def configure(folder, prefix, version):
    (folder / "CMakeLists.txt").write_text(PROJECT.format(version=version, source=EXAMPLE))
    return run(
        ["cmake", "-S", folder, "-B", folder, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"]
    )


def test_find_package_gives_both_libraries(prefix, tmp_path):
    result = configure(tmp_path, prefix, SERIES)
    assert result.returncode == 0, result.stderr
    output_of(["cmake", "--build", tmp_path])
    for name in ("shared", "static"):
        assert_runs_the_example(tmp_path / name, is_shared=name == "shared")


def test_find_package_refuses_another_series(prefix, tmp_path):
    result = configure(tmp_path, prefix, "0.0")
    assert result.returncode != 0 and f"version: {VERSION}" in result.stderr


@pytest.mark.parametrize("is_shared", [True, False], ids=["shared", "static"])
def test_pkg_config_gives_both_libraries(libraries, tmp_path, is_shared):
    def ask(*options):
        command = ["pkg-config", *options, "wick"]
        return shlex.split(output_of(command, PKG_CONFIG_PATH=str(libraries / "pkgconfig")))

    assert ask("--modversion") == [VERSION]
    if is_shared:
        flags = [*ask("--libs"), f"-Wl,-rpath,{libraries}"]
    else:
        flags = [libraries / "libwick.a" if f == "-lwick" else f for f in ask("--static", "--libs")]
    output_of(["cc", "-std=c11", *STRICT, *ask("--cflags"), EXAMPLE, *flags, "-o", tmp_path / "a"])
    assert_runs_the_example(tmp_path / "a", is_shared)


@pytest.mark.parametrize("compiler", ["cc", "clang"])
@pytest.mark.parametrize("language", ["-xc -std=c11", "-xc++ -std=c++11", "-xc++ -std=c++20"])
def test_each_header_is_clean_by_itself(prefix, tmp_path, compiler, language):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    names = {path.name for path in ROOT.glob("include/wick/*.h")} | {"ops.h"}
    for name in names:
        (tmp_path / f"{name}.c").write_text(f"#include <wick/{name}>\n" * 2)
    options = [*language.split(), *STRICT, "-fsyntax-only", f"-I{prefix}/include"]
    output_of([compiler, *options, *tmp_path.glob("*.c")])


def test_nothing_names_the_checkout_or_the_first_prefix(prefix):
    texts = [path.read_text() for path in [*prefix.rglob("*.cmake"), *prefix.rglob("*.pc")]]
    assert len(texts) >= 3
    assert not any(str(ROOT) in text or str(prefix.parent) in text for text in texts)


@reads_elf
@pytest.mark.parametrize("name", ["libwick.so", "libwick_aoti.so"])
def test_a_shared_library_is_versioned_and_finds_what_it_needs(libraries, name):
    assert (libraries / name).resolve().name == f"{name}.{VERSION}"
    assert f"soname: [{name}.{SERIES}]" in output_of(["readelf", "--dynamic", libraries / name])
    found = re.findall(r"libwick\S* => (\S+)", output_of(["ldd", libraries / name]))
    assert found == ([] if name == "libwick.so" else [f"{libraries}/libwick.so.{SERIES}"])


@reads_elf
@pytest.mark.parametrize(("name", "kind"), [("libwick.so", "--dynamic"), ("libwick.a", "-g")])
def test_every_symbol_has_the_prefix(libraries, name, kind):
    listing = output_of(["nm", kind, "--defined-only", libraries / name])
    symbols = re.findall(r"^[0-9a-f]+ \w (.*)", listing, re.MULTILINE)
    assert "wk_add" in symbols
    assert [symbol for symbol in symbols if not symbol.startswith("wk_")] == []

"""Every row and a few programs, under planted faults and from many threads.

"shadow" is the gpu backend with no compiler behind it (tests/c/shadow.h).
"""

import pytest
from support import IS_MACOS, ROOT, needs_opencl, run
from support.calls import write_calls
from support.programs import SANITIZED, assert_passes

needs_wrapping = pytest.mark.skipif(IS_MACOS, reason="Apple's linker cannot wrap malloc")
DRIVERS = ["cpu", "shadow"]


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    return write_calls(tmp_path_factory.mktemp("calls") / "quick")


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WICK_CACHE_DIR", str(tmp_path))


def fail_in_turn(*arguments, **settings):
    assert_passes(run([SANITIZED / "tests/c/test_faults", *arguments], timeout=3600, **settings))


@needs_wrapping
@pytest.mark.parametrize("driver", DRIVERS)
def test_a_fault_gives_an_error_and_leaks_nothing(calls, driver, pytestconfig):
    fail_in_turn(driver, calls, *([] if pytestconfig.getoption("--all") else [100]))


@needs_wrapping
@pytest.mark.sweep
@pytest.mark.parametrize("driver", DRIVERS)
def test_faults_with_every_sample(tmp_path, driver):
    fail_in_turn(driver, write_calls(tmp_path / "all", is_thorough=True), 300)


@needs_opencl
@pytest.mark.sweep
def test_faults_on_opencl(calls):
    """PoCL's compiler leaks."""
    fail_in_turn("opencl", calls, 30, ASAN_OPTIONS="detect_leaks=0:malloc_context_size=0")


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("build", ["sanitized", pytest.param("threaded", marks=pytest.mark.sweep)])
def test_threads_get_what_one_alone_gets(calls, driver, build):
    assert_passes(run([ROOT / "build" / build / "tests/c/test_threads", driver, calls]))

# Run scripts/setup once. After that, `make demo` and `make test` rebuild what they need.
PYTHON ?= .venv/bin/python
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

SOURCES := $(shell find CMakeLists.txt pyproject.toml cmake include src cli bindings python -type f -not -name '*.pyc')
C_FILES := $(shell find include src cli bindings examples tests -name '*.[ch]' -o -name '*.cpp' -o -name metal_stdlib)
# As in PyTorch, a float beyond an integer dtype's range converts to whatever the processor gives.
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize=float-cast-overflow \
  -fno-sanitize-recover=all
CONFIGURE := cmake -S . -G Ninja -DWICK_DEVELOP=ON --log-level=WARNING
PYTEST := $(PYTHON) -m pytest -n $(JOBS) --dist worksteal $(TEST_OPTIONS)

# The drivers under test: cpu, opencl on Linux, where it must be there, and any GPU's.
DRIVERS = cpu $(if $(filter Linux,$(shell uname)),opencl) \
  $(shell build/c/wick devices | sed -nE 's/^. (metal|cuda) +0 .*/\1/p')

.PHONY: all c sanitized threaded demo test test-all fuzz coverage lint format clean

all: build/installed

# The Python package, installed into the environment, with its glue compiled.
build/installed: $(SOURCES)
	$(PYTHON) -m pip install --quiet --no-build-isolation --no-deps -C build-dir=build/wheel .
	$(PYTHON) -m torch_wick build > $@.new && mv $@.new $@

# The C library, the wick command, the examples and the C tests, in build/c.
c:
	$(CONFIGURE) -B build/c
	cmake --build build/c

sanitized:
	$(CONFIGURE) -B build/sanitized -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS="$(SANITIZE)"
	cmake --build build/sanitized

threaded:
	$(CONFIGURE) -B build/threaded -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS="-O1 -g -fsanitize=thread"
	cmake --build build/threaded --target test_threads

demo: all
	@WICK_FALLBACK=error $(PYTHON) examples/generate.py

test: all c sanitized
	WICK_DEVICE=cpu $(PYTEST) tests/host tests/metal
	set -e; for driver in $(DRIVERS); do WICK_DEVICE=$$driver $(PYTEST) tests/device; done
ifeq ($(shell uname -sm),Linux x86_64)
	tests/metal/run $(PYTEST) tests/device
endif

# Also every dtype on every driver, more kinds of model, huge tensors, ThreadSanitizer, installs from a
# wheel and from git, and builds for Arm.
test-all: threaded
	$(MAKE) test TEST_OPTIONS=--all

# Each reader of untrusted files, under libFuzzer and ASan.
fuzz: all
	$(PYTHON) scripts/fuzz.py $(FUZZ_OPTIONS)

# docs/coverage.md, from OpInfo on each driver. Results from other machines may be put beside these.
SWEEP = $(PYTEST) --all tests/device/test_opinfo.py --junitxml
coverage: all c
	-for driver in $(DRIVERS); do WICK_DEVICE=$$driver $(SWEEP) build/coverage/$$driver.xml; done
ifeq ($(shell uname -sm),Linux x86_64)
	-tests/metal/run $(SWEEP) build/coverage/stand-in.xml
endif
	$(PYTHON) scripts/coverage_page.py build/coverage > docs/coverage.md

lint: all c
	clang-format --dry-run --Werror $(C_FILES)
	$(PYTHON) scripts/tidy.py
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m ruff check .
	$(PYTHON) -m mypy

format:
	clang-format -i $(C_FILES)
	$(PYTHON) -m ruff format .

clean:
	rm -rf build

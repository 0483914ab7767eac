# `make run ARGS="--events 1e9"` passes flags to the generator.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := -m pip install --quiet --disable-pip-version-check --no-compile --editable
# Hundreds of tests start a process, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

MACHINES := arm windows intel-opencl hosts slurm lowest

.PHONY: $(MACHINES) run test test-long fuzz fuzz-planted fuzz-arm races pulls kills growth limits lint docs bench opencl

run: .venv/installed
	$(BIN)/hetero threephoton $(ARGS)

test: lint opencl
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

test-long: opencl
	$(BIN)/pytest -n auto --dist worksteal --long $(ARGS)

fuzz: opencl
	$(BIN)/python -m tests.fuzz lanes opencl@10 --kernels 5000 $(ARGS)

fuzz-planted: opencl
	$(BIN)/python -m tests.fuzz.planted $(ARGS)

fuzz-arm: .venv/installed-dev
	tools/machines/arm.sh fuzz --kernels 500 $(ARGS)

pulls: .venv/installed-dev
	$(BIN)/python -m tests.physics.pulls $(ARGS)

kills: opencl
	unshare --mount --map-root-user $(BIN)/python -m benchmarks.kills $(ARGS)

growth: opencl
	$(BIN)/python benchmarks/growth.py $(ARGS)

limits: opencl
	$(BIN)/python benchmarks/limits.py $(ARGS)

races: opencl
	$(BIN)/python -m tests.races serial numba opencl:cpu:work_items=true@10 $(ARGS)

$(MACHINES): .venv/installed-dev
	tools/machines/$@.sh $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-docs
	$(BIN)/mkdocs build --strict
	@echo "To read and search it: $(BIN)/mkdocs serve"

bench: .venv/bench/installed
	@sh .ci/install-packages g++ libllvm15 || echo "Dr.Jit needs LLVM, and the yardsticks g++."
	.venv/bench/bin/python benchmarks/compare.py $(ARGS)
	$(if $(filter-out --gpu,$(ARGS)),,.venv/bench/bin/python benchmarks/everyday.py --rounds 5 --output docs/figures $(ARGS))

# A runtime can list a device and yet fail every build, so the probe compiles a kernel.
OPENCL_WORKS := $(BIN)/hetero threephoton --events 1 --device opencl >/dev/null 2>&1

opencl: .venv/installed-dev
	@$(OPENCL_WORKS) || sh .ci/install-packages pocl-opencl-icd \
		|| echo "Without an OpenCL runtime, its tests are skipped."

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("hetero needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv || { rm -f $@; exit 1; }

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python $(INSTALL) .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python $(INSTALL) '.[dev]'
	@touch $@ .venv/installed .venv/installed-docs

.venv/installed-docs: pyproject.toml | $(BIN)/python
	$(BIN)/python $(INSTALL) '.[docs]'
	@touch $@ .venv/installed

# The peers that the benchmarks race against are large, and get an environment of their own.
.venv/bench/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m venv .venv/bench
	.venv/bench/bin/python $(INSTALL) '.[bench,cuda]'
	@touch $@

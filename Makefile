PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST := $(VENV)-lowest
# Quick tests that between them use every dependency.
LOWEST_TESTS ?= tests/released tests/core tests/data tests/io \
	tests/cli/test_fit_and_predict.py \
	tests/learners/test_tree_agreement.py tests/persistence/test_values.py \
	tests/analysis/test_statistics.py tests/study/test_cluster.py::test_errors_and_warnings_come_home \
	tests/cli/test_run.py::test_without_a_file_the_study_on_wdbc_ends_in_a_table_and_figures

.PHONY: demo test test-slow test-bounds test-public test-lowest test-bench test-wheel lint peers
.PHONY: bench bench-growth bench-startup bench-check bench-quick bench-baseline bench-history

demo: $(VENV)/.runs
	$(BIN)/fastcs run --out runs/demo

test: $(VENV)/.develops
	$(BIN)/pytest -n auto --dist worksteal -m "not slow" --doctest-modules tests fastcs

# What must compile the kernels afresh, and is therefore too slow for `make test`.
test-slow: test-bounds test-public

test-public: $(VENV)/.develops
	$(BIN)/pytest -n auto -m slow tests

# Compiled code checks no index unless it is asked to. The files left out are not about indices.
test-bounds: $(VENV)/.develops
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest tests/kernels \
		$(patsubst %,--ignore tests/kernels/test_%.py,backends compiler interrupts warm_up)

test-lowest: $(LOWEST)/.tests
	$(LOWEST)/bin/pytest --quiet --disable-warnings $(LOWEST_TESTS)

# The tracked benchmarks run once, for their correctness. No timing fails this.
test-bench: $(VENV)/.develops
	$(BIN)/pytest bench --quiet --benchmark-disable -k "test_tracked or test_check"

# The wheel, with none of the extras, outside the checkout.
test-wheel: $(VENV)/.develops
	scratch="$$(mktemp -d)" && trap 'rm -rf "$$scratch"' EXIT && \
	$(BIN)/python -m build --wheel --outdir "$$scratch" . >/dev/null && \
	$(BIN)/python -m venv "$$scratch/venv" && cd "$$scratch" && \
	venv/bin/pip install --quiet ./*.whl && \
	env -u FASTCS_DATA venv/bin/fastcs run --out demo && test -s demo/summary.csv

lint: $(VENV)/.develops
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Optional: without them, the benchmarks skip those peers by name.
peers: $(VENV)/.develops
	$(BIN)/python -m pip install --quiet --editable '.[peers]'

bench: $(VENV)/.develops
	mkdir -p .benchmarks
	$(BIN)/pytest bench --quiet --benchmark-columns=min,median,rounds
	$(BIN)/python -m bench.speed.ratios --chart .benchmarks/speed.png

bench-growth: $(VENV)/.develops
	mkdir -p .benchmarks
	$(BIN)/python -m bench.speed.growth --plot .benchmarks/growth.png

bench-startup: $(VENV)/.develops
	$(BIN)/python -m bench.speed.startup $(BASE)

bench-check: $(VENV)/.develops
	$(BIN)/python -m bench.speed.check $(BASE)

bench-quick: $(VENV)/.develops
	$(BIN)/python -m bench.speed.check --quick

# Commit the file that this writes.
bench-baseline: $(VENV)/.develops
	mkdir -p .benchmarks
	$(BIN)/pytest bench --quiet -k test_tracked --benchmark-json .benchmarks/tracked.json
	$(BIN)/python -m bench.speed.history .benchmarks/tracked.json

bench-history: $(VENV)/.develops
	$(BIN)/python -m bench.speed.history

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.develops: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.runs

# The oldest releases have wheels for Python 3.11 and 3.12 only.
$(LOWEST)/.tests: pyproject.toml .ci/lowest.py
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python .ci/lowest.py >$(LOWEST)/pins.txt
	$(LOWEST)/bin/python -m pip install --quiet --requirement $(LOWEST)/pins.txt --editable '.[test]'
	touch $@

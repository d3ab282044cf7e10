PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-bounds lint peers bench bench-growth bench-startup bench-check bench-history

demo: $(VENV)/.runs
	$(BIN)/fastcs run --out runs/demo

test: $(VENV)/.develops
	$(BIN)/pytest -n auto

# Compiled code checks no index unless it is asked to.
test-bounds: $(VENV)/.develops
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest tests/kernels

lint: $(VENV)/.develops
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Optional: without them, the benchmarks skip those peers by name.
peers: $(VENV)/.develops
	$(BIN)/python -m pip install --quiet --editable '.[peers]'

bench: $(VENV)/.develops
	$(BIN)/pytest bench --quiet --benchmark-autosave --benchmark-columns=min,median,rounds
	$(BIN)/python -m bench.ratios --chart .benchmarks/speed.png

bench-growth: $(VENV)/.develops
	mkdir -p .benchmarks
	$(BIN)/python -m bench.growth --plot .benchmarks/growth.png

bench-startup: $(VENV)/.develops
	$(BIN)/python -m bench.startup

bench-check: $(VENV)/.develops
	$(BIN)/python -m bench.check $(BASE)

bench-history: $(VENV)/.develops
	$(BIN)/python -m bench.history

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.develops: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.runs

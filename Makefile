PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-bounds lint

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

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.develops: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.runs

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
PYTEST := $(BIN)/pytest --numprocesses 2

.PHONY: demo test test-slow test-trino lint

demo: $(VENV)/.installed
	@$(BIN)/observer demo

test: $(VENV)/.installed-dev
	$(PYTEST) --dist loadfile -m "not slow and not trino"

test-slow: $(VENV)/.installed-dev
	$(PYTEST) --dist worksteal -m "slow and not trino"

test-trino: $(VENV)/.installed-dev
	$(BIN)/pytest -m trino

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "observer needs Python 3.11 or later; try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	@$(BIN)/python -m compileall -q observer
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[dev]'
	@$(BIN)/python -m compileall -q observer
	@touch $@ $(VENV)/.installed

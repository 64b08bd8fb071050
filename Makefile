PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
EXTRAS := .venv/.extras

.PHONY: run test lint setup

run: $(READY)
	$(BIN)/snakemake --cores all

test: $(EXTRAS)
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("subvert needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

$(EXTRAS): $(READY)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[use,languagetool]'
	touch $@

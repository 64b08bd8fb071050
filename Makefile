PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
EXTRAS := .venv/.extras
PYTEST := $(BIN)/pytest --numprocesses 2 --dist worksteal --durations 15

# With it, each process could have to compile torch again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-all lint setup gpu cluster

run: $(READY)
	$(BIN)/snakemake --cores all
	@echo "The report of this small run: results/report.html"
	@echo "The published tables, from larger runs: results/published/report.html"

test: $(READY)
	$(PYTEST)

# Adds the slow tests, and those that need an extra or pdflatex.
test-all: $(EXTRAS)
	$(PYTEST) --exhaustive

# Needs no model hub. docs/cluster.md
gpu: $(READY)
	$(BIN)/python -c 'import sys, torch; torch.cuda.is_available() or sys.exit("There is no CUDA device.")'
	$(BIN)/pytest --exhaustive -m gpu tests/operations/test_devices.py
	$(BIN)/python benchmarks/gpu.py

# Needs root, and the servers that docs/cluster.md lists.
cluster: $(EXTRAS)
	SUBVERT_TEST_FRESH=1 tools/with_slurm.sh $(BIN)/pytest -m cluster tests/cluster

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
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[use,languagetool,slurm,kubernetes]' \
		onnxruntime onnxscript
	touch $@

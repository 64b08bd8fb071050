PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
EXTRAS := .venv/.extras
PYTEST := $(BIN)/pytest --numprocesses 2 --dist worksteal --durations 15

# `make gpu` builds no environment, since a GPU node often has torch and no network.
GPU_PYTHON := PYTHONPATH=src:.venv-wheels $(if $(wildcard $(READY)),$(BIN)/python,$(PYTHON))
# What an environment with torch and transformers usually lacks.
WHEELS := annotated-types confusable-homoglyphs defusedxml et-xmlfile fontpkg fontpkg-arimo \
	lemminflect nltk openpyxl platformdirs pydantic pydantic-core rapidfuzz symspellpy textblob \
	typing-extensions typing-inspection
NODE_PYTHON ?= 3.12
# Where the client of LanguageTool looks for it.
LTP_PATH ?= $(HOME)/.cache/language_tool_python

# With it, each process could have to compile torch again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-all bench bench-publish lint setup languagetool gpu wheels cluster

run: $(READY)
	$(BIN)/snakemake --cores all --quiet rules progress
	@echo "The report of this small run: results/report.html"
	@echo "The published tables, from larger runs: results/published/report.html"

test: $(READY)
	$(PYTEST)

# Adds the slow tests, and those that need an extra or pdflatex.
test-all: $(EXTRAS) languagetool
	$(PYTEST) --exhaustive

# DATA is a folder of data sets. ONLY names a group or a benchmark, and ARGS gives a benchmark options.
bench: $(READY)
	$(BIN)/python benchmarks/run.py $(ONLY) $(ARGS)

# Puts what `make bench` has measured in benchmarks/records, and in the tables of the docs.
bench-publish: $(READY)
	$(BIN)/python benchmarks/records.py

# Needs Java 17 and Maven.
languagetool: $(READY)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[languagetool]'
	mvn --batch-mode --quiet --file tools/languagetool/pom.xml -Ddownloads='$(abspath $(LTP_PATH))'

# Needs no network. docs/cluster.md
gpu: $(if $(wildcard wheels/*.whl),.venv-wheels)
	$(GPU_PYTHON) -c 'import sys, torch; torch.cuda.is_available() or sys.exit("There is no CUDA device.")'
	$(GPU_PYTHON) -m pytest --exhaustive -m gpu tests/operations/test_devices.py
	$(GPU_PYTHON) benchmarks/run.py gpu

# Run this where there is a network, and copy the folder to the node with the rest.
wheels:
	rm -rf wheels
	$(PYTHON) -m pip download --quiet --no-deps --only-binary :all: --python-version $(NODE_PYTHON) \
		--constraint constraints.txt --dest wheels $(WHEELS)

.venv-wheels: $(wildcard wheels/*.whl)
	rm -rf $@
	$(GPU_PYTHON) -m pip install --quiet --no-index --no-deps --target $@ $^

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

PYTHON ?= python3
CORES ?= $(shell getconf _NPROCESSORS_ONLN)
BIN := .venv/bin

.PHONY: demo test lint benchmark install schema

demo: install
	$(BIN)/snakemake --cores $(CORES) --configfile config/demo.yaml --config device=cpu
	@echo "Open $(CURDIR)/reports/demo/index.html"

test: install
	$(BIN)/pytest --numprocesses $(CORES) --maxprocesses 8 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakemake --lint

benchmark: install
	$(BIN)/python benchmarks/run.py $(CASES)

# Rewrites what is generated from the typed configs.
schema: install
	$(BIN)/python tests/generated_files.py

install: .venv/installed

.venv/installed: pyproject.toml requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements-dev.txt --editable .
	touch $@

PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH):$(CURDIR)/.venv/tools/bin

.PHONY: demo test bench

demo: .venv/train.installed
	$(BIN)/flumecast demo $(OPTIONS)

test: .venv/dev.installed
	sh tests/install-tools.sh .venv/tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

bench: .venv/dev.installed
	$(BIN)/python benchmarks/run_all.py $(OPTIONS)

.venv/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("flumecast needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

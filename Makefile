PYTHON ?= python$(shell cat .python-version)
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
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

bench: .venv/dev.installed
	$(BIN)/python benchmarks/run_all.py $(OPTIONS)

.venv/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

$(BIN)/python:
	@command -v $(PYTHON) >/dev/null || { echo "flumecast needs $(PYTHON). Install it, or give its path: make PYTHON=..."; exit 1; }
	$(PYTHON) -m venv .venv

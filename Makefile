PYTHON ?= python3
DATA ?= ../shared/data

BIN := .venv/bin
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# Or each process that a test starts would compile PyTorch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint benchmarks

demo: .venv/plain
	$(BIN)/overflight demo

# The workers share the cores, so their idle threads must not spin.
test: lint
	OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses auto --dist loadfile -ra --durations 10

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# TOPICS="speed accuracy" runs only those.
benchmarks: .venv/dev
	$(BIN)/python -m benchmarks --data $(DATA) $(TOPICS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/plain: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

# Most of PyTorch's files are never imported, so compiling them all would be time lost.
.venv/dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable ".[dev]"
	touch $@ .venv/plain

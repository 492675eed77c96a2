PYTHON ?= python3
BIN := .venv/bin

.PHONY: serve test lint reference benchmark validate

serve: .venv/app
	$(BIN)/admixlab serve

test: .venv/test
	$(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder

lint: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

reference: .venv/app
	$(BIN)/python docs/make_reference.py

benchmark: .venv/benchmark
	$(BIN)/python -m benchmarks $(ONLY)

validate: .venv/test
	$(BIN)/python -m validation $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/app: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/test .venv/benchmark: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --editable ".[$(@F)]"
	touch $@ .venv/app

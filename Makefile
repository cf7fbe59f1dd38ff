PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
NATIVE := $(shell find offload_nb -name '*.[ch]')

# Container images often set this, and then each process that a test starts compiles our source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: lab demo test lint docs env

lab: env
	$(BIN)/offload-nb lab notebooks

demo: env
	$(BIN)/offload-nb demo

test: env
	$(BIN)/offload-nb install-cpu --if-needed
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/pytest -n 2 -m "not slow" $(ARGS)

lint: env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: env
	$(BIN)/mkdocs build --strict

env: $(VENV)/installed

$(VENV)/installed: pyproject.toml setup.py $(NATIVE)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

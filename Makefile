PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo demo-llm test test-llm test-install test-export interop lint

demo: .venv/has-demo
	$(BIN)/radrelay demo

demo-llm: .venv/has-demo .venv/has-local-llm
	$(BIN)/python scripts/local_llm.py $(BIN)/radrelay demo

test: .venv/has-test
	$(BIN)/pytest

test-llm: .venv/has-test .venv/has-local-llm
	$(BIN)/python scripts/local_llm.py $(BIN)/pytest -m llm

test-install: .venv/has-test
	$(BIN)/pytest -m install

# In an environment of its own, so that .venv stays without torch.
test-export: .venv-export/ready
	.venv-export/bin/pytest -m export

.venv-export/ready: pyproject.toml
	$(PYTHON) -m venv .venv-export
	.venv-export/bin/python -m pip install --quiet --editable '.[test,export]'
	touch $@

# Needs Orthanc with its DICOMweb plugin, PostgreSQL's server programs, Node.js with npm, and Maven with a JDK (17 or later).
interop: .venv/has-test
	$(BIN)/pytest -m interop

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

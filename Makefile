PYTHON ?= python3
BIN := .venv/bin
CORE_TESTS := $(addprefix tests/,core reads effects history stores fleet workers testing federation integrations)

.PHONY: run test lint bench campaigns pins

run: .venv/.logs
	@$(BIN)/moot investigate $(if $(LOGS),"$(LOGS)",--example)

test: .venv/.all,dev
	$(BIN)/pytest -q -n auto --dist worksteal

lint: .venv/.all,dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.all,dev
	$(BIN)/python -m benchmarks

campaigns: .venv/.all,dev
	$(BIN)/pytest -q -n auto -m campaign
	$(BIN)/coverage run -m pytest -q $(CORE_TESTS)
	$(BIN)/coverage report
	MOOT_HISTORIES=100 MOOT_SEED=1 $(BIN)/python -m pytest -q --timeout=0 tests/reads/test_fresh_run.py
	$(BIN)/python -m tests.planted
	$(BIN)/python -m faults
	$(BIN)/python -m tests.floors

# Resolves the newest versions in a throwaway environment, and pins them.
pins:
	$(PYTHON) -m venv --clear .venv/pins
	.venv/pins/bin/python -m pip install --quiet ".[all,dev]"
	.venv/pins/bin/python -m pip list --format freeze --exclude moot --exclude pip \
		--exclude setuptools > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

# A stamp file for each set of extras that has been installed.
.venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Moot with $* into .venv" >&2
	@$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	@touch $@

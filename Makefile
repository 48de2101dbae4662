PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP ?= $(BIN)/pip

.PHONY: quickstart test lint

quickstart: $(VENV)/.has-package
	$(BIN)/robustcvx run configs/quickstart.toml --out results/quickstart

test: $(VENV)/.has-tools
	$(BIN)/pytest -q -n 2 --dist worksteal

lint: $(VENV)/.has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/.has-tools: EXTRAS = [test,lint]
$(VENV)/.has-package $(VENV)/.has-tools: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(PIP) install --quiet --editable ".$(EXTRAS)"
	touch $@

PYTHON ?= python3.15
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
# Training time of each of the two models of `make fisher`.
MINUTES ?= 10

.PHONY: install lint test demo fisher

install: $(INSTALLED)

$(INSTALLED): setup.cfg pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

demo: install
	$(BIN)/python -m evaluation.demo

fisher: install
	$(BIN)/python -m evaluation.fisher --minutes $(MINUTES) $(if $(CORPUS),--corpus "$(CORPUS)")

PYTHON ?= python3.15
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
CORPUS_OPTION := $(if $(CORPUS),--corpus "$(CORPUS)")

.PHONY: install lint test demo fisher benchmark

install: $(INSTALLED)

$(INSTALLED): setup.cfg pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[speech,dev]'
	-$(BIN)/python -W ignore -m compileall -qq -j 0 $(VENV)  # On all cores, unlike pip. Some library files do not compile.
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

demo: install
	$(BIN)/python -m evaluation.demo

fisher: install
	$(BIN)/python -m evaluation.fisher --minutes $(or $(MINUTES),10) $(CORPUS_OPTION)

benchmark: install
	$(BIN)/python -m evaluation.benchmark --minutes $(or $(MINUTES),20) $(CORPUS_OPTION) $(OPTIONS)

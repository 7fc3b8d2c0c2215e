PYTHON ?= python3
VENV ?= .venv
NEWEST := 3.14
BIN := $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check $(PINS) --editable
SLOW := install or browser or cluster
PYTEST = $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal $(if $(ONLY),-m "$(ONLY) and not ($(SLOW))")
export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: demo test test-newest test-lowest lab export outputs lint docs readme bench calibration

demo: $(VENV)/has-package  ## Diagnose real models, and save the figure and the report
	$(BIN)/rocshape demo

test: $(VENV)/has-dev  ## Run every notebook and the quick tests
	$(PYTEST)

# These two leave out the tests of the project's own files, which no version of a package can change.
test-newest: .venv-newest/has-dev  ## The same on the newest Python. nbdev-test runs the notebooks, sharing its processes
	PATH="$(abspath .venv-newest/bin):$$PATH" nbdev-test --n-workers 2
	$(MAKE) test VENV=.venv-newest ONLY="not (project or page or library)"

test-lowest: .venv-lowest/has-dev  ## The library, with each package at the lowest version that settings.ini allows
	$(MAKE) test VENV=.venv-lowest ONLY="not (project or page)"

lab: $(VENV)/has-dev $(VENV)/has-lab  ## Open the book in JupyterLab
	$(BIN)/jupyter lab --LabApp.app_settings_dir=scripts/lab --LabApp.default_url=/lab/tree/nbs/book/01_roc_curve.ipynb

export: $(VENV)/has-dev  ## Write rocshape/ from the notebooks
	$(BIN)/nbdev-export

outputs: export  ## Run notebooks and store their outputs: all, or NBS="nbs/book/01_roc_curve.ipynb"
	$(BIN)/python scripts/store_outputs.py $(NBS)

lint: $(VENV)/has-dev  ## Run ruff on all code, and mypy on the package
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/has-dev  ## Build the site in _docs/
	$(BIN)/python scripts/build_site.py

readme: $(VENV)/has-dev  ## Write README.md from nbs/index.ipynb
	$(BIN)/python scripts/build_site.py --readme

bench: $(VENV)/has-dev $(VENV)/has-bench  ## Time rocshape beside its peers
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/jobs.py

STUDIES := findings planted differences coverage readings crossings mean_areas real_models horizon
calibration: $(STUDIES:%=study-%)  ## Measure the error rates of findings, intervals and comparisons; -j runs several

study-%: $(VENV)/has-dev
	$(BIN)/python benchmarks/$*.py

ifeq ($(VENV),.venv)
# rattler's threads can abort an interpreter that shuts down straight after an install, so it exits at once.
.venv-newest/has-dev: settings.ini pyproject.toml | $(VENV)/has-dev
	$(BIN)/python -c "import os; from pathlib import Path; from scripts.website.tools import fetch; \
	  fetch('python=$(NEWEST)', Path('.tools').resolve(), dependencies=True); os._exit(0)"
	$(MAKE) $@ VENV=.venv-newest PYTHON=.tools/python-$(NEWEST)/bin/python

.venv-lowest/has-dev: settings.ini pyproject.toml  # It needs Python 3.11.
	mkdir -p .tools
	sed -n 's/^ *\([a-z0-9_-]*\)>=/\1==/p' settings.ini > .tools/lowest.txt
	$(MAKE) $@ VENV=.venv-lowest PINS="--constraint .tools/lowest.txt"
endif

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-package: settings.ini pyproject.toml | $(BIN)/python
	$(INSTALL) .
	touch $@

$(VENV)/has-%: settings.ini pyproject.toml | $(BIN)/python
	$(INSTALL) ".[$*]"
	touch $@

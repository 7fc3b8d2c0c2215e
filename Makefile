PYTHON ?= python3
VENV ?= .venv
NEWEST := 3.14
BIN := $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check $(PINS) --editable
PYTEST = $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal
# These tests check the project's own files, which no version of a package can change, or they need more than pip.
ONCE := project or install or browser or cluster or quarto
WITH_QUARTO = $(BIN)/python scripts/tools.py
export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: demo test test-newest test-lowest library-tests quick-tests
.PHONY: lab export clean-notebooks prepare outputs lint docs preview readme bench calibration

demo: $(VENV)/has-package  ## Diagnose real models, and save the figure and the report
	$(BIN)/rocshape demo

# The test workers already fill the cores.
test test-newest test-lowest prepare: export OMP_NUM_THREADS := 1
test test-newest test-lowest prepare: export OPENBLAS_NUM_THREADS := 1

test: $(VENV)/has-dev  ## Run every notebook and the quick tests
	$(BIN)/nbdev-test
	$(PYTEST)

test-newest: .venv-newest/has-dev  ## The same on the newest Python, where nbdev-prepare runs the notebooks
	$(MAKE) prepare VENV=.venv-newest
	$(MAKE) quick-tests VENV=.venv-newest

test-lowest: .venv-lowest/has-dev  ## The library, with each package at the lowest version that settings.ini allows
	$(MAKE) library-tests quick-tests VENV=.venv-lowest

library-tests:
	$(BIN)/nbdev-test nbs/lib

quick-tests:
	$(PYTEST) -m "not ($(ONCE))"

lab: $(VENV)/has-dev $(VENV)/has-lab  ## Open the book in JupyterLab
	$(BIN)/jupyter lab --LabApp.app_settings_dir=scripts/lab --LabApp.default_url=/lab/tree/nbs/book/01_roc_curve.ipynb

export: $(VENV)/has-dev  ## Write rocshape/ from the notebooks
	$(BIN)/nbdev-export

clean-notebooks: $(VENV)/has-dev  ## Strip run counts and other metadata from the notebooks
	$(BIN)/nbdev-clean

prepare: $(VENV)/has-dev  ## Before a commit: export, test, clean, and write the README if it is out of date
	$(WITH_QUARTO) nbdev-prepare

outputs: export  ## Run notebooks and store their outputs: all, or NBS="nbs/book/01_roc_curve.ipynb"
	$(BIN)/python scripts/store_outputs.py $(NBS)

lint: $(VENV)/has-dev  ## Run ruff on all code, and mypy on the package
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# nbdev reuses a processed page until its notebook changes, but the reference's pages also depend on the docstrings.
docs: $(VENV)/has-dev  ## Build the site in _docs/
	rm -rf _proc
	$(WITH_QUARTO) nbdev-docs

preview: $(VENV)/has-dev  ## Serve the site, and render a page again whenever its notebook is saved
	$(WITH_QUARTO) nbdev-preview

readme: $(VENV)/has-dev  ## Write README.md from nbs/index.ipynb
	rm -rf index_files
	$(WITH_QUARTO) nbdev-readme

bench: $(VENV)/has-dev $(VENV)/has-bench  ## Time rocshape beside its peers
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/jobs.py

STUDIES := findings planted pipelines differences coverage readings crossings mean_areas real_models horizon
calibration: $(STUDIES:%=study-%)  ## Measure the error rates of findings, intervals and comparisons; -j runs several

study-%: $(VENV)/has-dev
	$(BIN)/python benchmarks/$*.py

ifeq ($(VENV),.venv)
# rattler's threads can abort an interpreter that shuts down straight after an install, so it exits at once.
.venv-newest/has-dev: settings.ini pyproject.toml | $(VENV)/has-dev
	$(BIN)/python -c "import os; from scripts.tools import fetch; fetch('python=$(NEWEST)', dependencies=True); os._exit(0)"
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

# The stem names one extra of settings.ini, or several with commas between them.
$(VENV)/has-%: settings.ini pyproject.toml | $(BIN)/python
	$(INSTALL) ".[$*]"
	touch $@

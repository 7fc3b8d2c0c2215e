PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test lab export outputs lint docs readme bench calibration

demo: .venv/has-package  ## Diagnose real models, and save the figure and the report
	$(BIN)/rocshape demo

test: .venv/has-dev  ## Run every notebook and the quick tests
	$(BIN)/pytest -q -n auto --maxprocesses 4

lab: .venv/has-dev .venv/has-lab  ## Open the book in JupyterLab
	$(BIN)/jupyter lab nbs/book

export: .venv/has-dev  ## Write rocshape/ from the notebooks
	$(BIN)/nbdev-export

outputs: export  ## Run notebooks and store their outputs: all, or NBS="nbs/book/01_roc_curve.ipynb"
	$(BIN)/python scripts/store_outputs.py $(NBS)

lint: .venv/has-dev  ## Run ruff on all code, and mypy on the package
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/has-dev  ## Build the site in _docs/
	$(BIN)/python scripts/build_site.py

readme: .venv/has-dev  ## Write README.md from nbs/index.ipynb
	$(BIN)/python scripts/build_site.py --readme

bench: .venv/has-dev .venv/has-bench  ## Time rocshape beside its peers
	$(BIN)/python benchmarks/speed.py

calibration: .venv/has-dev  ## Measure the error rates of the findings, the intervals and the comparisons
	$(BIN)/python benchmarks/findings.py
	$(BIN)/python benchmarks/coverage.py
	$(BIN)/python benchmarks/crossings.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-package: settings.ini pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/has-%: settings.ini pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@

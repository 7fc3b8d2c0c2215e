"""Numerical work loads no plotting, data frame or database library."""

import subprocess
import sys

import pytest

HEAVY = {"matplotlib", "seaborn", "pandas", "ipywidgets", "duckdb", "pyarrow", "narwhals"}


@pytest.mark.parametrize(("function", "unwanted"), [("roc_auc", HEAVY | {"scipy"}), ("diagnose", HEAVY)])
def test_loads_only_what_it_needs(function, unwanted):
    code = f"import sys, rocshape; rocshape.{function}([0, 1] * 20, range(40)); print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert "numpy" in loaded
    assert not loaded & unwanted

"""Imports point down the layers, and numerical work loads no plotting, data frame or database library."""

import ast
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
HEAVY = {"matplotlib", "seaborn", "pandas", "ipywidgets", "duckdb", "pyarrow", "narwhals", "rich", "sklearn"}


@pytest.mark.parametrize(("function", "unwanted"), [("roc_auc", HEAVY | {"scipy"}), ("diagnose", HEAVY)])
def test_loads_only_what_it_needs(function, unwanted):
    code = f"import sys, rocshape; rocshape.{function}([0, 1] * 20, range(40)); print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert "numpy" in loaded
    assert not loaded & unwanted


@pytest.mark.project
def test_layers_hold():
    command = [shutil.which("lint-imports", path=sysconfig.get_path("scripts")), "--no-cache"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", errors="replace")
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.project
def test_only_doors_open_upwards():
    """The contract lets any module reach `plots` and `report`. Those below must do it inside a door."""
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    layers, doors = settings["tool"]["importlinter"]["contracts"][0]["layers"], []
    for path in ROOT.glob("rocshape/*/*.py"):
        above = set(layers[: layers.index(path.parent.name)])
        for parent in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            for node in ast.iter_child_nodes(parent):
                if isinstance(node, ast.ImportFrom) and (node.level == 2 or "rocshape." in str(node.module)):
                    package = node.module.removeprefix("rocshape.").partition(".")[0]
                    is_for_types = isinstance(parent, ast.If) and ast.unparse(parent.test) == "TYPE_CHECKING"
                    if package in above and not is_for_types:
                        doors.append(getattr(parent, "name", path.name))
    assert set(doors) <= {"plot", "plot_costs", "to_html"} and doors


@pytest.mark.project
def test_one_name_has_one_meaning():
    """No two modules offer the same name."""
    offered = Counter(
        name
        for path in ROOT.glob("rocshape/*/[!_]*.py")
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__"
        for name in ast.literal_eval(node.value)
    )
    assert offered["roc"] == 1
    assert [name for name, count in offered.items() if count > 1] == []


@pytest.mark.project
def test_no_cycle_inside_a_package():
    """Not even behind an import in a function, or one for types alone."""
    needs = {}
    for path in ROOT.glob("rocshape/*/[!_]*.py"):
        package, imported = path.parent.name, set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), f"rocshape.{package}")
                imported |= {module, *(f"{module}.{alias.name}" for alias in node.names)}
        needs[f"rocshape.{package}.{path.stem}"] = {
            name for name in imported if name.startswith(f"rocshape.{package}.")
        }
    assert any(needs.values())
    TopologicalSorter(needs).prepare()  # It raises an error that lists the cycle.

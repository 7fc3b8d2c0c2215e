"""The package is what the notebooks export, in cells that are short enough to read. `nbdev-test` runs the notebooks."""

import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
from fastcore.nbio import read_nb
from nbdev.doclinks import nbglob

pytestmark = pytest.mark.project

ROOT = Path(__file__).resolve().parents[1]
LONGEST_CELL = 120  # Lines. A longer cell holds more than one idea.


def modules(root):
    return {path.relative_to(root): path.read_text(encoding="utf-8") for path in (root / "rocshape").rglob("*.py")}


def test_package_is_in_step_with_the_notebooks(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    subprocess.run([shutil.which("nbdev-export", path=sysconfig.get_path("scripts"))], cwd=tmp_path, check=True)
    exported, committed = modules(tmp_path), modules(ROOT)
    stale = sorted(name for name in exported | committed if exported.get(name) != committed.get(name))
    assert not stale, f"{stale} in rocshape/ differ from the notebooks: run `make export`, and delete unused modules"


def test_no_exported_cell_is_too_long():
    lengths = {}
    for path in nbglob(ROOT / "nbs", as_path=True):
        for number, cell in enumerate(read_nb(path).cells):
            if cell.directives.keys() & {"export", "exports", "exporti"}:
                cell.remove_directives()
                lengths[f"{path.relative_to(ROOT)}, cell {number}"] = len(cell.source.splitlines())
    assert lengths
    assert not {place: lines for place, lines in lengths.items() if lines > LONGEST_CELL}, "Split these cells"

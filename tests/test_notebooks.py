"""Every notebook runs, and the package is what the notebooks export."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
NOTEBOOKS = sorted(path for path in ROOT.glob("nbs/**/*.ipynb") if ".ipynb_checkpoints" not in path.parts)


def nbdev(command, *arguments, cwd):
    # The test workers already fill the cores, so more threads only queue.
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    program = shutil.which(command, path=Path(sys.executable).parent)
    result = subprocess.run([program, *arguments], cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def modules(root):
    return {path.name: path.read_text(encoding="utf-8") for path in (root / "rocshape").glob("*.py")}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.relative_to(ROOT / "nbs").as_posix())
def test_notebook_runs(path):
    assert "Success" in nbdev("nbdev-test", path, cwd=ROOT)


def test_package_is_in_step_with_the_notebooks(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    nbdev("nbdev-export", cwd=tmp_path)
    exported, committed = modules(tmp_path), modules(ROOT)
    stale = sorted(name for name in exported | committed if exported.get(name) != committed.get(name))
    assert not stale, f"{stale} in rocshape/ differ from the notebooks: run `make export`, and delete unused modules"

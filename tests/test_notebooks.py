"""Every notebook runs, and the package is what the notebooks export."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
NOTEBOOKS = sorted(path for path in ROOT.glob("nbs/**/*.ipynb") if ".ipynb_checkpoints" not in path.parts)

# Most notebooks take less time than their imports, so each runs in a fresh fork of a process that has them loaded.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["nbdev.test", "scipy.stats", "pandas", "matplotlib.pyplot", "sklearn.metrics", "pytest"])
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # The test workers already fill the cores.


def run_notebook(path):
    """What `nbdev-test` does with one notebook, with anything that it prints."""
    from nbdev.test import test_nb

    sys.path.insert(0, str(ROOT))
    with redirect_stdout(StringIO()) as printed, redirect_stderr(printed):
        passed, _ = test_nb(path, skip_flags=["notest"])
    return passed, printed.getvalue()


def modules(root):
    return {path.name: path.read_text(encoding="utf-8") for path in (root / "rocshape").glob("*.py")}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.relative_to(ROOT / "nbs").as_posix())
def test_notebook_runs(path):
    with ProcessPoolExecutor(1, mp_context=FORKS) as fork:
        passed, printed = fork.submit(run_notebook, path).result()
    assert passed, printed


def test_package_is_in_step_with_the_notebooks(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    subprocess.run([Path(sys.executable).with_name("nbdev-export")], cwd=tmp_path, check=True)
    exported, committed = modules(tmp_path), modules(ROOT)
    stale = sorted(name for name in exported | committed if exported.get(name) != committed.get(name))
    assert not stale, f"{stale} in rocshape/ differ from the notebooks: run `make export`, and delete unused modules"

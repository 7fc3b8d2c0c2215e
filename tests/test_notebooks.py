"""Every notebook runs, and the package is what the notebooks export."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nbdev.test
import pytest

ROOT = Path(__file__).resolve().parents[1]
NOTEBOOKS = sorted(path for path in ROOT.glob("nbs/**/*.ipynb") if ".ipynb_checkpoints" not in path.parts)

# Most notebooks take less time than their imports, so each runs in a fresh fork of a process that has them loaded.
# Windows cannot fork, and starts each process afresh.
FORKS = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
multiprocessing.set_forkserver_preload(
    ["nbdev.test", "scipy.stats", "pandas", "matplotlib.pyplot", "sklearn.metrics", "pytest"]
)
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # The test workers already fill the cores.


def modules(root):
    return {path.relative_to(root): path.read_text(encoding="utf-8") for path in (root / "rocshape").rglob("*.py")}


def marked(path):
    name = path.relative_to(ROOT / "nbs").as_posix()
    return pytest.param(path, id=name, marks=pytest.mark.library if name.startswith("lib/") else pytest.mark.page)


@pytest.mark.parametrize("path", [marked(path) for path in NOTEBOOKS])
def test_notebook_runs(path):
    with ProcessPoolExecutor(1, mp_context=FORKS) as fork:
        passed, _ = fork.submit(nbdev.test.test_nb, path, basepath=ROOT).result()  # As `nbdev-test` runs it
    assert passed, "A cell failed: see the captured stderr"


@pytest.mark.project
def test_package_is_in_step_with_the_notebooks(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    subprocess.run([shutil.which("nbdev-export", path=sysconfig.get_path("scripts"))], cwd=tmp_path, check=True)
    exported, committed = modules(tmp_path), modules(ROOT)
    stale = sorted(name for name in exported | committed if exported.get(name) != committed.get(name))
    assert not stale, f"{stale} in rocshape/ differ from the notebooks: run `make export`, and delete unused modules"

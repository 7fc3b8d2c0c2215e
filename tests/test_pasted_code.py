"""A page's download has the code that the page shows. It runs outside the checkout, with only the `book` extra."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.website.downloads import for_download
from scripts.website.pages import can_download

pytestmark = pytest.mark.install
ROOT = Path(__file__).resolve().parents[1]
NBS = ROOT / "nbs"
NOTEBOOKS = sorted(path for path in NBS.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)
PAGES = [path for path in NOTEBOOKS if can_download(path.relative_to(NBS))]
OUTSIDE = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {"MPLBACKEND": "agg"}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """A fresh environment with the `book` extra."""
    home = tmp_path_factory.mktemp("reader")
    subprocess.run([sys.executable, "-m", "venv", home], check=True)
    subprocess.run([home / "bin" / "pip", "install", "--quiet", f"{ROOT}[book]"], env=OUTSIDE, check=True)
    return home / "bin"


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.relative_to(NBS).as_posix())
def test_visible_code_runs(programs, page, tmp_path):
    cells = [cell.source for cell in for_download(page).cells if cell.cell_type == "code"]
    (tmp_path / "pasted.py").write_text("\n\n".join(cells), encoding="utf-8")
    environment = OUTSIDE | {"PATH": f"{programs}{os.pathsep}{OUTSIDE['PATH']}"}
    run = subprocess.run(
        [programs / "python", "pasted.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr

"""What a page offers: links to the repository and to Colab where their addresses are known, and its notebook."""

import re
from pathlib import Path

import nbformat
import pytest

from scripts.website import downloads, pages
from scripts.website.cells import is_hidden

pytestmark = pytest.mark.project

NBS = Path(__file__).resolve().parents[1] / "nbs"
PAGES = [NBS / "index.ipynb", *sorted(NBS.glob("book/*.ipynb")), *sorted(NBS.glob("guides/*.ipynb"))]
FILE = "someone/roc-book/blob/trunk/nbs/guides/a.ipynb"
LINKS = {
    "": [],
    "https://git.example": [f"https://git.example/{FILE}", "https://git.example/someone/roc-book"],
    "https://github.com": [
        f"https://colab.research.google.com/github/{FILE}",
        f"https://github.com/{FILE}",
        "https://github.com/someone/roc-book",
    ],
}


@pytest.mark.parametrize("server", LINKS)
def test_links_follow_the_workflows_address(monkeypatch, server):
    for name, value in {"SERVER_URL": server, "REPOSITORY": "someone/roc-book", "REF_NAME": "trunk"}.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    links = re.findall('href="(.*?)"', pages.page_links(Path("guides/a.ipynb")))
    assert links == ["/notebooks/guides/a.ipynb", *LINKS[server]]


def pictures(cells):
    bundles = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    bundles += [attached for cell in cells for attached in cell.get("attachments", {}).values()]
    return sorted(bundle["image/png"] for bundle in bundles if "image/png" in bundle)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_a_download_keeps_its_figures_and_each_has_alt_text(page):
    cells, download = nbformat.read(page, as_version=4).cells, downloads.for_download(page)
    nbformat.validate(download)
    assert pictures(download.cells) == pictures(cells)
    assert not any(cell.cell_type == "code" and is_hidden(cell.source) for cell in download.cells)
    assert not [cell.source for cell in cells if pictures([cell]) and not downloads.alt_text(cell)]

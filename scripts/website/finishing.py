"""Quarto's post-render step: add the downloads, the widgets' states, KaTeX and a finer search index."""

import html
import json
import os
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from nbdev.config import get_config, nbpath2html
from nbdev.doclinks import nbglob

from scripts import tools

from . import downloads, explorers, pages

FORMULA = re.compile(r"\\\[.*?\\\]|\\\((.*?)\\\)", re.DOTALL)
SUBSECTION = re.compile(r'<section id="([^"]+)" class="level3[^>]*>\s*<h3[^>]*>(.*?)</h3>')


def without_tex(text: str) -> str:
    """Replace each formula that needs TeX with an ellipsis, because a search result is shown as plain text."""
    return FORMULA.sub(lambda tex: tex[1] if tex[1] and not re.search(r"[\\{]", tex[1]) else "…", text)


def split(entry: dict[str, str], site: Path) -> Iterator[dict[str, str]]:
    """Split Quarto's search entry for a section into one entry for each of its subsections."""
    page = entry["href"].partition("#")[0]
    headings = SUBSECTION.findall((site / page).read_text(encoding="utf-8"))
    anchors = {html.unescape(re.sub("<.*?>", "", heading)): anchor for anchor, heading in headings}
    part = entry | {"text": ""}
    for line in without_tex(entry["text"]).splitlines(keepends=True):
        if anchor := anchors.pop(line.strip(), None):
            yield part
            part = entry | {
                "objectID": f"{page}#{anchor}",
                "href": f"{page}#{anchor}",
                "section": line.strip(),
                "text": "",
            }
        elif "Download the notebook" not in line:  # Every page has that row of links.
            part["text"] += line
    yield part


def index_subsections(site: Path) -> None:
    """Give each third-level heading, such as a finding's code or a method's name, its own entry in the search."""
    index = site / "search.json"
    entries = json.loads(index.read_text(encoding="utf-8"))
    index.write_text(json.dumps([part for entry in entries for part in split(entry, site)]), encoding="utf-8")


def add_files(nbs: Path, site: Path, name: Path) -> None:
    """Write one page's download, and the states of its widgets."""
    if pages.can_download(name):
        downloads.write_download(nbs / name, site / "notebooks" / name)
    explorers.write_states(nbs, name, site / "assets")


def finish(site: Path, rendered: set[Path]) -> None:
    """Complete the pages that Quarto has just rendered: all of them in a build, or the changed ones in a preview."""
    config = get_config()
    notebooks = [path.relative_to(config.nbs_path) for path in nbglob(as_path=True)]
    names = sorted(name for name in notebooks if site / nbpath2html(name) in rendered)
    if not names:  # `nbdev-readme` renders no page.
        return
    tools.copy_katex(site / "assets" / "katex")
    shutil.copy(config.config_path / "LICENSE", site / "LICENSE.txt")
    index_subsections(site)
    with ProcessPoolExecutor() as workers:
        list(workers.map(partial(add_files, config.nbs_path, site), names))


if __name__ == "__main__":
    outputs = os.environ["QUARTO_PROJECT_OUTPUT_FILES"].splitlines()
    finish(Path(os.environ["QUARTO_PROJECT_OUTPUT_DIR"]).resolve(), {Path(name).resolve() for name in outputs})

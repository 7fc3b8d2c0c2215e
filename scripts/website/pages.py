"""Processors that nbdev applies to each notebook before Quarto renders it. `doc_procs` in pyproject.toml lists them."""

import json
import os
import re
from itertools import takewhile
from pathlib import Path

from fastcore.nbio import NbCell, mk_cell
from nbdev.config import get_config, nbpath2html
from nbdev.process import Processor

from . import reference
from .cells import moving_widgets, only_imports, shows_widget

EXPORT_DIRECTIVES = {"export", "exports", "exporti", "default_exp"}
CORE_PATH = ["02_wild_shapes", "03_beta_family", "04_proof", "06_curve_family"]  # theme.scss marks them in the sidebar.


class PageProcessor(Processor):
    """A processor that knows which page it works on."""

    @property
    def name(self) -> Path:
        """The notebook's path inside nbs/."""
        return Path(self.nb.path_).resolve().relative_to(get_config().nbs_path)


class SplitTitle(Processor):
    """Move the prose after the title to a cell of its own, because nbdev drops the rest of the title's cell."""

    def begin(self) -> None:
        if opening := re.match(r"(# .*(?:\n+> .*)?+)\n+(\S(?s:.*))", self.nb.cells[0].source.strip()):
            self.nb.cells[:1] = [mk_cell(text, "markdown") for text in opening.groups()]


class IndexIntroduction(Processor):
    """Make the text before the first section searchable. Quarto would skip its commands, lists and tables."""

    def begin(self) -> None:
        prose = (cell for cell in self.nb.cells if cell.cell_type == "markdown" and not cell.source.startswith("<!--"))
        for cell in takewhile(lambda cell: not re.search(r"(?m)^#+ ", cell.source), prose):
            cell.source = f"::: {{.quarto-include-in-search-index}}\n{cell.source}\n:::"


class CellOptions(PageProcessor):
    """Turn each code cell's directives into Quarto's options. Exported code stays in view: the book is about it."""

    def begin(self) -> None:
        self.widgets = moving_widgets(self.nb.cells, self.name)

    def cell(self, cell: NbCell) -> None:
        if cell.cell_type != "code":
            return
        options = {name: value or "true" for name, value in cell.directives_.items() if name not in EXPORT_DIRECTIVES}
        cell.remove_directives()
        cell.metadata.pop("nbdev", None)  # The directives kept there are among the options.
        for name in options.keys() & {"fig-alt", "code-summary"}:  # Quoted, so that YAML does not split at a colon.
            options[name] = json.dumps(options[name].strip('"'), ensure_ascii=False)
        if cell.directives_.keys() & EXPORT_DIRECTIVES:
            options["classes"] = "exported"
        if only_imports(cell.source):
            options |= {"code-fold": "true", "code-summary": "Imports"}
        if shows_widget(cell):
            options["fig-cap"] = "A still picture. In a notebook, this widget has controls and live numbers."
        if cell.id in self.widgets:
            options["classes"] = self.widgets[cell.id]
        lines = [f"#| {name}: {value}\n" for name, value in options.items()]
        cell.source = "".join(lines) + cell.source if cell.source.strip() else None


def inline_html(cell: NbCell) -> None:
    """Pass HTML outputs as raw blocks. Otherwise Quarto loads jQuery and RequireJS from another host for them."""
    for output in cell.get("outputs", []):
        if html := output.get("data", {}).get("text/html"):
            output["data"] = {"text/markdown": f"``````{{=html}}\n{html}\n``````"}


def keep_equations_whole(cell: NbCell) -> None:
    """Let a line of several equations break between them on a phone, and not inside one."""

    def grouped(line: re.Match[str]) -> str:
        return "$$" + r"\quad\allowbreak\quad".join(f"{{{part}}}" for part in line[1].split(r"\qquad")) + "$$"

    if cell.cell_type == "markdown":
        cell.source = re.sub(r"\$\$([^$\n]+\\qquad[^$\n]+)\$\$", grouped, cell.source)


class Reference(PageProcessor):
    """Link each public name to its entry in the reference, and write those entries on the reference's pages."""

    def begin(self) -> None:
        self.has_entries = self.name.parts[0] == "reference"
        self.addresses = reference.addresses(get_config().nbs_path / "reference")

    def cell(self, cell: NbCell) -> None:
        if cell.cell_type == "markdown":
            text = reference.fill(cell.source) if self.has_entries else cell.source
            cell.source = reference.link(text, self.addresses)


def can_download(name: Path) -> bool:
    """The library's notebooks are also its tests, and need a checkout. Every other page runs anywhere."""
    return name.parts[0] != "lib"


def repository_links(name: Path) -> list[str]:
    """Return links to Colab and to the source. Only GitHub's workflows know the address, so other builds get none."""
    server = os.environ.get("GITHUB_SERVER_URL")
    if not server:
        return []
    repository = f"{server}/{os.environ['GITHUB_REPOSITORY']}"
    source = f"{repository}/blob/{os.environ['GITHUB_REF_NAME']}/nbs/{name.as_posix()}"
    links = [f'<a href="{source}">Source</a>', f'<a href="{repository}">Repository</a>']
    if can_download(name) and server == "https://github.com":
        colab = source.replace("github.com", "colab.research.google.com/github", 1)
        install = f'<code>%pip install "rocshape[book] @ git+{repository}"</code>'
        steps = f'<a href="{colab}">Open the notebook</a>, and first run {install}'
        links.insert(0, f"<details><summary>Run it in Colab</summary>{steps}</details>")
    return links


def place_in_book(chapter: str) -> str:
    """Return a label that says whether a chapter is on the core path."""
    if chapter in CORE_PATH:
        return f'<span class="path core">Core path, step {CORE_PATH.index(chapter) + 1} of {len(CORE_PATH)}</span>'
    side = "Background" if chapter < CORE_PATH[0] else "Going further"
    start = nbpath2html(Path(f"{CORE_PATH[0]}.ipynb"))
    return f'<span class="path">{side}</span><a href="{start}">The core path starts at chapter 2</a>'


def page_links(name: Path) -> str:
    """Return the row of links that goes under a page's title."""
    links = [place_in_book(name.stem)] if name.parts[0] == "book" else []
    if can_download(name):
        # Without `data-noresolveinput`, Quarto takes the download for a page, and warns that it cannot find it.
        address = f"/notebooks/{name.as_posix()}"
        links.append(f'<a href="{address}" download data-noresolveinput="true">Download the notebook</a>')
    links += repository_links(name)
    return f'```{{=html}}\n<nav class="offers" aria-label="This page">{"".join(links)}</nav>\n```'


class SiteOnlyHeader(PageProcessor):
    """Add what the site shows under the title, and the README does not: the links, and the home page's opening."""

    def begin(self) -> None:
        parts = [page_links(self.name)]
        if self.name == Path("index.ipynb"):
            parts.insert(0, "{{< include assets/opening.md >}}")
        header = "\n\n".join(['::: {.content-visible when-format="html:js"}', *parts, ":::"])
        self.nb.cells.insert(1, mk_cell(header, "markdown"))

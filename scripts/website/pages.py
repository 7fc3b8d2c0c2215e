"""Turn a notebook into a page for Quarto, with nbdev's processors and a few of our own."""

import ast
import json
import os
import re
from collections.abc import Iterator
from contextlib import chdir, redirect_stdout
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import nbformat
from fastcore.nbio import NbCell, mk_cell, read_nb, write_nb
from matplotlib import pyplot
from nbdev.frontmatter import FrontmatterProc
from nbdev.process import NBProcessor
from nbdev.processors import clean_magics, hide_, hide_line, strip_ansi

from . import explorers, reference
from .cells import is_hidden, only_imports

RELATIVE_LINK = re.compile(r"\[([^\]]+)\]\((?![a-z]+:|#)([^)#\s]+)[^)\s]*\)")
NBDEV_DIRECTIVES = {"export", "exports", "exporti", "default_exp"}


def repository() -> str | None:
    """The address that GitHub's workflows know. Without it, the site has no links to its source."""
    server, name = os.environ.get("GITHUB_SERVER_URL"), os.environ.get("GITHUB_REPOSITORY")
    return f"{server}/{name}" if server and name else None


def file_address(path: str) -> str:
    return f"{repository()}/blob/{os.environ.get('GITHUB_REF_NAME', 'main')}/{path}"


def split_title(cells: list[NbCell]) -> None:
    """nbdev reads the title and the quoted line from the first cell, and would drop any prose after them."""
    if opening := re.match(r"(# .*(?:\n+> .*)?+)\n+(\S(?s:.*))", cells[0].source.strip()):
        cells[:1] = [mk_cell(text, "markdown") for text in opening.groups()]


def index_opening(cells: list[NbCell]) -> None:
    """Before the first section, Quarto's search would skip commands, lists and tables."""
    prose = (cell for cell in cells[1:] if cell.cell_type == "markdown")
    for cell in takewhile(lambda cell: not re.search(r"(?m)^#+ ", cell.source), prose):
        cell.source = f"::: {{.quarto-include-in-search-index}}\n{cell.source}\n:::"


def shows_widget(cell: NbCell) -> bool:
    pictures = ["image/png" in output.get("data", {}) for output in cell.get("outputs", [])]
    return any(pictures) and bool(explorers.CALL.search(cell.source))


def widget_cells(cells: list[NbCell], name: Path) -> dict[int, str]:
    """The places of a page's moving widgets, each with the name of its file of states."""
    moving = name.parts[0] in ("book", "guides")
    return {place: f"states-{name.stem}-{place}" for place, cell in enumerate(cells) if moving and shows_widget(cell)}


def write_states(name: Path, nbs: Path, assets: Path) -> None:
    """Run a notebook as far as its last widget, and write each widget's states. No other cell is ever run."""
    pyplot.switch_backend("agg")
    cells, names = read_nb(nbs / name).cells, {"__name__": "__main__"}
    widgets = widget_cells(cells, name)
    for place, cell in enumerate(cells[: max(widgets, default=-1) + 1]):
        if cell.cell_type == "code":
            with chdir((nbs / name).parent), redirect_stdout(None):
                exec(cell.source, names)
            pyplot.close("all")
        if place in widgets:
            widget = eval(ast.unparse(ast.parse(cell.source).body[-1]), names)
            explorers.write(explorers.CALL.search(cell.source)[1], widget, assets / f"{widgets[place]}.bin")


def set_options(cell: NbCell) -> None:
    """Keep exported code in view, since the book is about it, and pass the other directives on to Quarto."""
    if cell.cell_type != "code":
        return
    options = {name: value or "true" for name, value in cell.directives_.items() if name not in NBDEV_DIRECTIVES}
    cell.metadata.pop("nbdev", None)  # Its directives are among the options.
    if "fig-alt" in options:  # Quoted, so that a colon in it is not read as YAML.
        options["fig-alt"] = json.dumps(options["fig-alt"].strip('"'), ensure_ascii=False)
    if cell.directives_.keys() & NBDEV_DIRECTIVES:
        options["classes"] = "exported"
    if only_imports(cell.source):
        options |= {"code-fold": "true", "code-summary": "Imports"}
    if shows_widget(cell):
        options["fig-cap"] = "A still picture. In a notebook, this widget has controls and live numbers."
    lines = [f"#| {name}: {value}\n" for name, value in options.items()]
    cell.source = "".join(lines) + cell.source if cell.source.strip() else None


def inline_html(cell: NbCell) -> None:
    """Pass HTML outputs as raw blocks. Otherwise Quarto loads jQuery and RequireJS from another host for them."""
    for output in cell.get("outputs", []):
        if html := output.get("data", {}).get("text/html"):
            output["data"] = {"text/markdown": f"``````{{=html}}\n{html}\n``````"}


def keep_equations_whole(cell: NbCell) -> None:
    """On a phone, a line of several equations then breaks between them, and not inside one."""

    def grouped(line: re.Match[str]) -> str:
        return "$$" + r"\quad\allowbreak\quad".join(f"{{{part}}}" for part in line[1].split(r"\qquad")) + "$$"

    if cell.cell_type == "markdown":
        cell.source = re.sub(r"\$\$([^$\n]+\\qquad[^$\n]+)\$\$", grouped, cell.source)


def link_repository_files(cell: NbCell, folder: Path, nbs: Path) -> None:
    """The site has no file from outside nbs/. A link to one goes to the repository, or else only its words stay."""

    def moved(link: re.Match[str]) -> str:
        if (target := (folder / link[2]).resolve()).is_relative_to(nbs):
            return link[0]
        return f"[{link[1]}]({file_address(target.relative_to(nbs.parent).as_posix())})" if repository() else link[1]

    if cell.cell_type == "markdown":
        cell.source = RELATIVE_LINK.sub(moved, cell.source)


def can_download(name: Path) -> bool:
    """The library's own notebooks are also its tests, and need a checkout. Every other page runs anywhere."""
    return name.parts[0] != "lib"


def offers(name: str) -> NbCell:
    """The ways to take the page `name` away, to go under its title."""
    # Without `data-noresolveinput`, Quarto takes the download for a page, and warns that it cannot find it.
    download = f'<a href="/notebooks/{name}" download data-noresolveinput="true">Download the notebook</a>'
    links = [download] if can_download(Path(name)) else []
    source = file_address(f"nbs/{name}")
    if links and source.startswith("https://github.com/"):
        colab = source.replace("github.com", "colab.research.google.com/github", 1)
        install = f'<code>%pip install "rocshape[book] @ git+{repository()}"</code>'
        steps = f'<a href="{colab}">Open the notebook</a>, and first run {install}'
        links.append(f"<details><summary>Run it in Colab</summary>{steps}</details>")
    if repository():
        links += [f'<a href="{source}">Source</a>', f'<a href="{repository()}">Repository</a>']
    return mk_cell(f'```{{=html}}\n<nav class="offers" aria-label="This page">{"".join(links)}</nav>\n```', "markdown")


def alt_text(cell: Any) -> str:
    return mk_cell(cell.source, metadata=cell.metadata).directives.get("fig-alt", "").strip('"')


def as_prose(cell: Any) -> Iterator[Any]:
    """A cell's outputs as Markdown cells, which stay when the notebook is run again."""
    for output in cell.outputs:
        data = output.get("data") or {"text/plain": output.text}
        if "image/png" in data:
            picture = {"figure.png": {"image/png": data["image/png"]}}
            yield nbformat.v4.new_markdown_cell(f"![{alt_text(cell)}](attachment:figure.png)", attachments=picture)
        else:
            text = data.get("text/markdown") or data.get("text/html") or f"```text\n{data['text/plain']}\n```"
            yield nbformat.v4.new_markdown_cell(text)


def for_download(source: Path) -> Any:
    """A notebook that runs outside the checkout. The code that the site hides is gone, and what it showed is kept."""
    notebook, cells = nbformat.read(source, as_version=4), []
    for cell in notebook.cells:
        cells += as_prose(cell) if cell.cell_type == "code" and is_hidden(cell.source) else [cell]
    notebook.cells = cells
    return notebook


def write_download(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(for_download(source), target)


def add_reference(cell: NbCell, addresses: dict[str, str], with_entries: bool) -> None:
    """Link public names to the reference, and on its own pages write the entries."""
    if cell.cell_type == "markdown":
        cell.source = reference.link(reference.fill(cell.source) if with_entries else cell.source, addresses)


def prepare(name: Path, nbs: Path, stage: Path, addresses: dict[str, str]) -> None:
    """Write the notebook `name` in `stage`."""
    notebook = read_nb(nbs / name)
    for place, states in widget_cells(notebook.cells, name).items():
        notebook.cells[place].source = f"#| classes: {states}\n{notebook.cells[place].source}"
    split_title(notebook.cells)
    index_opening(notebook.cells)
    notebook.cells.insert(1, offers(name.as_posix()))
    steps = [FrontmatterProc, hide_, hide_line, strip_ansi, clean_magics, inline_html, keep_equations_whole]
    steps += [partial(link_repository_files, folder=(nbs / name).parent, nbs=nbs), set_options]
    steps += [partial(add_reference, addresses=addresses, with_entries=name.parts[0] == "reference")]
    NBProcessor(nb=notebook, procs=steps).process()
    write_nb(notebook, stage / name)

"""Turn a notebook into a page for Quarto, with nbdev's processors and a few of our own. No cell is run."""

import ast
import json
import re
from functools import partial
from pathlib import Path

from fastcore.nbio import NbCell, mk_cell, read_nb, write_nb
from nbdev.frontmatter import FrontmatterProc
from nbdev.process import NBProcessor
from nbdev.processors import clean_magics, hide_, hide_line, strip_ansi

from . import reference

RELATIVE_LINK = re.compile(r"\[([^\]]+)\]\((?![a-z]+:|#)([^)#\s]+)[^)\s]*\)")
WIDGET = re.compile(r"\brs\.explore(\w*\(\)?)")
NBDEV_DIRECTIVES = {"export", "exports", "exporti", "default_exp"}


def split_title(cells: list[NbCell]) -> None:
    """nbdev reads the title and the quoted line from the first cell, and would drop any prose after them."""
    if opening := re.match(r"(# .*(?:\n+> .*)?+)\n+(\S(?s:.*))", cells[0].source.strip()):
        cells[:1] = [mk_cell(text, "markdown") for text in opening.groups()]


def set_options(cell: NbCell) -> None:
    """Keep exported code in view, since the book is about it, and pass the other directives on to Quarto."""
    if cell.cell_type != "code":
        return
    options = {name: value or "true" for name, value in cell.directives_.items() if name not in NBDEV_DIRECTIVES}
    if "fig-alt" in options:  # Quoted, so that a colon in it is not read as YAML.
        options["fig-alt"] = json.dumps(options["fig-alt"].strip('"'), ensure_ascii=False)
    if cell.directives_.keys() & NBDEV_DIRECTIVES:
        options["classes"] = "exported"
        if any(isinstance(node, ast.Import | ast.ImportFrom) for node in cell.parsed_() or []) and not any(
            isinstance(node, ast.FunctionDef | ast.ClassDef) for node in cell.parsed_()
        ):
            options |= {"code-fold": "true", "code-summary": "Imports"}
    if any("image/png" in output.get("data", {}) for output in cell.outputs) and (call := WIDGET.search(cell.source)):
        options["fig-cap"] = "A still picture. In a notebook, this widget has controls and live numbers."
        if call[1] in ("_threshold()", "_family()"):
            options["classes"] = f"explorer-{call[1].strip('_()')}"
    lines = [f"#| {name}: {value}\n" for name, value in options.items()]
    cell.source = "".join(lines) + cell.source if cell.source.strip() else None


def inline_html(cell: NbCell) -> None:
    """Pass HTML outputs as raw blocks. Otherwise Quarto loads jQuery and RequireJS from another host for them."""
    for output in cell.get("outputs", []):
        if html := output.get("data", {}).get("text/html"):
            output["data"] = {"text/markdown": f"``````{{=html}}\n{html}\n``````"}


def unlink_repository_files(cell: NbCell, folder: Path, stage: Path) -> None:
    """A link to a file outside nbs/ works in a clone. The site does not have the file, so only the words stay."""
    if cell.cell_type == "markdown":
        cell.source = RELATIVE_LINK.sub(
            lambda link: link[0] if (folder / link[2]).resolve().is_relative_to(stage) else link[1], cell.source
        )


def add_reference(cell: NbCell, addresses: dict[str, str], with_entries: bool) -> None:
    """Link public names to the reference, and on its own pages write the entries."""
    if cell.cell_type == "markdown":
        cell.source = reference.link(reference.fill(cell.source) if with_entries else cell.source, addresses)


def prepare(path: Path, stage: Path, addresses: dict[str, str]) -> None:
    """Rewrite the staged notebook at `path`."""
    notebook = read_nb(path)
    split_title(notebook.cells)
    steps = [FrontmatterProc, hide_, hide_line, strip_ansi, clean_magics, inline_html]
    steps += [partial(unlink_repository_files, folder=path.parent, stage=stage), set_options]
    steps += [partial(add_reference, addresses=addresses, with_entries=path.parent.name == "reference")]
    NBProcessor(nb=notebook, procs=steps).process()
    write_nb(notebook, path)

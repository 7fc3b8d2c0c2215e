"""Which code a reader sees. A cell's directives decide it, for the site and for JupyterLab alike."""

import ast
import re
from pathlib import Path

from fastcore.nbio import NbCell, mk_cell

WIDGET_CALL = re.compile(r"\b((?<=rs\.)explore\w*|Explorer)\(")


def is_hidden(source: str) -> bool:
    """Return True if the site leaves this code out."""
    directives = mk_cell(source).directives
    return "hide" in directives or directives.keys() == {"default_exp"} or directives.get("echo") == "false"


def only_imports(source: str) -> bool:
    """Return True if the cell does nothing but import."""
    nodes = mk_cell(source).parsed_()
    return bool(nodes) and all(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes)


def is_collapsed(source: str) -> bool:
    """Return True if this code is out of sight until the reader asks for it."""
    return is_hidden(source) or only_imports(source) or "code-fold" in mk_cell(source).directives


def shows_widget(cell: NbCell) -> bool:
    """Return True if the cell makes a widget, and has stored its picture."""
    pictures = ["image/png" in output.get("data", {}) for output in cell.get("outputs", [])]
    return any(pictures) and bool(WIDGET_CALL.search(cell.source))


def moving_widgets(cells: list[NbCell], name: Path) -> dict[str, str]:
    """Map the id of each cell whose widget moves on the site to the name of its file of states."""
    widgets = [cell for cell in cells if name.parts[0] in ("book", "guides") and shows_widget(cell)]
    return {cell.id: f"states-{name.stem}-{number}" for number, cell in enumerate(widgets, 1)}

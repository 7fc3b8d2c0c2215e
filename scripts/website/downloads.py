"""The notebook that a page offers for download."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
from fastcore.nbio import mk_cell

from .cells import is_hidden


def alt_text(cell: Any) -> str:
    return mk_cell(cell.source, metadata=cell.metadata).directives.get("fig-alt", "").strip('"')


def as_prose(cell: Any) -> Iterator[Any]:
    """Yield a cell's outputs as Markdown cells, which stay when the notebook is run again."""
    for output in cell.outputs:
        data = output.get("data") or {"text/plain": output.text}
        if "image/png" in data:
            picture = {"figure.png": {"image/png": data["image/png"]}}
            yield nbformat.v4.new_markdown_cell(f"![{alt_text(cell)}](attachment:figure.png)", attachments=picture)
        else:
            text = data.get("text/markdown") or data.get("text/html") or f"```text\n{data['text/plain']}\n```"
            yield nbformat.v4.new_markdown_cell(text)


def for_download(source: Path) -> Any:
    """Return a notebook that runs outside the checkout: hidden code is removed, and its outputs are kept."""
    notebook, cells = nbformat.read(source, as_version=4), []
    for cell in notebook.cells:
        cells += as_prose(cell) if cell.cell_type == "code" and is_hidden(cell.source) else [cell]
    notebook.cells = cells
    return notebook


def write_download(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(for_download(source), target)

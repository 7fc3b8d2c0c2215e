"""README.md: nbs/index.ipynb and its stored outputs, as plain Markdown."""

import base64
import posixpath
import re
from pathlib import Path

from fastcore.nbio import read_nb

HEADER = "<!-- Written by `make readme` from nbs/index.ipynb. Edit that notebook. -->"
RELATIVE_LINK = re.compile(r"(?<=\]\()(?![a-z]+:|#)[^)\s]+(?=\))")


def convert(notebook: Path) -> tuple[str, dict[str, bytes]]:
    """Return the README's text, and its figures by path."""
    blocks, figures = [HEADER], {}
    for cell in read_nb(notebook).cells:
        directives = cell.directives
        if cell.cell_type == "raw" or "hide" in directives:
            continue
        cell.remove_directives()
        if cell.cell_type == "markdown":
            blocks.append(RELATIVE_LINK.sub(lambda link: posixpath.normpath(f"nbs/{link[0]}"), cell.source))
            continue
        if directives.get("echo") != "false":
            blocks.append(f"```python\n{cell.source}\n```")
        for output in cell.outputs if directives.get("output") != "false" else []:
            data = output.get("data") or {"text/plain": output["text"]}
            if "image/png" in data:
                path = f".github/readme-{len(figures) + 1}.png"
                figures[path] = base64.b64decode(data["image/png"])
                alt = directives["fig-alt"].strip('"')
                blocks.append(f"![{alt}]({path})")
            else:
                blocks.append(data.get("text/markdown") or f"```text\n{data['text/plain'].rstrip()}\n```")
    return "\n\n".join(block.strip() for block in blocks) + "\n", figures


def write(root: Path) -> None:
    """Write README.md and its figures."""
    text, figures = convert(root / "nbs" / "index.ipynb")
    (root / "README.md").write_text(text, encoding="utf-8")
    (root / ".github").mkdir(exist_ok=True)
    for old in root.glob(".github/readme-*.png"):
        old.unlink()
    for path, png in figures.items():
        (root / path).write_bytes(png)

"""Run notebooks and store their outputs, small and stable, so that readers see them without a kernel.

Code that the site hides or folds is collapsed in JupyterLab too, and a figure's alt text moves from its `fig-alt`
directive into the cell's metadata, where nbdev also reads directives. To change it, write the directive again.

Usage: python scripts/store_outputs.py [NOTEBOOK ...]
"""

import base64
import io
import os
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbdev.clean import nbdev_clean
from nbdev.doclinks import nbglob
from PIL import Image
from website.cells import is_collapsed

ROOT = Path(__file__).resolve().parents[1]
WIDGET = "application/vnd.jupyter.widget-view+json"


def shrink(png: str) -> str:
    """Return a base64 PNG with a palette and no metadata: a third of the size, and the same on every run."""
    image = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")
    small = io.BytesIO()
    image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(small, "PNG", optimize=True)
    return base64.b64encode(small.getvalue()).decode()


def store(path: Path) -> None:
    """Run one notebook in a fresh kernel, and write it back with tidy outputs."""
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(
        notebook,
        kernel_name="python3",
        resources={"metadata": {"path": path.parent}},
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
    ).execute()
    notebook.metadata = {"kernelspec": {"display_name": "python3", "language": "python", "name": "python3"}}
    for_readers = "lib" not in path.resolve().relative_to(ROOT).parts
    for cell in notebook.cells:
        if cell.cell_type != "code":
            continue
        cell.metadata.pop("jupyter", None)
        if for_readers and is_collapsed(cell.source):
            cell.metadata["jupyter"] = {"source_hidden": True}
        # A widget needs its kernel, so only its still picture is kept.
        cell.outputs = [out for out in cell.outputs if WIDGET not in out.get("data", {}) or "image/png" in out.data]
        for output in cell.outputs:
            if "image/png" in output.get("data", {}):
                output.data = {"image/png": shrink(output.data["image/png"]), "text/plain": "<Figure>"}
    nbformat.write(notebook, path)
    nbdev_clean(str(path), to_meta="fig-alt" if for_readers else None)


if __name__ == "__main__":
    os.environ["IN_TEST"] = "1"  # The chapters then check that their prose fits what is stored.
    for path in [Path(name) for name in sys.argv[1:]] or sorted(nbglob(as_path=True)):
        print(path)
        store(path)

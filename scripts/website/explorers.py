"""Every state of a page's widgets, taken from the widgets themselves. assets/explorers.js only looks states up.

The site offers some of a widget's controls, each at a few stops. For every combination of stops, the real widget is
moved, and its scene is written down: each mark and each block becomes a template and the values that fill it.
"""

import ast
import gzip
import io
import json
from collections.abc import Iterator
from contextlib import chdir, redirect_stdout
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from fastcore.nbio import read_nb
from matplotlib import pyplot
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_hex
from matplotlib.path import Path as Outline
from matplotlib.ticker import MaxNLocator

from rocshape.display.blocks import Block, to_markup
from rocshape.interactive.explorer import Backdrop, Canvas, Explorer, Mark

from .cells import WIDGET_CALL, moving_widgets

SIZE = 380, 350  # Of a panel, in pixels
PREVALENCES = [0.01, 0.05, 0.1, 0.2, 0.5, 0.8, 0.95]
WORDS = {"text", "rows", "head", "code", "title", "seen", "advice"}  # The fields of a block that hold text


class Control(NamedTuple):
    """A control on the site. Each stop has a label, and the values that it gives to the widget's controls."""

    name: str
    stops: dict[str, dict[str, Any]]
    start: int = 0
    kind: str = "range"  # Or "select", or "checkbox"


def offer(widget: Explorer, name: str, stops: Any = ()) -> Control:
    """Offer one of the widget's controls. A dial gets the given `stops`, and its current value."""
    control = widget.controls[name]
    if hasattr(control, "options"):
        kind = "select"
        options = dict(option if isinstance(option, tuple) else (str(option), option) for option in control.options)
    elif hasattr(control, "stops"):
        kind = "range"
        options = {control.show(value): value for value in sorted({*stops, control.value})}
    else:
        kind = "checkbox"
        options = {"off": False, "on": True}
    start = list(options.values()).index(control.value)
    return Control(control.description, {label: {name: value} for label, value in options.items()}, start, kind)


def model_controls(widget: Any) -> list[Control]:
    """Offer costs, and round thresholds that span the scores of all the models."""
    scores = np.concatenate([track.curve.table.score for track in widget._tracks.values()])
    thresholds = [f"{value:g}" for value in MaxNLocator(20).tick_values(scores.min(), scores.max())]
    stops = {"cheapest": {"cheapest": True}} | {text: {"threshold": text} for text in thresholds}
    menus = [offer(widget, name) for name in ["view", "model"] if name in widget.controls]
    dials = [offer(widget, "cost_fn", [2, 5, 10, 20, 50]), offer(widget, "prevalence", [0.01, 0.15])]
    return [*dials, *menus, Control("Threshold", stops)]


def beta_controls(widget: Explorer) -> list[Control]:
    """Offer the positives' shapes, against their mirror image or the negatives of chapter 2's two hooks."""
    negatives = {"The positives, mirrored": {"mirror": True}}
    negatives |= {f"Beta({a}, {b})": {"mirror": False, "neg_a": a, "neg_b": b} for a, b in [(1, 2), (6, 6)]}
    shapes = [offer(widget, "pos_a", [1, 2, 3, 6, 10, 20]), offer(widget, "pos_b", [1, 6, 10])]
    return [*shapes, Control("Negatives", negatives, kind="select"), offer(widget, "n", [100, 10_000])]


def controls_for(function: str, widget: Explorer) -> list[Control]:
    """What the site offers for the widget that `function` made."""
    if special := {"explore": model_controls, "explore_beta": beta_controls}.get(function):
        return special(widget)
    if function == "Explorer":  # A widget that a page builds itself offers every stop of every control.
        return [offer(widget, name, getattr(control, "stops", ())) for name, control in widget.controls.items()]
    if function == "explore_threshold":
        return [
            offer(widget, "prevalence", PREVALENCES),
            offer(widget, "threshold", widget.controls["threshold"].stops),
        ]
    stops = {
        "explore_family": {
            "auc": [0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.9, 0.95, 0.98, 0.99, 0.999],
            "cost_fn": [0.1, 0.2, 0.5, 2, 3, 4, 5, 10, 20, 100],
            "prevalence": PREVALENCES,
        },
        "explore_shapes": {
            "leak": [0.05, 0.1, 0.15, 0.2, 0.4],
            "spread": [0.3, 0.5, 2, 3],
            "bins": [3, 5, 10],
            "hard": (),
            "flip": (),
        },
    }
    return [offer(widget, name, values) for name, values in stops[function].items()]


class Tracer(RendererBase):
    """A matplotlib renderer that records the style and the outline of one artist, as SVG attributes."""

    style = ""
    outline = ""

    def points_to_pixels(self, points: Any) -> Any:
        return points * 100 / 72

    def draw_path(self, gc: Any, path: Any, transform: Any, rgbFace: Any = None) -> None:
        fill = "none" if rgbFace is None else to_hex(rgbFace, keep_alpha=True)
        dashes = " ".join(f"{self.points_to_pixels(dash):.1f}" for dash in gc.get_dashes()[1] or [0])
        self.style = f'fill="{fill}" stroke="{to_hex(gc.get_rgb())}" stroke-dasharray="{dashes}"'
        self.style += f' stroke-width="{self.points_to_pixels(gc.get_linewidth()):.1f}"'
        for line in map(Outline, path.to_polygons(transform, *SIZE, closed_only=False)):
            line.simplify_threshold = 0.25  # In pixels
            corners = np.array([(x, SIZE[1] - y) for (x, y), _ in line.iter_segments(simplify=True)]).reshape(-1, 2)
            steps = np.diff(np.round(corners * 2) / 2, axis=0, prepend=0)  # Steps of half pixels compress well.
            self.outline += "M0 0m" + " ".join(f"{step:g}" for step in steps.ravel())


class PieceTable:
    """The pieces of all states. A piece is a text or a list of pieces, and each is kept once."""

    def __init__(self) -> None:
        self.pieces: dict[Any, int] = {}
        self._panels: dict[Backdrop, tuple[Any, str]] = {}
        self._marks: dict[Any, int] = {}

    def add(self, piece: Any) -> int:
        """Store a piece, and return its number. Inside a piece, a number stands for one that is already stored."""
        if isinstance(piece, int):
            return piece
        return self.pieces.setdefault(
            piece if isinstance(piece, str) else tuple(map(self.add, piece)), len(self.pieces)
        )

    def panel(self, panel: Backdrop, marks: list[Mark]) -> list[Any]:
        """Return the panel's background as SVG, the place where the threshold can be dragged, and the marks."""
        if panel not in self._panels:
            canvas = Canvas([panel], *SIZE)
            file = io.StringIO()
            canvas.figure.set_layout_engine("none")
            canvas.figure.savefig(file, format="svg")
            self._panels[panel] = canvas.axes[0], file.getvalue()
        ax, background = self._panels[panel]
        handles = [(np.mean(mark.x), np.mean(mark.y)) for mark in marks if mark.name in ("point", "threshold")]
        places = [f"{x / SIZE[0]:.3f} {1 - y / SIZE[1]:.3f}" for x, y in map(ax.transData.transform, handles)]
        return [background, "".join(places), [self.mark(ax, mark) for mark in marks]]

    def mark(self, ax: Any, mark: Mark) -> int:
        key = ax, mark._replace(x=np.asarray(mark.x).tobytes(), y=np.asarray(mark.y).tobytes())
        if key not in self._marks:
            tracer = Tracer()
            artist = ax.add_artist(mark.artist(ax))
            artist.draw(tracer)
            element = f'<path data-name="{mark.name}" {tracer.style} d="{{0}}"/>'
            if artist.get_clip_on():  # An inner <svg> shows only what is inside its box.
                box = np.round([ax.bbox.x0, SIZE[1] - ax.bbox.y1, *ax.bbox.size], 1).tolist()
                frame = 'x="{0}" y="{1}" width="{2}" height="{3}" viewBox="{0} {1} {2} {3}"'.format(*box)
                element = f"<svg {frame}>{element}</svg>"
            artist.remove()
            self._marks[key] = self.add([element, tracer.outline])
        return self._marks[key]


def as_template(block: Block) -> list[str]:
    """The block's HTML with numbered gaps, and then the texts that fill them."""
    texts: list[str] = []

    def gaps(value: Any) -> Any:
        if not isinstance(value, str):
            return [gaps(item) for item in value]
        texts.append(value)
        return f"{{{len(texts) - 1}}}"

    blank = block._replace(**{name: gaps(value) for name, value in block._asdict().items() if name in WORDS})
    return [to_markup([blank]), *texts]


def states(widget: Explorer, controls: list[Control], table: PieceTable) -> Iterator[int]:
    """Each state's piece, with the last control changing fastest."""
    findings: dict[bytes, list[Any]] = {}  # Many settings give the same counts.
    for stops in product(*(control.stops.values() for control in controls)):
        scene = widget._move(**{name: value for stop in stops for name, value in stop.items()})
        counts = scene.sample and scene.sample.table
        key = np.r_[counts.score, counts.pos, counts.neg].tobytes() if counts else b""
        if key not in findings:
            findings[key] = list(map(as_template, scene.findings()))
        panels = [table.panel(panel, marks) for panel, marks in scene.panels.items()]
        yield table.add([panels, list(map(as_template, scene.readout)), findings[key]])


def write(function: str, widget: Explorer, path: Path) -> None:
    """Write the states of a widget, as JSON in gzip."""
    controls = controls_for(function, widget)
    table = PieceTable()
    data = {
        "size": SIZE,
        "controls": [control._replace(stops=list(control.stops))._asdict() for control in controls],
        "states": list(states(widget, controls, table)),
        "pieces": list(table.pieces),
    }
    path.write_bytes(gzip.compress(json.dumps(data, separators=(",", ":")).encode(), mtime=0))


def write_states(nbs: Path, name: Path, assets: Path) -> None:
    """Run a notebook as far as its last moving widget, and write the states of each of its widgets."""
    pyplot.switch_backend("agg")
    cells = [cell for cell in read_nb(nbs / name).cells if cell.cell_type == "code"]
    waiting = moving_widgets(cells, name)
    variables = {"__name__": "__main__"}
    for cell in cells:
        if not waiting:
            return
        with chdir((nbs / name).parent), redirect_stdout(None):
            exec(cell.source, variables)
        pyplot.close("all")
        if file := waiting.pop(cell.id, None):
            widget = eval(ast.unparse(ast.parse(cell.source).body[-1]), variables)
            write(WIDGET_CALL.search(cell.source)[1], widget, assets / f"{file}.bin")

"""The reference's entries, written from the package's own signatures and docstrings.

A notebook in nbs/reference/ has a heading such as "## `rs.roc`" or "### `Curve.tpr_at`", then an example.
The entry goes between the two, so it cannot go stale.
"""

import dataclasses
import inspect
import re
import textwrap
from functools import cache, cached_property, reduce
from pathlib import Path
from typing import Any

from fastcore.nbio import read_nb

import rocshape

HEADING = re.compile(r"^(#+) `((?:rs\.|[A-Z])[\w.]+)`$", re.MULTILINE)
MENTION = re.compile(r"(?<![\[`])`(rs\.[\w.]+)`(?![\]`])")
CLOSING_SECTIONS = ["Returns", "Raises", "Notes", "References"]


def find(name: str) -> Any:
    """The object that a heading names."""
    return reduce(getattr, name.removeprefix("rs.").split("."), rocshape)


def anchor(name: str) -> str:
    return name.replace(".", "-")


@cache
def addresses(folder: Path) -> dict[str, str]:
    """Where on the site each name has its entry."""
    return {
        name: f"/reference/{path.name}#{anchor(name)}"
        for path in folder.glob("*.ipynb")
        for cell in read_nb(path).cells
        for _, name in HEADING.findall(cell.source)
    }


def sections(target: Any) -> dict[str, str]:
    """Split a docstring in NumPy's style into its sections. The text before the first has the key "Summary"."""
    parts = re.split(r"\n+([A-Z][\w ]+)\n-{3,}\n", inspect.getdoc(target) or "")
    return dict(zip(["Summary", *parts[1::2]], parts[::2], strict=True))


def _described(target: Any) -> dict[str, str]:
    """The parameters or fields that the export listed in a docstring, each with its meaning."""
    listed = sections(target).get("Attributes" if inspect.isclass(target) else "Parameters", "")
    return dict(re.findall(r"^(\w+)\n((?:    .*\n?)+)", listed, re.MULTILINE))


def parameters(function: Any) -> list[tuple[str, str]]:
    """Each parameter's name, with its meaning."""
    meanings, listed = _described(function), inspect.signature(function).parameters
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    return [(stars.get(p.kind, "") + name, meanings.get(name, "")) for name, p in listed.items() if name != "self"]


def own_members(cls: type) -> dict[str, Any]:
    """What a class defines in public, itself or through its private bases."""
    parts = [part for part in cls.__mro__ if part is cls or part.__name__.startswith("_")]
    return {name: value for part in parts[::-1] for name, value in vars(part).items() if not name.startswith("_")}


def attributes(cls: type) -> list[tuple[str, str]]:
    """A class's own fields and properties, each with its meaning."""
    meanings = _described(cls)
    fields = {name: meanings.get(name, "") for name in inspect.get_annotations(cls)}
    computed = {
        name: sections(value)["Summary"]
        for name, value in own_members(cls).items()
        if isinstance(value, property | cached_property)
    }
    return [(name, text) for name, text in (fields | computed).items() if not name.startswith("_")]


def _table(title: str, rows: list[tuple[str, str]]) -> str:
    lines = ["| `{}` | {} |".format(name, " ".join(text.split()).replace("|", r"\|")) for name, text in rows]
    return "\n".join([f"| {title} | Meaning |", "|--|--|", *lines, "", ": {.entry}"]) if rows else ""


def _call(name: str, target: Any) -> str:
    """How the call is written, on one line if it fits."""
    signature = inspect.signature(target)
    bare = [item.replace(annotation=item.empty) for item in signature.parameters.values() if item.name != "self"]
    call = name + str(inspect.Signature(bare))
    if not inspect.isclass(target):
        returned = signature.return_annotation
        call += " -> " + re.sub(
            r"\w+\.", "", returned if isinstance(returned, str) else inspect.formatannotation(returned)
        )
    lines = textwrap.fill(call, 100, subsequent_indent="    ", break_on_hyphens=False)
    return f"```{{.python .signature}}\n{lines}\n```"


def _paragraph(title: str, text: str) -> str:
    """A docstring's section as Markdown under a bold title. An indented description follows its type after a colon."""
    if title in ("Returns", "Raises"):
        text = re.sub(r"(?m)^(\S.*)\n +", r"`\1`: ", text)
    text = re.sub(r"(?m)^\.\. \[\d+\] ", "\n", text)  # NumPy's numbering of references
    return f"**{title}.** " + re.sub(r"(?m)^ +", "", text)


def entry(name: str) -> str:
    """The Markdown that documents `name`. The docstring's examples are left out, since the page has its own."""
    target = find(name)
    parts = sections(target)
    if inspect.isclass(target):
        made_by_users = dataclasses.is_dataclass(target) and "__post_init__" in vars(target) and name.startswith("rs.")
        call = _call(name, target) if made_by_users else ""
        table = _table("Attribute", attributes(target))
    else:
        call = _call(name, target)
        table = _table("Parameter", parameters(target))
    closing = [_paragraph(title, parts[title]) for title in CLOSING_SECTIONS if title in parts]
    return "\n\n".join([call, parts["Summary"], table, *closing])


def fill(markdown: str) -> str:
    """Put its entry under each heading that names something."""
    return HEADING.sub(lambda heading: f"{heading[0]} {{#{anchor(heading[2])}}}\n\n{entry(heading[2])}\n", markdown)


def link(markdown: str, where: dict[str, str]) -> str:
    """Link each mention of a public name, outside headings, to its entry."""

    def linked(mention: re.Match[str]) -> str:
        return f"[{mention[0]}]({where[mention[1]]})" if mention[1] in where else mention[0]

    return "\n".join(line if line.startswith("#") else MENTION.sub(linked, line) for line in markdown.split("\n"))

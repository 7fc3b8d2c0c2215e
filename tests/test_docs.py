"""The reference covers every public name, the sidebar is complete, and the README's links work."""

import inspect
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
import yaml

import rocshape as rs
from rocshape import _modidx
from scripts.website import reference

ROOT = Path(__file__).resolve().parents[1]
pytestmark = pytest.mark.project

# Results hold these, but users have no need to look inside.
INTERNAL = {"Target", "CountTable", "Frozen", "Gap", "Record", "Scene", "Source"}
CLASSES = set(re.findall(r"\.([A-Z]\w+)'", str(_modidx.d["syms"])))


def examples():
    """The code that follows each heading of the reference, as far as the next heading of its level."""
    found = {}
    for path in sorted(ROOT.glob("nbs/reference/*.ipynb")):
        names = {}
        for cell in nbformat.read(path, as_version=4).cells:
            if cell.cell_type == "code":
                found |= {name: found[name] + cell.source for name in names.values()}
            elif heading := reference.HEADING.match(cell.source):
                level, name = heading.groups()
                names = {above: kept for above, kept in names.items() if len(above) < len(level)} | {level: name}
                found[name] = ""
    return found


def public_names():
    """Each `rs.` name, and the methods of those that are classes. Any class that they lead to must be one too."""
    names = [f"rs.{name}" for name in dir(rs)]
    for name in names:  # The list grows as it is read.
        target = reference.find(name)
        if inspect.isclass(target):
            members = {name: getattr(target, name) for name in reference.own_members(target)}
            bases = [base for base in target.__mro__[1:] if not base.__name__.startswith("_")]
            properties = [getattr(member, "fget", getattr(member, "func", None)) for member in members.values()]
            types = [base.__name__ for base in bases]
            types += [kind for field, kind in inspect.get_annotations(target).items() if not field.startswith("_")]
            types += [function.__annotations__["return"] for function in properties if function]
            names += [
                f"{target.__name__}.{method}"
                for method, member in members.items()
                if (inspect.isfunction(member) or inspect.ismethod(member))
                and not any(hasattr(base, method) for base in bases)
            ]
        else:
            types = [target.__annotations__["return"]]
        reached = set(re.findall(r"\w+", str(types))) & CLASSES
        assert reached <= INTERNAL | set(dir(rs)), f"{name} gives a type that cannot be imported from rocshape"
    return names


def test_every_public_name_has_an_entry_and_an_example():
    shown = examples()
    inherited = {"Result.to_dict", "Result.to_frame", "Diagnosis.to_frame", "EmpiricalCurve.to_frame"}  # From `Record`
    assert set(shown) == {*public_names(), *inherited}, "Give each name a heading and an example in nbs/reference/"
    for name, code in shown.items():
        is_class = inspect.isclass(reference.find(name))
        assert code if is_class else f"{name.rpartition('.')[2]}(" in code, f"{name} has no example"


def test_every_entry_explains_every_parameter_and_attribute():
    entries = {name: reference.entry(name) for name in public_names()}
    assert "| `pos_label` | The " in entries["rs.roc"]
    assert "**Returns.** `Archetype`: " in entries["Archetype.from_auc"] and ">>>" not in entries["Archetype.from_auc"]
    blank = {name: re.findall(r"\| `(.*)` \|  \|", entry) for name, entry in entries.items()}
    assert not {name: rows for name, rows in blank.items() if rows}, "Put a comment beside each of these"
    assert not [name for name in entries if not reference.find(name).__doc__]


def test_the_sidebar_lists_every_notebook():
    nbs = ROOT / "nbs"
    sidebar = yaml.safe_load((nbs / "_quarto.yml").read_text())["website"]["sidebar"]["contents"]
    patterns = re.findall(r"[\w/*]+\.ipynb", str(sidebar))
    listed = {path for pattern in patterns for path in list(nbs.glob(pattern)) or [pattern]}
    assert listed == {path for path in nbs.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts}


def anchors(path):
    """The anchors that GitHub gives to the headings of a Markdown file or a notebook."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        text = "\n".join(cell.source for cell in nbformat.reads(text, 4).cells if cell.cell_type == "markdown")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", text)}


@pytest.mark.parametrize("name", ["README.md", "CONTRIBUTING.md"])
def test_every_link_into_the_repository_works(name):
    targets = re.findall(r"""(?:\]\(|src="|href=")([^)"\s]+)""", (ROOT / name).read_text(encoding="utf-8"))
    links = [link for link in map(urlsplit, targets) if not link.scheme]
    assert links
    for link in links:
        path = ROOT / (unquote(link.path) or name)
        assert path.exists(), link.geturl()
        assert not link.fragment or link.fragment in anchors(path), link.geturl()

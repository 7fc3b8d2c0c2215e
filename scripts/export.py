"""Two steps of `nbdev-export` that let the notebooks say each thing once. pyproject.toml names them."""

import ast
import textwrap
from collections.abc import Iterator

from fastcore.docments import _merge_comments  # What `docments` calls; it alone reads source that was never run.
from fastcore.nbio import NbCell

Definition = ast.FunctionDef | ast.ClassDef


def _exported(cell: NbCell) -> list[ast.stmt]:
    return ast.parse(cell.source).body if cell.directives_.keys() & {"export", "exports", "exporti"} else []


def _public(statements: list[ast.stmt]) -> Iterator[Definition]:
    for node in statements:
        if isinstance(node, Definition) and not node.name.startswith("_") and ast.get_docstring(node):
            yield node
        if isinstance(node, ast.ClassDef):  # A private base can hold public methods.
            yield from _public(node.body)


def _section(node: Definition, source: str) -> str:
    """The comments beside a function's parameters or a class's fields, in NumPy's style."""
    comments = _merge_comments([textwrap.dedent(source)], returns=False, args_kwargs=True)
    entries = [
        f"{name}\n{textwrap.fill(text, 100, initial_indent='    ', subsequent_indent='    ')}\n"
        for name, text in comments.items()
        if text and not name.startswith("_") and not text.startswith("type:")
    ]
    title = "Attributes" if isinstance(node, ast.ClassDef) else "Parameters"
    return f"{title}\n{'-' * len(title)}\n{''.join(entries)}".replace("\\", "\\\\") if entries else ""


def document_parameters(cell: NbCell) -> None:
    """Copy the comments into the docstrings, which is where `help`, Jupyter and editors look."""
    lines = cell.source.split("\n")
    for node in _public(_exported(cell)):
        source = "\n".join(cell.source.split("\n")[node.lineno - 1 : node.end_lineno])
        if section := _section(node, source):
            docstring = node.body[0]
            last = lines[docstring.end_lineno - 1].removesuffix('"""').rstrip()
            added = textwrap.indent(f'{section}"""', " " * docstring.col_offset)
            lines[docstring.end_lineno - 1] = f"{last}\n\n{added}" if last else f"\n{added}"
    cell.source = "\n".join(lines)


def declare_names(cell: NbCell) -> None:
    """Write the table of public names out as `__all__` and as imports, which is where type checkers look."""
    for node in _exported(cell):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "_PUBLIC":
            table = ast.literal_eval(node.value)
            imports = "".join(f"    from rocshape.{module} import {names}\n" for module, names in table.items())
            cell.source += f"\n\nif TYPE_CHECKING:\n{imports}\n_all_ = {', '.join(table.values()).split(', ')}"

"""Two steps of `nbdev-export` that let the notebooks say each thing once. pyproject.toml names them."""

import ast
import io
import re
import textwrap
import tokenize
from collections.abc import Iterator
from itertools import count, takewhile

from fastcore.nbio import NbCell

Definition = ast.FunctionDef | ast.ClassDef
UNDERLINE = re.compile(r" *-{3,}")  # The line below a section's title in a docstring


def _exported(cell: NbCell) -> list[ast.stmt]:
    return ast.parse(cell.source).body if cell.directives_.keys() & {"export", "exports", "exporti"} else []


def _public(statements: list[ast.stmt]) -> Iterator[Definition]:
    for node in statements:
        if isinstance(node, Definition) and not node.name.startswith("_") and ast.get_docstring(node):
            yield node
        if isinstance(node, ast.ClassDef):  # A private base can hold public methods.
            yield from _public(node.body)


def _declared(node: Definition) -> dict[int, str]:
    """Return a function's parameters, or a class's fields, by line number."""
    if isinstance(node, ast.ClassDef):
        return {field.lineno: ast.unparse(field.target) for field in node.body if isinstance(field, ast.AnnAssign)}
    arguments = node.args
    in_order = [*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg]
    return {argument.lineno: argument.arg for argument in in_order if argument}


def _descriptions(node: Definition, source: str) -> Iterator[tuple[str, str]]:
    """Yield each parameter or field with its comment: the one beside it, or else the comment lines above it."""
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    comments = {token.start[0]: token for token in tokens if token.type == tokenize.COMMENT}
    whole_lines = {line for line, token in comments.items() if token.line.lstrip().startswith("#")}
    for line, name in _declared(node).items():
        above = takewhile(whole_lines.__contains__, count(line - 1, -1))
        lines = [line] if line in comments else sorted(above)
        text = " ".join(comments[number].string.removeprefix("#").strip() for number in lines)
        if text and not name.startswith("_") and not text.startswith("type:"):
            yield name, text


def _section(node: Definition, source: str) -> str:
    """Return the Parameters or Attributes section in NumPy's style, or nothing if there are no comments."""
    wrapper = textwrap.TextWrapper(100, initial_indent="    ", subsequent_indent="    ")
    entries = "".join(f"{name}\n{wrapper.fill(text)}\n" for name, text in _descriptions(node, source))
    title = "Attributes" if isinstance(node, ast.ClassDef) else "Parameters"
    return f"{title}\n{'-' * len(title)}\n{entries}".replace("\\", "\\\\") if entries else ""


def document_parameters(cell: NbCell) -> None:
    """Copy the comments beside parameters into the docstrings, which is where `help`, Jupyter and editors look.

    The new section goes before the docstring's first section, such as Returns, or else at its end.
    """
    lines = cell.source.split("\n")
    for node in _public(_exported(cell)):
        if section := _section(node, cell.source):
            docstring = node.body[0]
            indent = " " * docstring.col_offset
            added = textwrap.indent(section, indent)
            last = docstring.end_lineno - 1
            underlines = [number for number in range(docstring.lineno, last) if UNDERLINE.fullmatch(lines[number])]
            if underlines:
                heading = underlines[0] - 1
                lines[heading] = f"{added}\n{lines[heading]}"
            else:
                ending = lines[last].removesuffix('"""').rstrip()
                lines[last] = (f"{ending}\n" if ending else "") + f'\n{added}{indent}"""'
    cell.source = "\n".join(lines)


def declare_names(cell: NbCell) -> None:
    """Write the table of public names out as `__all__` and as imports, which is where type checkers look."""
    for node in _exported(cell):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "_PUBLIC":
            table = ast.literal_eval(node.value)
            imports = "".join(f"    from rocshape.{module} import {names}\n" for module, names in table.items())
            cell.source += f"\n\nif TYPE_CHECKING:\n{imports}\n_all_ = {', '.join(table.values()).split(', ')}"

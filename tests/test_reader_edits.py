"""A reader who changes a value in a chapter gets a new result, and never a failed check of the old one."""

import ast
import re
from pathlib import Path

import nbformat
import pytest
from matplotlib import pyplot

pytestmark = pytest.mark.project

BOOK = Path(__file__).resolve().parents[1] / "nbs" / "book"
CHAPTERS = sorted(path.stem for path in BOOK.glob("*.ipynb"))
SUGGESTION = re.compile(r"^- `(\w+) = (.+?)`", re.MULTILINE)

# Beside each chapter's own things to try: other named values, and texts to replace in its code.
OTHER_EDITS = {
    "01_roc_curve": {
        "stats.beta(5, 3)": "stats.norm(1, 0.5)",
        "0.6, 0.5, 0.3]": "0.45, 0.95]",
        "shift = 1": "shift = 2",
    },
    "02_wild_shapes": {"specificity = 0.75": "specificity = 0.9", "d2_negative = (6, 6)": "d2_negative = (2, 3)"},
    "03_beta_family": {"(15.7, 10)": "(9, 2)", "(0.3, 0.5, 0.7)": "(0.1, 0.95)"},
    "04_proof": {"cases = 100_000": "cases = 500", "[5, 1, 0.2]": "[0.5, 3]"},
    "05_how_far": {"tiny = 1e-60": "tiny = 1e-5", "range(1, 21)": "range(1, 6)", "range(40)": "range(5)"},
    "06_curve_family": {"family = np.linspace(1, 6, 12)": "family = [9, 1.5]", "auc = 0.9\n": "auc = 0.5\n"},
    "08_trade_off": {"stats.beta(2, 1)": "stats.beta(5, 1)", "10_000": "300", "repeats = 20": "repeats = 3"},
    "09_shape_to_cause": {"year = 2001": "year = 1999"},
    "10_other_views": {"prevalence=0.1": "prevalence=0.05", "(1.5, 2, 4)": "(1, 3)"},
    "11_counting": {"studies = 4000": "studies = 30"},
}


def with_value(code, name, value):
    """The cells, with the one assignment to `name` changed."""
    assignment = re.compile(rf"^{name} = .*", re.MULTILINE)
    assert sum(len(assignment.findall(cell)) for cell in code) == 1, f"`{name}` must be given its value once"
    return [assignment.sub(lambda _: f"{name} = {value}", cell) for cell in code]


def run(code, monkeypatch):
    """Run every cell, the collapsed ones too, as JupyterLab does."""
    monkeypatch.setenv("IN_TEST", "")  # So that the variable is put back afterwards, whatever a cell does to it
    monkeypatch.delenv("IN_TEST")
    monkeypatch.chdir(BOOK)
    pyplot.switch_backend("agg")
    names = {"__name__": "__main__"}
    for number, cell in enumerate(code):
        exec(compile(cell, f"code cell {number}", "exec"), names)
        pyplot.close("all")
    return names


def read(chapter):
    """A chapter's code, and the values that it suggests."""
    cells = nbformat.read(BOOK / f"{chapter}.ipynb", as_version=4).cells
    (suggestions,) = (cell.source for cell in cells if cell.source.startswith("## Things to try"))
    return [cell.source for cell in cells if cell.cell_type == "code"], dict(SUGGESTION.findall(suggestions))


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_chapter_runs_with_its_values_changed(chapter, monkeypatch):
    code, values = read(chapter)
    assert 2 <= len(values) <= 3
    for name, value in values.items():
        code = with_value(code, name, value)
    for old, new in OTHER_EDITS.get(chapter, {}).items():
        assert any(old in cell for cell in code), old
        code = [cell.replace(old, new) for cell in code]
    names = run(code, monkeypatch)
    for name, value in values.items():  # No later cell has taken the name for something else.
        assert not re.fullmatch(r"[-\d\W_]+", value) or names[name] == ast.literal_eval(value)


def test_the_checks_of_printed_values_still_run_in_the_tests(monkeypatch):
    code = with_value(read("11_counting")[0], "abnormal_scans", [3, 2, 2, 11, 40])
    assert run(code, monkeypatch)["m"] == 58
    with pytest.raises(AssertionError):
        run(["import os; os.environ['IN_TEST'] = '1'", *code], monkeypatch)

"""A reader who changes a value in a chapter gets a new result, or an error that names that value."""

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

# Chapter 9 diagnoses nine pipelines, so these tests give it fewer flights. `nbdev-test` runs it at full size.
SHORTCUTS = {"09_shape_to_cause": {"sample(30_000": "sample(2_000"}}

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
    "10_other_views": {"prevalence=0.1": "prevalence=0.05", "(1.5, 2, 4)": "(1, 3)"},
}

# Each chapter runs once for each of its rows, with all the row's values at once.
EXTREMES = [
    ("01_roc_curve", {"threshold": 0, "shift": 0, "positives": [0.1], "pairs": 1, "cases": 10}),
    ("01_roc_curve", {"threshold": 5, "shift": 10, "negative": "stats.beta(0.5, 50)", "negatives": [0.5, 0.5]}),
    ("02_wild_shapes", {"sensitivity": 0, "specificity": 1, "overlap": 0, "d1_positive": (0.1, 0.1)}),
    ("02_wild_shapes", {"sensitivity": 1, "specificity": 0, "overlap": 1, "d1_negative": (1, 200)}),
    ("03_beta_family", {"a": 0.5, "b": 8, "cases": 20}),
    ("03_beta_family", {"a": 100, "b": 0.5}),
    ("04_proof", {"s": 0.1, "highest_risk": 0.01, "cases": 2000}),
    ("04_proof", {"s": 50, "highest_risk": 2}),
    ("05_how_far", {"a": 2.3, "cases": 20, "tiny": 1}),
    ("05_how_far", {"a": 15, "tiny": 1e-300}),
    ("05_how_far", {"a": 100, "b": 0.5}),
    ("06_curve_family", {"s": 1, "max_fpr": 1, "low_rate": 0, "shape": 1, "cost_fp": 0, "published_auc": 0.5}),
    ("06_curve_family", {"s": 100, "family": [1, 100], "low_rate": 1, "cost_fn": 1e9, "published_auc": 0.999999}),
    ("07_real_models", {"trees": 1, "test_share": 0.99}),
    ("08_trade_off", {"cases": 100, "prevalence": 0.9, "miss_cost": 0.001, "separation": 0, "distortion": 1e-6}),
    ("08_trade_off", {"prevalence": 0.001, "miss_cost": 1e6, "separation": 10, "distortion": 1e6, "repeats": 0}),
    ("09_shape_to_cause", {"broken_input": '"carrier"', "broken_from": '"2013-01-01"', "leak_strength": 1e6}),
    ("09_shape_to_cause", {"broken_from": '"2014-06-01"', "leak_strength": -5}),
    ("10_other_views", {"prevalence": 1e-6, "shape": 1, "stretch": 0}),
    ("10_other_views", {"prevalence": 0.999, "shape": 50, "stretch": 100}),
    ("11_counting", {"abnormal_scans": [0, 0, 0, 0, 9], "normal_scans": [9, 0, 0, 0, 0]}),
    ("11_counting", {"abnormal_scans": [0, 0, 0, 0, 1]}),
    ("11_counting", {"abnormal_scans": [5, 0, 0, 0, 0]}),
]

# A misspelt name or an impossible value: the text to replace, its replacement, and what the error must say.
MISTAKES = [
    ("01_roc_curve", "stats.beta(5, 3)", "stats.beta(5, -3)", "`positive`"),
    ("02_wild_shapes", '"mean texture"', '"mean textur"', "mean textur'"),
    ("02_wild_shapes", "overlap = 1 / 3", "overlap = 2", "`overlap` is 2"),
    ("03_beta_family", "b = 2.3", "b = 0", "is 0. Give a shape above 0"),
    ("05_how_far", "a = 5.2", "a = 1", "`a` is 1 and `b` is 2.3"),
    ("06_curve_family", "published_auc = 0.9", "published_auc = 1", "`auc` is 1"),
    ("07_real_models", 'outcome = "deny"', 'outcome = "denny"', "denny"),
    ("08_trade_off", "miss_cost = 10", "miss_cost = -1", "`cost_fn` is -1"),
    ("09_shape_to_cause", 'broken_input = "hour"', 'broken_input = "huor"', "huor"),
    ("09_shape_to_cause", '"2013-11-16"', '"2013-13-16"', "2013-13-16"),
    ("10_other_views", 'draw("log")', 'draw("lgo")', "'lgo'.*log"),
    ("10_other_views", "prevalence = 0.01", "prevalence = 5", "`prevalence` is 5"),
    ("11_counting", "abnormal_scans = [3,", "abnormal_scans = [-3,", "-3"),
]


def with_value(code, name, value):
    """The cells, with the one assignment to `name` changed."""
    assignment = re.compile(rf"^{name} = .*", re.MULTILINE)
    assert sum(len(assignment.findall(cell)) for cell in code) == 1, f"`{name}` must be given its value once"
    return [assignment.sub(lambda _: f"{name} = {value}", cell) for cell in code]


def with_edits(code, edits):
    """The cells, with each key of `edits` replaced by its value."""
    for old, new in edits.items():
        assert any(old in cell for cell in code), old
        code = [cell.replace(old, new) for cell in code]
    return code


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
    code = [cell.source for cell in cells if cell.cell_type == "code"]
    return with_edits(code, SHORTCUTS.get(chapter, {})), dict(SUGGESTION.findall(suggestions))


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_chapter_runs_with_its_values_changed(chapter, monkeypatch):
    code, values = read(chapter)
    assert 2 <= len(values) <= 3
    for name, value in values.items():
        code = with_value(code, name, value)
    names = run(with_edits(code, OTHER_EDITS.get(chapter, {})), monkeypatch)
    for name, value in values.items():  # No later cell has taken the name for something else.
        assert not re.fullmatch(r"[-\d\W_]+", value) or names[name] == ast.literal_eval(value)


@pytest.mark.parametrize(("chapter", "values"), EXTREMES)
def test_a_chapter_runs_with_extreme_values(chapter, values, monkeypatch):
    code, _ = read(chapter)
    for name, value in values.items():
        code = with_value(code, name, value)
    run(code, monkeypatch)


@pytest.mark.parametrize(("chapter", "old", "new", "message"), MISTAKES)
def test_an_error_names_the_readers_mistake(chapter, old, new, message, monkeypatch):
    code, _ = read(chapter)
    code = with_edits(code, {old: new})
    with pytest.raises((ValueError, KeyError), match=message):
        run(code, monkeypatch)


def test_the_checks_of_printed_values_still_run_in_the_tests(monkeypatch):
    code = with_value(read("04_proof")[0], "highest_risk", 0.1)
    assert run(code, monkeypatch)["calibrated"].auc < 0.7
    with pytest.raises(AssertionError):
        run(["import os; os.environ['IN_TEST'] = '1'", *code], monkeypatch)

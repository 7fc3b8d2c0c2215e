"""What the commands state is true wherever two options meet.

Each case is a seeded file, some options and an aim. Its printed text, its report and its JSON are read back, and every
threshold, count, rate and recommendation in them is worked out again from the rows, by brute force.
"""

import html
import json
import re
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import rocshape as rs
import rocshape.report.page
from rocshape.app.cli import app
from rocshape.measured.aims import Aim

OPTIONS = {
    "direction": "--direction lower",
    "weights": "--weight weight",
    "counts": "--count count",
    "clusters": "--cluster patient",
    "groups": "--by site",
    "bins": "--bins 12",
    "dropped": "--drop-missing",
    "prevalence": "--prevalence 0.05",
}
AIMS = {
    "none": {},
    "equal costs": {"cost_fn": 1},
    "costs": {"cost_fp": 2, "cost_fn": 9},
    "threshold": {"threshold": 0.5555},
    "sensitivity": {"sensitivity": 0.95},
    "specificity": {"specificity": 0.97},
    "ppv": {"ppv": 0.8},
    "budget": {"flag_rate": 0.1},
    "max_fpr": {"max_fpr": 0.05},
    "costs within max_fpr": {"cost_fn": 9, "max_fpr": 0.1},
}
REFUSED = [{"weights", "counts"}, {"clusters", "counts"}, {"clusters", "bins"}]  # Each has a test of its message.
TAKEN = {"diagnose": list(OPTIONS), "compare": [name for name in OPTIONS if name not in ("groups", "bins")]}


class Case(NamedTuple):
    command: str
    options: tuple
    aim: str
    seed: int = 0


def covering(command):
    """Cases in which every option meets every other, and every aim."""
    sets = [chosen for chosen in combinations(TAKEN[command], 4) if not any(pair <= set(chosen) for pair in REFUSED)]
    meets = {(chosen, aim): {*combinations(chosen, 2), *product(chosen, [aim])} for chosen, aim in product(sets, AIMS)}
    unmet = set().union(*meets.values())
    while unmet:
        chosen, aim = max(meets, key=lambda each: len(unmet & meets[each]))
        unmet -= meets[chosen, aim]
        yield Case(command, chosen, aim, seed=len(unmet))


def draw_rows(case):
    """Two models whose curves cross, so that the better one depends on the aim. Scores tie now and then."""
    rng, n = np.random.default_rng(case.seed), 400
    y = rng.random(n) < 0.35
    latent = {"steady": rng.normal(1.1 * y, np.where(y, 0.35, 1)), "bold": rng.normal(1.9 * y, np.where(y, 2, 1))}
    sign = -1 if "direction" in case.options else 1
    rows = pd.DataFrame({name: (1 / (1 + np.exp(sign * (1 - z)))).round(3) for name, z in latent.items()})
    rows = rows.assign(y=y.astype(int), weight=rng.integers(200, 3000, n), count=rng.integers(1, 4, n))
    rows = rows.assign(patient=rng.integers(0, 150, n), site=rng.choice(["north", "south", "west"], n))
    if "dropped" in case.options:
        rows.loc[rng.choice(n, 9, replace=False), "bold"] = np.nan
    return rows


class Truth:
    """One model's rows, and what any threshold does to them."""

    def __init__(self, rows, model, case):
        self.sign = -1 if "direction" in case.options else 1
        self.y, self.score = rows["y"].to_numpy() == 1, rows[model].to_numpy()
        self.cases = rows["count"].to_numpy() if "counts" in case.options else np.ones(len(rows), int)
        self.weight = rows["weight"].to_numpy() if "weights" in case.options else self.cases
        self.aim = AIMS[case.aim]
        self.prevalence = 0.05 if "prevalence" in case.options else np.average(self.y, weights=self.weight)
        self.nobody = self.sign * np.inf

    @property
    def auc(self):
        ahead = self.sign * np.sign(np.subtract.outer(self.score[self.y], self.score[~self.y]))
        return np.average((ahead + 1) / 2, weights=np.outer(self.weight[self.y], self.weight[~self.y]))

    def at(self, threshold):
        flagged, y, share = self.sign * self.score >= self.sign * threshold, self.y, self.prevalence
        tp, fp, fn, tn = (self.weight[each].sum() for each in (flagged & y, flagged & ~y, ~flagged & y, ~flagged & ~y))
        tpr, fpr = tp / (tp + fn), fp / (fp + tn)
        flag_rate = share * tpr + (1 - share) * fpr
        return {
            **{"tp": tp, "fp": fp, "fn": fn, "tn": tn, "positives": tp + fn, "negatives": fp + tn},
            **{"tpr": tpr, "fpr": fpr, "sensitivity": tpr, "specificity": 1 - fpr, "flag_rate": flag_rate},
            "ppv": share * tpr / flag_rate if tp + fp else np.nan,
            "npv": (1 - share) * (1 - fpr) / (1 - flag_rate) if fn + tn else np.nan,
            "cost": self.aim.get("cost_fp", 1) * (1 - share) * fpr + self.aim.get("cost_fn", 1) * share * (1 - tpr),
        }

    def loss(self, threshold):
        """What the aim wants to be small; infinite where the threshold breaks the aim's limit."""
        point, aim, slack = self.at(threshold), self.aim, 1e-9
        reaches = all(point[rate] >= aim[rate] - slack for rate in aim.keys() & {"sensitivity", "specificity", "ppv"})
        within = point["fpr"] <= aim.get("max_fpr", 1) + slack and point["flag_rate"] <= aim.get("flag_rate", 1) + slack
        if not (reaches and within):
            return np.inf
        if "flag_rate" in aim:
            return -point["flag_rate"]  # A budget is there to be spent.
        return point["cost"] if "cost_fn" in aim else point["fpr"] if "sensitivity" in aim else 1 - point["tpr"]

    @property
    def best_threshold(self):
        return min([self.nobody, *np.unique(self.score)], key=self.loss)

    @property
    def least_loss(self):
        return self.loss(self.best_threshold)

    def read(self, cutoff):
        """The threshold that a text such as ">= 0.3" states."""
        if "nobody" in cutoff:
            return self.nobody
        assert cutoff[:2] == (">=" if self.sign > 0 else "<="), "the direction"
        return float(cutoff[2:])


def assert_shown(text, value, what):
    """A printed number is the value, to its last digit."""
    if np.isnan(value):
        assert not re.search(r"\d", text), what
        return
    number, decimals, percent = re.search(r"([\d,]+(?:\.(\d+))?)(%?)", text).groups("")
    gap = abs(float(number.replace(",", "")) - value * (100 if percent else 1))
    assert gap <= (1 if text[0] in "<>" else 0.5001) * 10.0 ** -len(decimals), f"{what}: {text} for {value}"


COLUMNS = {
    **{"Caught": "tp", "Missed": "fn", "Wrongly flagged": "fp", "Cost per case": "cost", "PPV": "ppv", "NPV": "npv"},
    **{"Sensitivity": "tpr", "Positives caught": "tpr", "Specificity": "specificity", "Flag rate": "flag_rate"},
    **{"Negatives wrongly flagged": "fpr"},
    **{"Caught (weight)": "tp", "Missed (weight)": "fn", "Wrongly flagged (weight)": "fp"},
}
NUMBER = r"([<>]?[\d,.]*\d%?)"
SENTENCES = {
    f"catches {NUMBER} of the {NUMBER} positives \\({NUMBER}\\), misses {NUMBER}": "tp positives tpr fn",
    f"wrongly flags {NUMBER} of the {NUMBER} negatives \\({NUMBER}\\)": "fp negatives fpr",
    f"catches {NUMBER} of the positives, and wrongly flags {NUMBER} of the negatives": "tpr fpr",
    f"misses all {NUMBER} positives": "positives",
    f"{NUMBER} of the flags are right": "ppv",
    f"{NUMBER} of the cases are flagged": "flag_rate",
    f"the cost is {NUMBER} a case": "cost",
}
ORDER = r"(?:Use “(\w+)”, and flag when its score is|Flag when \w+) ([<>]= [\d.]*\d)|Flag (nobody|everybody)"


def printed_rows(text):
    """The rows of the tables in a terminal, each under its headings."""
    for paragraph in text.split("\n\n"):
        heading, *rows = (re.split(r" {2,}", line.strip()) for line in paragraph.split("\n"))
        yield from (dict(zip(heading, row, strict=True)) for row in rows if len(row) == len(heading) > 1)


def plain(markup):
    return " ".join(html.unescape(re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", markup)).split())


def report_rows(page):
    for table in re.findall(r"(?s)<table.*?</table>", page):
        rows = [re.findall(r"(?s)<t[hd]\b.*?</t[hd]>", row) for row in table.split("<tr")[1:]]
        yield from (dict(zip(map(plain, rows[0]), map(plain, row), strict=True)) for row in rows[1:])


def check_tables(rows, truths):
    """Check every row that states a threshold, and count them."""
    rows = [row for row in rows if "Threshold" in row]
    for row in rows:
        truth = truths[row.get("Model", "bold")]
        point = truth.at(truth.read(row["Threshold"]))
        assert row.keys() & COLUMNS, f"unknown headings: {row}"
        for heading in row.keys() & COLUMNS:
            assert_shown(row[heading], point[COLUMNS[heading]], heading)
    return len(rows)


def check_choice(truth, threshold, case):
    """A threshold is the best for the aim. Bins leave fewer to choose from, but the aim's limit still holds."""
    if "threshold" in truth.aim:
        assert "bins" in case.options or truth.at(threshold)["tp"] == truth.at(truth.aim["threshold"])["tp"]
    elif "bins" in case.options:
        assert truth.loss(threshold) < np.inf or threshold == truth.nobody, "the aim's limit"
    elif truth.aim:
        assert truth.loss(threshold) == pytest.approx(truth.least_loss), "the best threshold"


def check_recommended(model, truths):
    if "flag_rate" in truths[model].aim:  # Ties can leave the models with unequal shares of one budget.
        precisions = {name: truth.at(truth.best_threshold)["ppv"] for name, truth in truths.items()}
        assert precisions[model] == pytest.approx(max(precisions.values())), "the recommended model"
    elif "threshold" not in truths[model].aim:
        best = min(truth.least_loss for truth in truths.values())
        assert truths[model].least_loss == pytest.approx(best), "the recommended model"


def check_advice(text, truths, case):
    order = re.search(ORDER, text)
    if case.aim == "none":
        assert not order, "an order that nobody asked for"
        return
    if not order:  # At one threshold, each model may be better on one rate; or no model meets the aim.
        assert case.command == "compare" and "No model is recommended" in text
        assert case.aim == "threshold" or all(t.least_loss >= t.loss(t.nobody) for t in truths.values()), text
        return
    model, cutoff, whom = order.groups()
    truth = truths[model or "bold"]
    threshold = -truth.nobody if whom == "everybody" else truth.read(cutoff or whom)
    check_choice(truth, threshold, case)
    if model:
        check_recommended(model, truths)
    if "This is the threshold that was given" in text:
        assert threshold == truth.aim["threshold"], "the given threshold"
    point, stated = truth.at(threshold), set()
    for sentence, names in SENTENCES.items():
        if found := re.search(sentence, text[order.start() :]):
            for shown, name in zip(found.groups(), names.split(), strict=True):
                assert_shown(shown, point[name], name)
            stated.update(names.split())
    assert stated >= ({"tpr", "fpr", "ppv"} if cutoff else set()) and stated, f"unread: {text[order.start() :]}"


def check_sample(found, truth, case):
    counts = [truth.cases[truth.y].sum(), truth.cases[~truth.y].sum()]
    assert [found["n_pos"], found["n_neg"]] == counts, "the cases"
    low, high = found["auc_bounds"] if "bins" in case.options else [found["auc"]] * 2
    assert low - 1e-12 <= truth.auc <= high + 1e-12, "the area"


def check_point(point, truth, case):
    threshold = truth.nobody if point["flags_nobody"] else point["threshold"]
    assert point["prevalence_given"] == ("prevalence" in case.options), "whether the prevalence was given"
    expected = truth.at(threshold)
    for name in [name for name in expected if name not in ("positives", "negatives")]:
        assert point[name] == (None if np.isnan(expected[name]) else pytest.approx(expected[name])), name
    check_choice(truth, threshold, case)


def check_json(found, rows, truths, case):
    assert found["source"]["n_dropped"] == 9 * ("dropped" in case.options)
    for model in found.get("models", [found]):
        truth = truths[model.get("name", "bold")]
        check_sample(model, truth, case)
        check_point(model["threshold"], truth, case)
    assert len(found.get("groups", [])) == 3 * ("groups" in case.options)
    for group in found.get("groups", []):
        check_sample(group, Truth(rows[rows["site"] == group["group"]], "bold", case), case)
    if found.get("recommended"):
        assert case.aim != "none", "a recommendation that nobody asked for"
        check_recommended(found["recommended"], truths)


def check(case, folder):
    rows, models = draw_rows(case), ["bold", "steady"] if case.command == "compare" else ["bold"]
    rows.to_csv(folder / "rows.csv", index=False)
    rows = rows.dropna()
    truths = {model: Truth(rows, model, case) for model in models}
    options = [f"--score {model}" for model in models] + [OPTIONS[name] for name in case.options]
    options += [f"--{name.replace('_', '-')} {value}" for name, value in AIMS[case.aim].items()]

    def run(*more):
        arguments = [case.command, str(folder / "rows.csv"), "--label", "y", *" ".join(options).split(), *more]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    text, page = run("--report", str(folder / "report.html")), (folder / "report.html").read_text()
    check_json(json.loads(run("--json")), rows, truths, case)
    check_advice(" ".join(text.split()), truths, case)
    check_advice(plain(page), truths, case)
    assert check_tables(printed_rows(text), truths) or case.aim != "none"
    assert check_tables(report_rows(page), truths) >= 2
    assert "bins" not in case.options or "A regular shape" not in text, "a verdict on checks that were not run"


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    """Drawing would take most of the time."""
    monkeypatch.setattr(rocshape.report.page, "_figure", lambda *_: "")


@pytest.mark.parametrize(
    "case", [*covering("diagnose"), *covering("compare")], ids=lambda case: "-".join([case[0], *case[1], case[2]])
)
def test_every_statement_is_true(case, tmp_path):
    check(case, tmp_path)


def changed(kind, name, change):
    """Make an attribute of a class wrong, whether it is a field or a property."""

    def plant(monkeypatch):
        def read(self, asked):
            value = object.__getattribute__(self, asked)
            return change(self, value) if asked == name else value

        monkeypatch.setattr(kind, "__getattribute__", read, raising=False)

    return plant


def larger_area(comparison, _):
    return max(comparison.curves, key=lambda name: comparison.curves[name].auc)


FAULTS = {
    "the recommended model": (changed(rs.Comparison, "recommended", larger_area), (), "specificity"),
    "an order that nobody": (changed(Aim, "is_open", lambda *_: False), (), "none"),
    "the given threshold": (changed(rs.OperatingPoint, "moved", lambda *_: False), ("bins",), "threshold"),
    "tp": (changed(rs.OperatingPoint, "tp", lambda _, tp: tp / 1600), ("weights",), "costs"),
    "whether the prevalence": (
        changed(rs.OperatingPoint, "prevalence_given", lambda *_: False),
        ("prevalence",),
        "ppv",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault, tmp_path, monkeypatch):
    plant, options, aim = FAULTS[fault]
    case = Case("compare" if "model" in fault else "diagnose", options, aim)
    check(case, tmp_path)
    plant(monkeypatch)
    with pytest.raises(AssertionError, match=f"^{fault}"):
        check(case, tmp_path)

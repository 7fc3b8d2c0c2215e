"""What the commands state is true wherever two options meet.

Each case is a seeded file, some options and a target. Its printed text, its report and its JSON are read back, and
every threshold, count, rate, gate and recommendation in them is worked out again from the rows, by brute force.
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
from rocshape.measured.targets import Target

OPTIONS = {
    "direction": "--direction lower",
    "weights": "--weight weight",
    "counts": "--count count",
    "clusters": "--cluster patient",
    "groups": "--by site",
    "bins": "--bins 12",
    "dropped": "--drop-missing",
    "prevalence": "--prevalence 0.05",
    "censoring": "--time time --horizon 5",
}
TARGETS = {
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
# Each of these has a test of its error message elsewhere.
REFUSED = [{"weights", "counts"}, {"clusters", "counts"}, {"clusters", "bins"}]
REFUSED += [{"censoring", "counts"}, {"censoring", "bins"}]
TAKEN = {"diagnose": list(OPTIONS), "compare": [name for name in OPTIONS if name not in ("groups", "bins")]}


class Case(NamedTuple):
    command: str
    options: tuple
    target: str
    seed: int = 0


def covering(command):
    """Cases in which every option meets every other, and every target."""
    sets = [chosen for chosen in combinations(TAKEN[command], 4) if not any(pair <= set(chosen) for pair in REFUSED)]
    meets = {
        (chosen, target): {*combinations(chosen, 2), *product(chosen, [target])}
        for chosen, target in product(sets, TARGETS)
    }
    unmet = set().union(*meets.values())
    while unmet:
        chosen, target = max(meets, key=lambda each: len(unmet & meets[each]))
        unmet -= meets[chosen, target]
        yield Case(command, chosen, target, seed=len(unmet))


def draw_rows(case):
    """Two models whose curves cross, so that the better one depends on the target. Scores tie now and then."""
    rng, n = np.random.default_rng(case.seed), 400
    y = rng.random(n) < 0.35
    latent = {"steady": rng.normal(1.1 * y, np.where(y, 0.35, 1)), "bold": rng.normal(1.9 * y, np.where(y, 2, 1))}
    sign = -1 if "direction" in case.options else 1
    rows = pd.DataFrame({name: (1 / (1 + np.exp(sign * (1 - z)))).round(3) for name, z in latent.items()})
    rows = rows.assign(y=y.astype(int), weight=rng.integers(200, 3000, n), count=rng.integers(1, 4, n))
    rows = rows.assign(patient=rng.integers(0, 150, n), site=rng.choice(["north", "south", "west"], n))
    if "censoring" in case.options:  # Follow-up is shortest in the north, so one censoring curve cannot serve all.
        event_time = np.where(y, rng.uniform(0, 5, n), rng.uniform(5, 15, n))
        follow_up = rng.uniform(1, np.where(rows["site"] == "north", 8, 20))
        rows = rows.assign(time=np.minimum(event_time, follow_up), y=(event_time <= follow_up).astype(int))
    if "dropped" in case.options:
        rows.loc[rng.choice(n, 9, replace=False), "bold"] = np.nan
    return rows


def censoring_weights(time, event, weight):
    """One over the Kaplan-Meier probability of staying in follow-up until each case's outcome at time 5 is known."""
    at_risk = (time >= time[:, None]) @ weight
    stays = np.where(event, 1, 1 - weight / at_risk)
    followed = np.where(time < np.minimum(time, 5)[:, None], stays, 1).prod(axis=1)
    return (event | (time > 5)) / followed


class Truth:
    """One model's rows, and what any threshold does to them. A group's rows are given the truth of the `whole`."""

    def __init__(self, rows, model, case, whole=None):
        self.sign = -1 if "direction" in case.options else 1
        self.y, self.score = rows["y"].to_numpy() == 1, rows[model].to_numpy()
        self.cases = rows["count"].to_numpy() if "counts" in case.options else np.ones(len(rows), int)
        self.weight = rows["weight"].to_numpy() if "weights" in case.options else self.cases
        self.target = TARGETS[case.target]
        self.sampling_weight = self.weight
        if "censoring" in case.options:
            factor = censoring_weights(rows["time"].to_numpy(), self.y, self.weight)
            self.y = self.y & (rows["time"].to_numpy() <= 5)
            self.weight = self.weight * factor
            self.cases = self.cases * (factor > 0)
        self.in_use = self.weight  # The weights, with the classes rescaled to any prevalence that is given
        self.prevalence_given = "prevalence" in case.options
        if self.prevalence_given:
            in_sample = np.average((whole or self).y, weights=(whole or self).weight)
            self.in_use = self.weight * np.where(self.y, 0.05 / in_sample, 0.95 / (1 - in_sample))
        self.prevalence = np.average(self.y, weights=self.in_use)
        self.nobody = self.sign * np.inf

    @property
    def auc(self):
        ahead = self.sign * np.sign(np.subtract.outer(self.score[self.y], self.score[~self.y]))
        return np.average((ahead + 1) / 2, weights=np.outer(self.weight[self.y], self.weight[~self.y]))

    def mean_over_all_rows(self, values):
        """A mean that needs no labels uses the censored rows too, unless the classes have to be rescaled."""
        return np.average(values, weights=self.in_use if self.prevalence_given else self.sampling_weight)

    @property
    def observed_expected(self):
        return self.prevalence / self.mean_over_all_rows(self.score)

    @property
    def average_precision(self):
        positives = self.y & (self.weight > 0)
        return np.average([self.at(score)["ppv"] for score in self.score[positives]], weights=self.weight[positives])

    def at(self, threshold):
        flagged, y, share = self.sign * self.score >= self.sign * threshold, self.y, self.prevalence
        tp, fp, fn, tn = (self.weight[each].sum() for each in (flagged & y, flagged & ~y, ~flagged & y, ~flagged & ~y))
        tpr, fpr = tp / (tp + fn), fp / (fp + tn)
        flagged_share = share * tpr + (1 - share) * fpr
        return {
            **{"tp": tp, "fp": fp, "fn": fn, "tn": tn, "positives": tp + fn, "negatives": fp + tn},
            **{"tpr": tpr, "fpr": fpr, "sensitivity": tpr, "specificity": 1 - fpr},
            "flag_rate": self.mean_over_all_rows(flagged),
            "ppv": share * tpr / flagged_share if tp + fp else np.nan,
            "npv": (1 - share) * (1 - fpr) / (1 - flagged_share) if fn + tn else np.nan,
            "cost": self.target.get("cost_fp", 1) * (1 - share) * fpr
            + self.target.get("cost_fn", 1) * share * (1 - tpr),
        }

    def loss(self, threshold):
        """The quantity to minimize. It is infinite where the threshold breaks the target's limit."""
        point, target, slack = self.at(threshold), self.target, 1e-9
        reaches = all(
            point[rate] >= target[rate] - slack for rate in target.keys() & {"sensitivity", "specificity", "ppv"}
        )
        within = (
            point["fpr"] <= target.get("max_fpr", 1) + slack
            and point["flag_rate"] <= target.get("flag_rate", 1) + slack
        )
        if not (reaches and within):
            return np.inf
        if "flag_rate" in target:
            return -point["flag_rate"]  # A budget is there to be spent.
        return point["cost"] if "cost_fn" in target else point["fpr"] if "sensitivity" in target else 1 - point["tpr"]

    @property
    def best_threshold(self):
        return min([self.nobody, *np.unique(self.score)], key=self.loss)

    @property
    def least_loss(self):
        return self.loss(self.best_threshold)

    def read(self, cutoff):
        """The threshold that a text such as "≥ 0.3" states."""
        if "nobody" in cutoff:
            return self.nobody
        assert cutoff[0] == ("≥" if self.sign > 0 else "≤"), "the direction"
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
    f"{NUMBER} of the flagged cases are positive": "ppv",
    f"{NUMBER} of the cases are flagged": "flag_rate",
    f"the cost is {NUMBER} per case": "cost",
}
ORDER = (
    r"(?:[Uu]se “(\w+)”, and )?[Ff]lags? (?:a case when (?:its score|“\w+”) is ([≥≤] [\d.]*\d)|(nobody|everybody)\.)"
)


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
    """A threshold is the best for the target. Bins leave fewer to choose from, but its limit still holds."""
    if "threshold" in truth.target:
        assert "bins" in case.options or truth.at(threshold)["tp"] == truth.at(truth.target["threshold"])["tp"]
    elif "bins" in case.options:
        assert truth.loss(threshold) < np.inf or threshold == truth.nobody, "the target's limit"
    elif truth.target:
        assert truth.loss(threshold) == pytest.approx(truth.least_loss), "the best threshold"


def check_recommended(model, truths):
    if "flag_rate" in truths[model].target:  # Ties can leave the models with unequal shares of one budget.
        precisions = {name: truth.at(truth.best_threshold)["ppv"] for name, truth in truths.items()}
        assert precisions[model] == pytest.approx(max(precisions.values())), "the recommended model"
    elif "threshold" not in truths[model].target:
        best = min(truth.least_loss for truth in truths.values())
        assert truths[model].least_loss == pytest.approx(best), "the recommended model"


def check_advice(text, truths, case):
    order = re.search(ORDER, text)
    if case.target == "none":
        assert not order, "an order that nobody asked for"
        return
    if not order:  # A comparison at given thresholds has only its table. Otherwise no model meets the target.
        assert case.command == "compare", text
        assert case.target == "threshold" or all(t.least_loss >= t.loss(t.nobody) for t in truths.values()), text
        return
    model, cutoff, whom = order.groups()
    truth = truths[model or "bold"]
    threshold = -truth.nobody if whom == "everybody" else truth.read(cutoff or whom)
    check_choice(truth, threshold, case)
    if model:
        check_recommended(model, truths)
    if "The given threshold flags" in text:
        assert threshold == truth.target["threshold"], "the given threshold"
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
    assert low - 1e-12 <= truth.auc <= high + 1e-12, "the AUC"


def check_point(point, truth, case):
    threshold = truth.nobody if point["flags_nobody"] else point["threshold"]
    assert point["prevalence_given"] == ("prevalence" in case.options), "whether the prevalence was given"
    expected = truth.at(threshold)
    for name in [name for name in expected if name not in ("positives", "negatives")]:
        assert point[name] == (None if np.isnan(expected[name]) else pytest.approx(expected[name])), name
    check_choice(truth, threshold, case)


def check_group(group, truth, threshold, case):
    expected = {"prevalence": truth.prevalence, "mean_score": truth.mean_over_all_rows(truth.score)}
    if "direction" not in case.options:
        expected["observed_expected"] = truth.observed_expected
    if threshold is not None:
        expected |= {name: truth.at(threshold)[name] for name in ("flag_rate", "sensitivity", "specificity", "ppv")}
    for name, value in expected.items():
        assert group[name] == (None if np.isnan(value) else pytest.approx(value)), f"a group's {name}"


def check_json(found, rows, truths, case):
    assert found["source"]["n_dropped"] == 9 * ("dropped" in case.options)
    for model in found.get("models", [found]):
        truth = truths[model.get("name", "bold")]
        check_sample(model, truth, case)
        check_point(model["threshold"], truth, case)
    assert len(found.get("groups", [])) == 3 * ("groups" in case.options)
    for group in found.get("groups", []):
        truth = Truth(rows[rows["site"] == group["group"]], "bold", case, whole=truths["bold"])
        check_sample(group, truth, case)
        if "bins" not in case.options:
            check_group(group, truth, found["group_threshold"], case)
    if "metrics" in found and case.command == "diagnose" and "bins" not in case.options:
        assert found["metrics"]["average_precision"] == pytest.approx(truths["bold"].average_precision), "precision"
    if found.get("recommended"):
        assert case.target != "none", "a recommendation with no target, though the curves cross"
        check_recommended(found["recommended"], truths)


def run_three_ways(case, folder, options, status=0):
    """Run a command on the folder's rows.csv, and return its printed text, its report and its JSON."""
    options = [*options, *(OPTIONS[name] for name in case.options)]
    options += [f"--{name.replace('_', '-')} {value}" for name, value in TARGETS[case.target].items()]

    def run(*more):
        arguments = [case.command, str(folder / "rows.csv"), "--label", "y", *" ".join(options).split(), *more]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stdout

    text = run("--report", str(folder / "report.html"))
    return text, (folder / "report.html").read_text(), json.loads(run("--json"))


def check(case, folder):
    rows, models = draw_rows(case), ["bold", "steady"] if case.command == "compare" else ["bold"]
    rows.to_csv(folder / "rows.csv", index=False)
    rows = rows.dropna()
    truths = {model: Truth(rows, model, case) for model in models}
    text, page, data = run_three_ways(case, folder, [f"--score {model}" for model in models])
    check_json(data, rows, truths, case)
    check_advice(" ".join(text.split()), truths, case)
    check_advice(plain(page), truths, case)
    check_tables(printed_rows(text), truths)
    assert check_tables(report_rows(page), truths) >= 2
    assert "bins" not in case.options or "No fault found in the ROC curve" not in text, (
        "a verdict on checks that were not run"
    )


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    """Drawing would take most of the time."""
    monkeypatch.setattr(rocshape.report.page, "_figure", lambda *_: "")


@pytest.mark.parametrize(
    "case", [*covering("diagnose"), *covering("compare")], ids=lambda case: "-".join([case[0], *case[1], case[2]])
)
def test_every_statement_is_true(case, tmp_path):
    check(case, tmp_path)


CROSSED = [
    tuple(name for name in names if name) for names in product(["", "censoring", "prevalence"], ["", "clusters"])
] + [("censoring", "prevalence", "clusters")]


def check_gate(outputs, passes):
    """The three outputs give one outcome in the same words, and a failed gate comes before any other verdict."""
    text, page, data = outputs
    assert data["gate"]["passed"] == passes
    message = data["gate"]["message"].replace("`", "")
    assert message.startswith("Gate passed" if passes else "Gate failed")
    for shown in " ".join(text.replace("`", "").split()), plain(page):
        assert message in shown
        assert passes or "AUC" not in shown[: shown.index(message)]


@pytest.mark.parametrize(("options", "passes"), [*product(CROSSED, [False]), (CROSSED[-1], True)], ids=str)
def test_a_gate_on_one_model_uses_the_interval_that_is_shown(options, passes, tmp_path):
    case = Case("diagnose", (*options, "groups"), "budget")
    rows = draw_rows(case)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    truths = {"bold": Truth(rows, "bold", case)}
    limit = round(truths["bold"].auc - (0.15 if passes else 0.01), 2)  # The interval reaches about 0.06 to each side.
    outputs = run_three_ways(case, tmp_path, [f"--score bold --min-auc {limit}"], status=0 if passes else 1)
    check_gate(outputs, passes)
    data = outputs[2]
    check_json(data, rows, truths, case)
    assert list(data["gate"]["intervals"].values()) == [data["auc_interval"]]


CHALLENGERS = {  # How a challenger is made from the baseline's scores, and whether it should pass
    "identical": (lambda score, rng: score, True),
    "inverted": (lambda score, rng: 1 - score, False),
    "shuffled": (lambda score, rng: rng.permutation(score), False),
}


@pytest.mark.parametrize("options", CROSSED, ids="-".join)
@pytest.mark.parametrize(
    ("challenger", "target"), [("identical", "budget"), ("inverted", "none"), ("shuffled", "budget")]
)
def test_a_gate_passes_only_a_challenger_that_is_good_enough(options, challenger, target, tmp_path):
    case = Case("compare", options, target)
    make, passes = CHALLENGERS[challenger]
    rows = draw_rows(case)
    rows.assign(new=make(rows["bold"], np.random.default_rng(0)).round(3)).to_csv(tmp_path / "rows.csv", index=False)
    arguments = ["--score bold --score new --baseline bold --margin 0.01"]
    text, page, data = outputs = run_three_ways(case, tmp_path, arguments, status=0 if passes else 1)
    check_gate(outputs, passes)
    if not passes:
        assert data["recommended"] != "new" and "use “new”" not in f"{' '.join(text.split())} {plain(page)}".lower()
        gated = data["gate"]["intervals"]["new"]
        in_table = data["standings"][data["gate"]["measure"]]["behind"]["new"]
        assert [gated["low"], gated["high"]] == pytest.approx([-in_table["high"], -in_table["low"]])


def changed(kind, name, change):
    """Make an attribute of a class wrong, whether it is a field or a property."""

    def plant(monkeypatch):
        def read(self, asked):
            value = object.__getattribute__(self, asked)
            return change(self, value) if asked == name else value

        monkeypatch.setattr(kind, "__getattribute__", read, raising=False)

    return plant


def larger_auc(comparison, _):
    return max(comparison.curves, key=lambda name: comparison.curves[name].auc)


FAULTS = {
    "the recommended model": (changed(rs.Comparison, "recommended", larger_auc), (), "specificity"),
    "an order that nobody": (changed(Target, "is_open", lambda *_: False), (), "none"),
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
    plant, options, target = FAULTS[fault]
    case = Case("compare" if "model" in fault else "diagnose", options, target)
    check(case, tmp_path)
    plant(monkeypatch)
    with pytest.raises(AssertionError, match=f"^{fault}"):
        check(case, tmp_path)

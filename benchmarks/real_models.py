"""Do real models' ROC curves tend to the archetype? Run: python benchmarks/real_models.py

Needs the `dev` extra. nbs/book/07_real_models.ipynb and 10_other_views.ipynb read the results.

The protocol, which was fixed before any curve was seen:

Rows      Each task of real_tasks.py, cut to 40,000 rows at random, is split in half within each class. Models learn
          from one half. Every model of a task is scored on the whole of the other half.
Settings  The richest is gradient boosting on all variables and all training rows. Three levers are lowered from there,
          one at a time, to a low and a middle level:
            variables  the best 2, then the geometric mean of 2 and all (ranked on the training rows);
            model      naive Bayes, then logistic regression;
            examples   100 rows, then the geometric mean of 100 and all.
Control   For each task, scores drawn from a true archetype with the richest model's s and the same class sizes.
Measures  distance  the largest perpendicular distance from the matched archetype, as `diagnose` reports it;
          departs   whether `diagnose` finds it significantly above 0.01;
          real      the root mean square distance with the noise taken out (see `real_distance`).
Families  For the richest model and the control, five families are fitted by least largest distance. Each is measured
          on the rows that it was fitted to, and, to charge for parameters, on one half after a fit to the other.
Verdicts  1. Rich models are archetypal as a rule, unless more than 5% depart (one-sided binomial test at 0.05).
          2. A lever matters if `real` differs between its low level and the richest setting (two-sided Wilcoxon
             signed-rank test over the tasks, at 0.05 / 3).
          3. A family beats the archetype if it is nearer on the other half in more tasks than not (two-sided sign
             test, at 0.05 / 4).

A second question came later. Its rule was fixed before any of its readings was seen:

Readings  For the richest model and the control: average precision, precision at recalls of 50% and 10%, and
          sensitivity at false positive rates of 10%, 1% and 0.1%, wherever 10 negatives or more lie beyond that rate.
          Each is predicted from the AUC and the prevalence alone, by the archetype and by the equal-variance
          binormal curve.
Verdict   A curve predicts a reading, unless it is outside the reading's 95% CI in more than 5% of the tasks
          (one-sided binomial test at 0.05).
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from real_tasks import TASKS, Task, load
from scipy.special import ndtri
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import rocshape as rs
from rocshape.base.curves import to_view
from rocshape.inference.fits import distance_to, fit_beta, fit_binormal, fit_family, match_archetype, signed_distance
from rocshape.table.counts import CountTable

RESULTS = Path(__file__).parent / "results"
MOST_ROWS = 40_000
ALONG = np.linspace(0, 1, 201)  # Positions along the diagonal

MODELS = {
    "small tree": lambda: DecisionTreeClassifier(max_depth=3, min_samples_leaf=20, random_state=0),
    "naive Bayes": lambda: GaussianNB(var_smoothing=1e-3),
    "logistic regression": lambda: LogisticRegression(max_iter=1000),
    "gradient boosting": lambda: HistGradientBoostingClassifier(
        learning_rate=0.05, max_iter=400, max_leaf_nodes=15, early_stopping=True, random_state=0
    ),
}

FAMILIES: dict[str, Callable[[CountTable], rs.Curve]] = {
    "archetype": lambda table: (
        fit_family(table, lambda root: rs.Archetype(1 + root**2), [np.sqrt(matched(table).s - 1)]).curve
    ),
    "equal-variance binormal": lambda table: fit_family(table, rs.BinormalCurve, [2**0.5 * ndtri(table.auc)]).curve,
    "power": lambda table: (
        fit_family(  # y = x ** alpha
            table, lambda log: rs.BetaCurve(float(np.exp(log)), 1.0), [np.log(1 / table.auc - 1 + 1e-4)]
        ).curve
    ),
    "binormal": lambda table: fit_binormal(table).curve,
    "beta": lambda table: fit_beta(table).curve,
}


def train(make: Callable[[], BaseEstimator], features: pd.DataFrame, y: pd.Series) -> Pipeline:
    numbers = features.select_dtypes("number").columns
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()), numbers),
        remainder=OneHotEncoder(max_categories=20, handle_unknown="infrequent_if_exist", sparse_output=False),
    )
    return make_pipeline(prepare, make()).fit(features, y)


def log_odds(model: Pipeline, features: pd.DataFrame) -> np.ndarray:
    """The model's ranking, without the ties that rounding a probability to 0 or 1 would add."""
    if hasattr(model, "decision_function"):
        return model.decision_function(features)
    return model[-1].predict_joint_log_proba(model[0].transform(features)) @ [-1, 1]


def some_rows(y: pd.Series, count: int) -> pd.Index:
    return y.index if count >= len(y) else train_test_split(y.index, train_size=count, stratify=y, random_state=0)[0]


def score_task(task: Task) -> dict[str, np.ndarray]:
    """The held-out labels, then each setting's scores for the same rows, and the sizes behind the richest."""
    features, y = load(task)
    rows = some_rows(y, MOST_ROWS)
    learn, held = train_test_split(rows, test_size=0.5, stratify=y[rows], random_state=0)

    def worth(column: str) -> float:
        alone = features.loc[learn, [column]]
        return rs.roc_auc(y[learn], train(MODELS["small tree"], alone, y[learn]).predict_proba(alone)[:, 1])

    best = sorted(features.columns, key=worth, reverse=True)
    richest = {"model": "gradient boosting", "variables": len(best), "examples": len(learn)}
    settings = {
        "richest": {},
        "variables low": {"variables": 2},
        "variables middle": {"variables": round(np.sqrt(2 * len(best)))},
        "model low": {"model": "naive Bayes"},
        "model middle": {"model": "logistic regression"},
        "examples low": {"examples": 100},
        "examples middle": {"examples": round(np.sqrt(100 * len(learn)))},
    }
    scores = {"y": y[held].to_numpy(), "variables": np.array(len(best))}
    for name, lowered in settings.items():
        setting = richest | lowered
        used, columns = some_rows(y[learn], setting["examples"]), best[: setting["variables"]]
        scores[name] = log_odds(
            train(MODELS[setting["model"]], features.loc[used, columns], y[used]), features.loc[held, columns]
        )
    return scores


def matched(table: CountTable) -> rs.Archetype:
    """The archetype of the same AUC: the diagonal below 0.5, and the top left corner, near enough, at 1."""
    return match_archetype(table) or rs.Archetype(1 if table.auc < 0.5 else 20)


def halves(y: np.ndarray, score: np.ndarray, splits: int, rng: np.random.Generator) -> Iterator[list[CountTable]]:
    for _ in range(splits):
        order = np.lexsort([rng.random(len(y)), y])
        yield [rs.roc(y[half], score[half]).table for half in (order[::2], order[1::2])]


def gaps(table: CountTable) -> np.ndarray:
    """The corners' signed distances from the matched archetype, at even steps along the diagonal."""
    return np.interp(ALONG, (table.fpr + table.tpr) / 2, signed_distance(table.fpr, table.tpr, matched(table)))


def real_distance(y: np.ndarray, score: np.ndarray, rng: np.random.Generator) -> float:
    """Two halves of the rows share the true gap and not the noise, so their gaps' product estimates its square.

    The estimate can fall below zero, and its root keeps that sign, so that noise is not counted as distance.
    """
    square = np.mean([gaps(first) * gaps(second) for first, second in halves(y, score, 20, rng)])
    return float(np.copysign(np.sqrt(abs(square)), square))


def compare_families(y: np.ndarray, score: np.ndarray, rng: np.random.Generator) -> dict[str, float]:
    whole, pairs, row = rs.roc(y, score).table, list(halves(y, score, 4, rng)), {}
    for name, fit in FAMILIES.items():
        row[f"{name}, same rows"] = distance_to(whole, fit(whole)).distance
        crossed = [distance_to(pair[1 - side], fit(pair[side])).distance for pair in pairs for side in (0, 1)]
        row[f"{name}, other half"] = float(np.mean(crossed))
    return row


def readings(curve: rs.EmpiricalCurve) -> Iterator[dict]:
    """Each reading with its interval, and what two symmetric curves of the same AUC predict for it."""
    guesses = {"archetype": matched(curve.table), "binormal": rs.BinormalCurve(2**0.5 * ndtri(curve.auc))}
    share = curve.prevalence

    def row(name: str, measured: list[float], predict: Callable[[rs.Curve], float]) -> dict:
        seen = dict(zip(["measured", "low", "high"], measured, strict=True))
        return {"reading": name} | seen | {family: predict(guess) for family, guess in guesses.items()}

    def precision(recall: float, specificity: float) -> float:
        return float(to_view("pr", 1 - specificity, recall, share)[1])

    mean = curve.average_precision_interval()
    yield row("average precision", [mean.estimate, *mean], lambda guess: guess.average_precision_at(share))
    for recall in (0.5, 0.1):
        found = curve.specificity_at(recall)
        seen = [precision(recall, specificity) for specificity in (found.estimate, *found)]
        # On a symmetric curve, the specificity at a sensitivity is the sensitivity at that specificity.
        yield row(f"precision at a recall of {recall:.0%}", seen, lambda g, at=recall: precision(at, g.tpr_at(1 - at)))
    for fpr in (0.1, 0.01, 0.001):
        if fpr * curve.n_neg >= 10:
            found, name = curve.sensitivity_at(1 - fpr), f"sensitivity at a false positive rate of {100 * fpr:g}%"
            yield row(name, [found.estimate, *found], lambda guess, at=fpr: guess.tpr_at(at))


def study_task(scores: dict[str, np.ndarray], rng: np.random.Generator) -> Iterator[dict]:
    y, variables = scores.pop("y"), int(scores.pop("variables"))
    s = matched(rs.roc(y, scores["richest"]).table).s
    scores["control"] = rng.beta(np.where(y, s, 1), np.where(y, 1, s))
    for setting, score in scores.items():
        diagnosis = rs.diagnose(y, score)
        curve, shape = diagnosis.curve, diagnosis.shape
        row = {"setting": setting, "n_pos": curve.n_pos, "n_neg": curve.n_neg, "auc": curve.auc}
        row["findings"] = " ".join(finding.code for finding in diagnosis.findings)
        row |= {"departs": bool(shape and shape.departs), "real": real_distance(y, score, rng)}
        if shape:
            row |= {"distance": shape.distance, "noise": shape.noise}
        if setting in ("richest", "control"):
            row |= compare_families(y, score, rng) | {"readings": list(readings(curve))}
        if setting == "richest":  # Enough to draw the curve: its height above the diagonal, in thousandths
            lift = np.interp(ALONG[::4], (curve.fpr + curve.tpr) / 2, (curve.tpr - curve.fpr) / 2)
            row |= {"s": s, "variables": variables, "lift": " ".join(f"{1000 * value:.0f}" for value in lift)}
        yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the models' scores between runs")
    cache, rows = parser.parse_args().cache, []
    for number, (name, task) in enumerate(TASKS.items()):
        saved = cache and cache / f"{task.source.replace('/', '-')}.npz"
        scores = dict(np.load(saved)) if saved and saved.exists() else score_task(task)
        if saved:
            cache.mkdir(parents=True, exist_ok=True)
            np.savez(saved, **scores)
        rows += [{"task": name} | row for row in study_task(scores, np.random.default_rng(number))]
        print(f"{number + 1} of {len(TASKS)}: {name}", flush=True)
    RESULTS.mkdir(exist_ok=True)
    read = [{"task": row["task"], "setting": row["setting"]} | one for row in rows for one in row.pop("readings", [])]
    for name, table in [("real_models", rows), ("real_readings", read)]:
        pd.DataFrame(table).round(5).to_csv(RESULTS / f"{name}.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    with threadpool_limits(1):  # The tables are small, and sums then come out the same on any number of cores.
        main()

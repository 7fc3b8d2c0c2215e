"""Test whether real models' ROC curves tend to the archetype.

    python benchmarks/real_models.py

It needs the `dev` extra, and writes real_models.csv and real_readings.csv in benchmarks/results/, for chapters 7 and
10 of the book. This protocol was fixed before any curve was seen:

Rows      Each task of real_tasks.py is cut to 40,000 rows at random, and split in half within each class. The models
          are trained on one half. Every model of a task is scored on the whole of the other half.
Settings  The full model ("richest") is gradient boosting on all variables and all training rows. Three conditions are
          then weakened, one at a time, to a low and a middle setting:
            variables  the best 2, then the geometric mean of 2 and all (ranked on the training rows);
            model      naive Bayes, then logistic regression;
            examples   100 rows, then the geometric mean of 100 and all.
Control   For each task, scores are drawn from a true archetype with the full model's s and the same class sizes.
Measures  distance  the largest perpendicular distance from the archetype of the same AUC, as `diagnose` reports it;
          departs   whether `diagnose` finds that distance significantly above 0.01;
          real      the root mean square distance, corrected for sampling error (see `corrected_distance`).
Families  For the full model and the control, five families of curves are fitted by minimizing the largest distance.
          Each is measured on the rows that it was fitted to. It is also fitted to one half of the rows and measured
          on the other half, so that extra parameters give no advantage by overfitting.
Tests     1. Full models are archetypal as a rule, unless more than 5% depart (one-sided binomial test at 0.05).
          2. A condition matters if `real` differs between its low setting and the full model (two-sided Wilcoxon
             signed-rank test over the tasks, at 0.05 / 3).
          3. A family beats the archetype if it is nearer on the other half in most tasks (two-sided sign test, at
             0.05 / 4).

A second question was added later: does the AUC predict other metrics? Its protocol was fixed before any of those
metrics was seen:

Metrics   For the full model and the control: average precision, precision at recalls of 50% and 10%, and sensitivity
          at false positive rates of 10%, 1% and 0.1%, if at least 10 negatives are flagged at that rate. Each is
          predicted from the AUC and the prevalence alone, by the archetype and by the equal-variance binormal curve.
Test      A curve predicts a metric, unless its prediction is outside the metric's 95% confidence interval in more than
          5% of the tasks (one-sided binomial test at 0.05).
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
    """Return the model's log odds. Probabilities would add ties, because some round to 0 or 1."""
    if hasattr(model, "decision_function"):
        return model.decision_function(features)
    return model[-1].predict_joint_log_proba(model[0].transform(features)) @ [-1, 1]


def some_rows(y: pd.Series, count: int) -> pd.Index:
    return y.index if count >= len(y) else train_test_split(y.index, train_size=count, stratify=y, random_state=0)[0]


def score_task(task: Task) -> dict[str, np.ndarray]:
    """Return the held-out labels, the number of variables, and each setting's scores for the held-out rows."""
    features, y = load(task)
    rows = some_rows(y, MOST_ROWS)
    training, held_out = train_test_split(rows, test_size=0.5, stratify=y[rows], random_state=0)

    def auc_alone(column: str) -> float:
        alone = features.loc[training, [column]]
        return rs.roc_auc(y[training], train(MODELS["small tree"], alone, y[training]).predict_proba(alone)[:, 1])

    best = sorted(features.columns, key=auc_alone, reverse=True)
    richest = {"model": "gradient boosting", "variables": len(best), "examples": len(training)}
    settings = {
        "richest": {},
        "variables low": {"variables": 2},
        "variables middle": {"variables": round(np.sqrt(2 * len(best)))},
        "model low": {"model": "naive Bayes"},
        "model middle": {"model": "logistic regression"},
        "examples low": {"examples": 100},
        "examples middle": {"examples": round(np.sqrt(100 * len(training)))},
    }
    scores = {"y": y[held_out].to_numpy(), "variables": np.array(len(best))}
    for name, lowered in settings.items():
        setting = richest | lowered
        used, columns = some_rows(y[training], setting["examples"]), best[: setting["variables"]]
        scores[name] = log_odds(
            train(MODELS[setting["model"]], features.loc[used, columns], y[used]), features.loc[held_out, columns]
        )
    return scores


def matched(table: CountTable) -> rs.Archetype:
    """Return the archetype with the same AUC. An AUC below 0.5 gets the diagonal, and an AUC of 1 gets s = 20."""
    return match_archetype(table) or rs.Archetype(1 if table.auc < 0.5 else 20)


def halves(y: np.ndarray, score: np.ndarray, splits: int, rng: np.random.Generator) -> Iterator[list[CountTable]]:
    for _ in range(splits):
        order = np.lexsort([rng.random(len(y)), y])
        yield [rs.roc(y[half], score[half]).table for half in (order[::2], order[1::2])]


def gaps(table: CountTable) -> np.ndarray:
    """The corners' signed distances from the matched archetype, at even steps along the diagonal."""
    return np.interp(ALONG, (table.fpr + table.tpr) / 2, signed_distance(table.fpr, table.tpr, matched(table)))


def corrected_distance(y: np.ndarray, score: np.ndarray, rng: np.random.Generator) -> float:
    """Estimate the root mean square distance between the true curve and its archetype.

    Two halves of the rows have the same true gap and independent sampling errors, so the product of their gaps
    estimates the square of the true gap. The product can be negative. Its root keeps that sign, so that sampling error
    is not counted as distance.
    """
    square = np.mean([gaps(first) * gaps(second) for first, second in halves(y, score, 20, rng)])
    return float(np.copysign(np.sqrt(abs(square)), square))


def compare_families(y: np.ndarray, score: np.ndarray, rng: np.random.Generator) -> dict[str, float]:
    whole, pairs, row = rs.roc(y, score).table, list(halves(y, score, 4, rng)), {}
    for name, fit in FAMILIES.items():
        row[f"{name}, same rows"] = distance_to(whole, fit(whole)).distance
        cross_validated = [distance_to(pair[1 - side], fit(pair[side])).distance for pair in pairs for side in (0, 1)]
        row[f"{name}, other half"] = float(np.mean(cross_validated))
    return row


def metric_rows(curve: rs.EmpiricalCurve) -> Iterator[dict]:
    """Yield each metric with its CI, and the values that two symmetric curves with the same AUC predict for it."""
    predictors = {"archetype": matched(curve.table), "binormal": rs.BinormalCurve(2**0.5 * ndtri(curve.auc))}
    share = curve.prevalence

    def row(name: str, measured: list[float], predict: Callable[[rs.Curve], float]) -> dict:
        seen = dict(zip(["measured", "low", "high"], measured, strict=True))
        return {"reading": name} | seen | {family: predict(predictor) for family, predictor in predictors.items()}

    def precision(recall: float, specificity: float) -> float:
        return float(to_view("pr", 1 - specificity, recall, share)[1])

    mean = curve.average_precision_interval()
    yield row("average precision", [mean.estimate, *mean], lambda predictor: predictor.average_precision_at(share))
    for recall in (0.5, 0.1):
        found = curve.specificity_at(recall)
        seen = [precision(recall, specificity) for specificity in (found.estimate, *found)]
        # On a symmetric curve, the specificity at a sensitivity is the sensitivity at that specificity.
        yield row(f"precision at a recall of {recall:.0%}", seen, lambda g, at=recall: precision(at, g.tpr_at(1 - at)))
    for fpr in (0.1, 0.01, 0.001):
        if fpr * curve.n_neg >= 10:
            found, name = curve.sensitivity_at(1 - fpr), f"sensitivity at a false positive rate of {100 * fpr:g}%"
            yield row(name, [found.estimate, *found], lambda predictor, at=fpr: predictor.tpr_at(at))


def study_task(scores: dict[str, np.ndarray], rng: np.random.Generator) -> Iterator[dict]:
    y, variables = scores.pop("y"), int(scores.pop("variables"))
    s = matched(rs.roc(y, scores["richest"]).table).s
    scores["control"] = rng.beta(np.where(y, s, 1), np.where(y, 1, s))
    for setting, score in scores.items():
        diagnosis = rs.diagnose(y, score)
        curve, shape = diagnosis.curve, diagnosis.shape
        row = {"setting": setting, "n_pos": curve.n_pos, "n_neg": curve.n_neg, "auc": curve.auc}
        row["findings"] = " ".join(finding.code for finding in diagnosis.findings)
        row |= {"departs": bool(shape and shape.departs), "real": corrected_distance(y, score, rng)}
        if shape:
            row |= {"distance": shape.distance, "noise": shape.noise}
        if setting in ("richest", "control"):
            row |= compare_families(y, score, rng) | {"readings": list(metric_rows(curve))}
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
    metrics = [
        {"task": row["task"], "setting": row["setting"]} | one for row in rows for one in row.pop("readings", [])
    ]
    for name, table in [("real_models", rows), ("real_readings", metrics)]:
        pd.DataFrame(table).round(5).to_csv(RESULTS / f"{name}.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    with threadpool_limits(1):  # The tables are small, and sums then come out the same on any number of cores.
        main()

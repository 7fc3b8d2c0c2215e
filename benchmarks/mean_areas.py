"""Measure the coverage of the confidence intervals for averaged AUCs, and the false alarms on healthy classes.

    python benchmarks/mean_areas.py [STUDY ...]

Each study is seeded, and writes benchmarks/results/mean_areas_STUDY.csv. With no argument, all of them run.
"""

import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

import rocshape as rs

Rows = Iterator[dict[str, Any]]
Rng = np.random.Generator
SAMPLES = 500
AVERAGES = [("macro", "ovr"), ("weighted", "ovr"), ("micro", "ovr"), ("macro", "ovo"), ("weighted", "ovo")]


def true_averages(means: np.ndarray, shares: np.ndarray) -> list[float]:
    """Return the true `AVERAGES`, if class b's scores in column a are normal with the mean `means[b, a]`."""
    diagonal, others = means.diagonal(), 1 - np.eye(len(shares))
    pairs = ndtr((diagonal[:, None] - means.T) / np.sqrt(2)) * others
    rest = pairs @ shares / (1 - shares)
    pooled = ndtr((diagonal[:, None, None] - means) / np.sqrt(2)) * others * shares[:, None] / (len(shares) - 1)
    both = (shares[:, None] + shares) * others
    micro = shares @ pooled.sum(axis=(1, 2))
    return [rest.mean(), rest @ shares, micro, pairs.sum() / others.sum(), (pairs * both).sum() / both.sum()]


def noise(rows: int, n_classes: int, rng: Rng) -> np.ndarray:
    """Return standard normal columns that add up to 0 in each row, like centred logits."""
    z = rng.normal(size=(rows, n_classes))
    return (z - z.mean(axis=1, keepdims=True)) * np.sqrt(n_classes / (n_classes - 1))


def classes(rng: Rng) -> Rows:
    """The coverage for averages over classes.

    The smallest class has 20 cases on average. A clustered sample has 30 or more clusters of unequal size, with a
    correlation of 0.6 within each.
    """
    designs = ["equal classes", "unequal classes", "weights", "clusters of one class", "mixed clusters"]
    for n_classes, auc, design in product([3, 8], [0.75, 0.97], designs):
        shares = np.geomspace(1, 1 if design == "equal classes" or "clusters" in design else 8, n_classes)
        shares, shift = shares / shares.sum(), np.sqrt(2) * ndtri(auc)
        means = shift * (np.diag(np.linspace(0.8, 1.3, n_classes)) + 0.3 * np.eye(n_classes, k=1))
        truths, covered = true_averages(means, shares), []
        for _ in range(SAMPLES):
            draws = {"mixed clusters": 30, "clusters of one class": 10 * n_classes}.get(design, round(20 / shares[0]))
            draw = np.repeat(np.arange(draws), rng.geometric(1 / 8, draws) if "clusters" in design else 1)
            y = rng.choice(n_classes, len(draw), p=shares)[draw if design == "clusters of one class" else slice(None)]
            scores = (
                means[y]
                + np.sqrt(0.6) * noise(draws, n_classes, rng)[draw]
                + np.sqrt(0.4) * noise(len(y), n_classes, rng)
            )
            weight = rng.lognormal(0, 0.7, len(y)) if design == "weights" else None
            cluster = draw if "clusters" in design else None
            curves = rs.roc_classes(y, scores, range(n_classes), sample_weight=weight, cluster=cluster, logits=False)
            covered.append([truth in curves.auc_interval(*kind) for truth, kind in zip(truths, AVERAGES, strict=True)])
        for kind, coverage in zip(AVERAGES, np.mean(covered, axis=0), strict=True):
            cell = {"classes": n_classes, "auc": auc, "design": design, "average": " ".join(kind)}
            yield cell | {"samples": SAMPLES, "coverage": coverage}


def within(rng: Rng) -> Rows:
    """The coverage for the average AUC within groups.

    Groups have 20 cases on average, and different mean scores. With 10 or more groups, their true AUCs differ too.
    """
    for groups, sizes, auc in product([3, 10, 30, 300], ["equal", "skewed"], [0.7, 0.95]):
        shift_sd = 0.7 * (groups >= 10)
        intervals_by_average: dict[str, list[Any]] = {"pairs": [], "groups": []}
        for _ in range(SAMPLES):
            extra = np.full(groups, 18) if sizes == "equal" else rng.lognormal(2.4, 1, groups).astype(int)
            by = np.r_[np.arange(groups), np.arange(groups), np.repeat(np.arange(groups), extra)]
            y = np.r_[np.ones(groups), np.zeros(groups), rng.random(extra.sum()) < 0.3]
            shifts = rng.normal(ndtri(auc) * np.sqrt(2 + shift_sd**2), shift_sd, groups)
            score = rng.normal(size=len(y)) + y * shifts[by] + rng.normal(size=groups)[by]
            for average, intervals in intervals_by_average.items():
                intervals.append(rs.within_auc(y, score, by, average=average))
        for average, intervals in intervals_by_average.items():
            yield {"groups": groups, "sizes": sizes, "auc": auc, "average": average, "samples": SAMPLES} | {
                "coverage": np.mean([auc in interval for interval in intervals]),
                "width": np.mean([interval.high - interval.low for interval in intervals]),
                "estimate_sd": np.std([interval.estimate for interval in intervals]),
            }


def findings(rng: Rng) -> Rows:
    """Diagnose healthy normal scores, and the same scores with two columns swapped."""
    for n_classes, per_class, auc in product([3, 10], [30, 300], [0.75, 0.95]):
        y, alarms, noticed, samples = np.arange(n_classes * per_class) % n_classes, 0, 0, 50
        for _ in range(samples):
            scores = noise(len(y), n_classes, rng) + np.sqrt(2) * ndtri(auc) * np.eye(n_classes)[y]
            alarms += any(item.needs_action for item in rs.diagnose(rs.roc_classes(y, scores, logits=False)).findings)
            noticed += (
                rs.roc_classes(y, scores[:, [1, 0, *range(2, n_classes)]], logits=False).likely_labels is not None
            )
        cell = {"classes": n_classes, "cases_each": per_class, "auc": auc, "samples": samples}
        yield cell | {"false_alarms": alarms / samples, "swap_noticed": noticed / samples}


STUDIES = {study.__name__: study for study in (classes, within, findings)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(STUDIES):
        sys.exit(f"No study is called {unknown.pop()!r}. Choose from: {', '.join(STUDIES)}.")
    for name in sys.argv[1:] or STUDIES:
        path = Path(__file__).parent / "results" / f"mean_areas_{name}.csv"
        pd.DataFrame(STUDIES[name](np.random.default_rng(0))).to_csv(path, index=False, float_format="%.4g")
        print(f"Wrote {path.name}", flush=True)

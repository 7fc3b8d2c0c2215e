"""Measure the coverage of the confidence intervals (CIs) and the confidence band, and the power of planned studies.

    python benchmarks/coverage.py [STUDY ...]

Coverage is the share of samples in which a 95% CI contains the true value. Each study is seeded, and writes
benchmarks/results/coverage_STUDY.csv. With no argument, all of them run.
"""

import sys
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.integrate import quad
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

import rocshape as rs

Rows = Iterator[dict[str, Any]]
Rng = np.random.Generator

# The positives' standard deviation (SD) divided by the negatives', for each shape that has normal scores
SD_RATIOS = {"normal": 1, "SD ratio 2": 2, "SD ratio 3": 3, "SD ratio 0.5": 0.5, "five ratings": 1}
SHAPES = [*SD_RATIOS, "exponential", "hidden positives"]
WEIGHTS = ["random weights", "low scores undersampled", "high scores undersampled"]
RATING_CUTS = np.array([0, 0.02, 0.1, 0.3, 0.6, 1])  # As false positive rates


class Population:
    """A true ROC curve, from which samples are drawn.

    A case's *placement* is the share of negatives that outrank it. A ROC curve depends only on ranks, so minus the
    placement serves as the score.
    """

    def __init__(self, shape: str, auc: float) -> None:
        self.shape = shape
        self.continuous_auc = auc  # Before the scores are cut into any ratings
        self.sd_ratio = SD_RATIOS.get(shape, 1)
        self.shift = ndtri(auc) * np.hypot(1, self.sd_ratio)
        self.auc = self.area_to(1) if shape == "five ratings" else auc

    def tpr(self, fpr: Any) -> Any:
        if self.shape == "exponential":  # Both classes have exponential scores.
            return fpr ** (1 / self.continuous_auc - 1)
        if self.shape == "hidden positives":  # Some positives outrank every negative, and the rest look like negatives.
            return 1 - 2 * (1 - self.continuous_auc) * (1 - fpr)
        if self.shape == "five ratings":
            return np.interp(fpr, RATING_CUTS, ndtr(self.shift + ndtri(RATING_CUTS)))
        return ndtr((self.shift + ndtri(fpr)) / self.sd_ratio)

    def fpr(self, tpr: Any) -> Any:
        if self.shape == "exponential":
            return tpr ** (self.continuous_auc / (1 - self.continuous_auc))
        if self.shape == "hidden positives":
            return 1 - (1 - tpr) / (2 * (1 - self.continuous_auc))  # Below 0 for the positives that outrank all
        if self.shape == "five ratings":
            return np.interp(tpr, self.tpr(RATING_CUTS), RATING_CUTS)
        return ndtr(self.sd_ratio * ndtri(tpr) - self.shift)

    def area_to(self, fpr: float) -> float:
        return quad(self.tpr, 0, fpr, points=RATING_CUTS[fpr > RATING_CUTS][1:], limit=200)[0]

    def sample(self, m: int, n: int, rng: Rng, weights: str = "none") -> rs.EmpiricalCurve:
        """Draw m positives and n negatives. An undersampled case is drawn a fifth as often, and has a weight of 5."""
        by_score = weights.endswith("undersampled")
        classes, sample_weight = [], []
        for size, placement_at in [(m, self.fpr), (n, lambda share: share)]:
            placement = placement_at(rng.random(size * 12 if by_score else size))
            if by_score:
                weight = np.where((placement > 0.2) == (weights == "low scores undersampled"), 5.0, 1.0)
                kept = np.flatnonzero(rng.random(len(placement)) * weight < 1)[:size]
                placement = placement[kept]
                sample_weight += list(weight[kept])
            classes.append(RATING_CUTS.searchsorted(placement) if self.shape == "five ratings" else placement)
        score = -np.concatenate(classes)
        if weights == "random weights":
            sample_weight = list(rng.lognormal(size=len(score)))
        return rs.roc(np.arange(len(score)) < len(classes[0]), score, sample_weight=sample_weight or None)


def settings(shapes: list[str], aucs: list[float], sizes: list[tuple[int, int]], weights: list[str]) -> Rows:
    for shape, auc, (m, n), design in product(shapes, aucs, sizes, weights):
        yield {"shape": shape, "auc": auc, "n_pos": m, "n_neg": n, "weights": design}


def draw(setting: dict[str, Any], samples: int, rng: Rng) -> tuple[Population, list[rs.EmpiricalCurve]]:
    truth = Population(setting["shape"], setting["auc"])
    return truth, [truth.sample(setting["n_pos"], setting["n_neg"], rng, setting["weights"]) for _ in range(samples)]


def coverage_and_width(name: str, intervals: list[Any], true: float) -> dict[str, float]:
    """Return the share of the intervals that contain the true value, and their mean width."""
    low, high = np.array([tuple(interval) for interval in intervals]).T
    return {f"{name}_coverage": np.mean((low <= true) & (true <= high)), f"{name}_width": np.mean(high - low)}


def _auc_rows(grid: Rows, samples: int, methods: list[str], rng: Rng) -> Rows:
    for setting in grid:
        truth, curves = draw(setting, samples, rng)
        row = setting | {"samples": samples}
        for method in methods:
            intervals = [curve.auc_interval(method=method, n_resamples=500, rng=rng) for curve in curves]
            row |= coverage_and_width(method, intervals, truth.auc)
        yield row


def plain_auc(rng: Rng) -> Rows:
    """The default CI for the AUC and Wald's CI, with no weights or clusters."""
    sizes = [(20, 20), (20, 400), (50, 50), (500, 500)]
    grid = settings(SHAPES, [0.6, 0.8, 0.9, 0.98], sizes, ["none"])
    return _auc_rows(grid, 2000, ["score", "delong"], rng)


def bootstrap(rng: Rng) -> Rows:
    """The percentile bootstrap, beside the default CI and Wald's CI."""
    grid = settings(["normal"], [0.6, 0.8, 0.9, 0.98], [(20, 20), (50, 50)], ["none"])
    return _auc_rows(grid, 600, ["score", "delong", "bootstrap"], rng)


def weighted(rng: Rng) -> Rows:
    """The CIs for the AUC, with sampling weights."""
    grid = settings(["normal", "SD ratio 2"], [0.6, 0.8, 0.9, 0.98], [(20, 20), (50, 1000), (500, 500)], WEIGHTS)
    return _auc_rows(grid, 1000, ["score", "delong"], rng)


def _curve_settings(aucs: list[float]) -> Rows:
    shapes = ["normal", "SD ratio 2", "exponential", "five ratings"]
    yield from settings(shapes, aucs, [(20, 20), (20, 400), (100, 100), (2000, 2000)], ["none"])
    yield from settings(["normal"], aucs, [(100, 100), (1000, 1000)], WEIGHTS)


def band(rng: Rng) -> Rows:
    """The confidence band. It is drawn with straight lines, so it is also checked midway between its points."""
    for setting in _curve_settings([0.7, 0.95]):
        truth, curves = draw(setting, 400, rng)
        covered, widths = [], []
        for result in (curve.band() for curve in curves):
            fpr, low, high = (np.r_[ends, (ends[1:] + ends[:-1]) / 2] for ends in (result.fpr, result.low, result.high))
            true = truth.tpr(fpr)
            covered.append(((low <= true) & (true <= high)).all())
            widths.append(np.trapezoid(result.high - result.low, result.fpr))
        yield setting | {"samples": len(curves), "band_coverage": np.mean(covered), "band_width": np.mean(widths)}


def parts(rng: Rng) -> Rows:
    """The CIs for two partial AUCs, for the sensitivity at a specificity, and for the reverse."""
    for setting in _curve_settings([0.7, 0.95]):
        truth, curves = draw(setting, 600, rng)
        middle = truth.area_to(0.3) - truth.area_to(0.1)
        yield {
            **setting,
            "samples": len(curves),
            **coverage_and_width("partial", [curve.partial_auc_interval(0.1) for curve in curves], truth.area_to(0.1)),
            **coverage_and_width("range", [curve.partial_auc_over(specificity=(0.7, 0.9)) for curve in curves], middle),
            **coverage_and_width("sensitivity", [curve.sensitivity_at(0.9) for curve in curves], truth.tpr(0.1)),
            **coverage_and_width("specificity", [curve.specificity_at(0.9) for curve in curves], 1 - truth.fpr(0.9)),
        }


def shape(rng: Rng) -> Rows:
    """The CI for the archetype's parameter s, with continuous scores and with five ratings."""
    for s, size, ratings in product([1.5, 3], [20, 200], [False, True]):
        y, intervals = np.arange(2 * size) < size, []
        for _ in range(1000):
            score = np.r_[rng.beta(s, 1, size), rng.beta(1, s, size)]
            intervals.append(rs.roc(y, np.floor(5 * score) if ratings else score).s_interval())
        covered = np.mean([s in interval for interval in intervals])
        yield {"s": s, "n_pos": size, "n_neg": size, "ratings": ratings, "samples": 1000, "s_coverage": covered}


def clustered_sample(
    clusters: int, equal: bool, kind: str, correlation: float, shift: float, rng: Rng
) -> tuple[Any, Any, Any]:
    """Return labels, normal scores and each row's cluster. Cluster sizes are 10, or lognormal with a mean near 10."""
    sizes = np.full(clusters, 10) if equal else np.ceil(rng.lognormal(1.9, 0.9, clusters)).astype(int)
    cluster = np.repeat(np.arange(clusters), sizes)
    y = cluster % 2 == 0 if kind == "one class" else rng.random(len(cluster)) < 0.4
    shared = rng.normal(size=clusters)[cluster] * np.where(y & (kind == "both classes, opposite shifts"), -1, 1)
    return y, shift * y + correlation**0.5 * shared + (1 - correlation) ** 0.5 * rng.normal(size=len(y)), cluster


def clusters(rng: Rng) -> Rows:
    """The CIs and the band for clustered rows. Each class's scores are still normal, so the true curve is known."""
    kinds, samples = ["one class", "both classes, same shift", "both classes, opposite shifts"], 500
    designs = [(30, True, False), (30, False, False), (30, False, True), (100, False, False)]
    for (count, equal, weights), kind, correlation, auc in product(designs, kinds, [0, 0.5, 0.9], [0.7, 0.93]):
        truth, curves, ignoring_clusters = Population("normal", auc), [], []
        for _ in range(samples):
            y, score, cluster = clustered_sample(count, equal, kind, correlation, truth.shift, rng)
            weight = rng.uniform(0.2, 2, count)[cluster] * rng.uniform(0.5, 2, len(y)) if weights else None
            curves.append(rs.roc(y, score, cluster=cluster, sample_weight=weight))
            ignoring_clusters.append(rs.roc(y, score, sample_weight=weight).auc_interval())
        bands = [curve.band() for curve in curves[:100]]
        yield {
            **{"clusters": count, "equal": equal, "weights": weights, "kind": kind, "correlation": correlation},
            **{"auc": auc, "samples": samples},
            **coverage_and_width("ignored", ignoring_clusters, auc),
            **coverage_and_width("auc", [curve.auc_interval() for curve in curves], auc),
            **coverage_and_width("partial", [curve.partial_auc_interval(0.2) for curve in curves], truth.area_to(0.2)),
            **coverage_and_width("sensitivity", [curve.sensitivity_at(0.8) for curve in curves], truth.tpr(0.2)),
            "band_coverage": np.mean(
                [np.all((b.low <= truth.tpr(b.fpr)) & (truth.tpr(b.fpr) <= b.high)) for b in bands]
            ),
        }


def _binormal(aucs: list[float], correlation: float, sd_ratio: float, plan: Any, rng: Rng) -> tuple[Any, Any]:
    """Return labels, and one row of normal scores for each AUC."""
    y = np.arange(plan.n_pos + plan.n_neg) < plan.n_pos
    noise = correlation**0.5 * rng.normal(size=len(y)) + (1 - correlation) ** 0.5 * rng.normal(size=(len(aucs), len(y)))
    return y, np.where(y, sd_ratio * noise + np.hypot(1, sd_ratio) * ndtri(aucs)[:, None], noise)


def _paired_z(y: Any, scores: Any) -> float:
    """Return DeLong's statistic for two paired AUCs, computed from ranks."""
    ranks = rankdata(scores, axis=1)
    pos, neg = (np.subtract(*(ranks[:, k] - rankdata(scores[:, k], axis=1))) / (~k).sum() for k in (y, ~y))
    return pos.mean() / np.sqrt(pos.var(ddof=1) / len(pos) + neg.var(ddof=1) / len(neg))


def power(rng: Rng) -> Rows:
    # The true AUC, the AUC that it is tested against, and the models' correlation (None if there is one model)
    """Plan a study for a power of 80%, then simulate the study and count how often its test is significant."""
    hypotheses = [(0.6, 0.5, None), (0.8, 0.5, None), (0.8, 0.7, None), (0.95, 0.85, None)]
    hypotheses += [(0.8, 0.7, 0), (0.85, 0.8, 0.7), (0.95, 0.85, 0.5), (0.9, 0.7, 0.5)]
    for (auc, other, correlation), (prevalence, sd_ratio) in product(hypotheses, [(0.5, 1), (0.1, 1), (0.1, 2)]):
        design = {"prevalence": prevalence, "sd_ratio": sd_ratio}
        if correlation is None:
            plan = rs.auc_sample_size(auc, null_auc=other, **design)
            studies = (_binormal([auc], 0, sd_ratio, plan, rng) for _ in range(2000))
            rejected = [other not in rs.roc(y, scores[0]).auc_interval() for y, scores in studies]
        else:
            plan = rs.difference_sample_size(auc, other, correlation=correlation, **design)
            studies = (_binormal([auc, other], correlation, sd_ratio, plan, rng) for _ in range(2000))
            rejected = [abs(_paired_z(y, scores)) > ndtri(0.975) for y, scores in studies]
        yield {
            "test": "one AUC" if correlation is None else "difference",
            "auc": auc,
            "against": other,
            "correlation": correlation,
            **design,
            **{"n_pos": plan.n_pos, "n_neg": plan.n_neg, "power": plan.power},
            "samples": 2000,
            "simulated": np.mean(rejected),
        }


STUDIES: dict[str, Callable[[Rng], Rows]] = {
    "auc": plain_auc,
    **{study.__name__: study for study in (bootstrap, weighted, band, parts, shape, clusters, power)},
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(STUDIES):
        sys.exit(f"No study is called {unknown.pop()!r}. Choose from: {', '.join(STUDIES)}.")
    for name in sys.argv[1:] or STUDIES:
        path = Path(__file__).parent / "results" / f"coverage_{name}.csv"
        path.parent.mkdir(exist_ok=True)
        pd.DataFrame(STUDIES[name](np.random.default_rng(0))).to_csv(path, index=False, float_format="%.4g")
        print(f"Wrote {path.name}", flush=True)

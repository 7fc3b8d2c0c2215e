"""Measure how often the intervals and the band hold the truth, and whether planned studies reach their power.

    python benchmarks/coverage.py [STUDY ...]

Each study is seeded, and writes benchmarks/results/coverage_STUDY.csv. With no argument, all of them run.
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

SPREADS = {"normal": 1, "spread x2": 2, "spread x3": 3, "spread /2": 0.5, "five ratings": 1}
SHAPES = [*SPREADS, "skewed", "hidden positives"]
WEIGHTS = ["unrelated", "low scores heavy", "high scores heavy"]
RATING_CUTS = np.array([0, 0.02, 0.1, 0.3, 0.6, 1])  # As false positive rates


class Population:
    """A true curve. A case's score is minus the share of negatives that outrank it, which loses no generality."""

    def __init__(self, shape: str, area: float) -> None:
        self.shape, self.strength = shape, area
        self.spread = SPREADS.get(shape, 1)
        self.shift = ndtri(area) * np.hypot(1, self.spread)
        self.auc = self.area_to(1) if shape == "five ratings" else area

    def tpr(self, fpr: Any) -> Any:
        if self.shape == "skewed":  # Exponential scores
            return fpr ** (1 / self.strength - 1)
        if self.shape == "hidden positives":  # Some are obvious, and the rest look exactly like negatives.
            return 1 - 2 * (1 - self.strength) * (1 - fpr)
        if self.shape == "five ratings":
            return np.interp(fpr, RATING_CUTS, ndtr(self.shift + ndtri(RATING_CUTS)))
        return ndtr((self.shift + ndtri(fpr)) / self.spread)

    def fpr(self, tpr: Any) -> Any:
        if self.shape == "skewed":
            return tpr ** (self.strength / (1 - self.strength))
        if self.shape == "hidden positives":
            return 1 - (1 - tpr) / (2 * (1 - self.strength))  # Below 0 for the obvious ones
        if self.shape == "five ratings":
            return np.interp(tpr, self.tpr(RATING_CUTS), RATING_CUTS)
        return ndtr(self.spread * ndtri(tpr) - self.shift)

    def area_to(self, fpr: float) -> float:
        return quad(self.tpr, 0, fpr, points=RATING_CUTS[fpr > RATING_CUTS][1:], limit=200)[0]

    def sample(self, m: int, n: int, rng: Rng, weights: str = "none") -> rs.EmpiricalCurve:
        """The curve of m positives and n negatives. A heavy case is sampled five times less often, and weighs 5."""
        by_score = weights.endswith("heavy")
        classes, sample_weight = [], []
        for size, place in [(m, self.fpr), (n, lambda share: share)]:
            beaten = place(rng.random(size * 12 if by_score else size))
            if by_score:
                weight = np.where((beaten > 0.2) == (weights == "low scores heavy"), 5.0, 1.0)
                kept = np.flatnonzero(rng.random(len(beaten)) * weight < 1)[:size]
                beaten = beaten[kept]
                sample_weight += list(weight[kept])
            classes.append(RATING_CUTS.searchsorted(beaten) if self.shape == "five ratings" else beaten)
        score = -np.concatenate(classes)
        if weights == "unrelated":
            sample_weight = list(rng.lognormal(size=len(score)))
        return rs.roc(np.arange(len(score)) < len(classes[0]), score, sample_weight=sample_weight or None)


def settings(shapes: list[str], areas: list[float], sizes: list[tuple[int, int]], weights: list[str]) -> Rows:
    for shape, area, (m, n), design in product(shapes, areas, sizes, weights):
        yield {"shape": shape, "auc": area, "n_pos": m, "n_neg": n, "weights": design}


def draw(setting: dict[str, Any], samples: int, rng: Rng) -> tuple[Population, list[rs.EmpiricalCurve]]:
    truth = Population(setting["shape"], setting["auc"])
    return truth, [truth.sample(setting["n_pos"], setting["n_neg"], rng, setting["weights"]) for _ in range(samples)]


def tally(name: str, intervals: list[Any], true: float) -> dict[str, float]:
    low, high = np.array([tuple(interval) for interval in intervals]).T
    return {f"{name}_coverage": np.mean((low <= true) & (true <= high)), f"{name}_width": np.mean(high - low)}


def _area_rows(cases: Rows, samples: int, methods: list[str], rng: Rng) -> Rows:
    for setting in cases:
        truth, curves = draw(setting, samples, rng)
        row = setting | {"samples": samples}
        for method in methods:
            intervals = [curve.auc_interval(method=method, n_resamples=500, rng=rng) for curve in curves]
            row |= tally(method, intervals, truth.auc)
        yield row


def area(rng: Rng) -> Rows:
    sizes = [(20, 20), (20, 400), (50, 50), (500, 500)]
    cases = settings(SHAPES, [0.6, 0.8, 0.9, 0.98], sizes, ["none"])
    return _area_rows(cases, 2000, ["score", "delong"], rng)


def bootstrap(rng: Rng) -> Rows:
    cases = settings(["normal"], [0.6, 0.8, 0.9, 0.98], [(20, 20), (50, 50)], ["none"])
    return _area_rows(cases, 600, ["score", "delong", "bootstrap"], rng)


def weighted(rng: Rng) -> Rows:
    cases = settings(["normal", "spread x2"], [0.6, 0.8, 0.9, 0.98], [(20, 20), (50, 1000), (500, 500)], WEIGHTS)
    return _area_rows(cases, 1000, ["score", "delong"], rng)


def _curve_settings(areas: list[float]) -> Rows:
    shapes = ["normal", "spread x2", "skewed", "five ratings"]
    yield from settings(shapes, areas, [(20, 20), (20, 400), (100, 100), (2000, 2000)], ["none"])
    yield from settings(["normal"], areas, [(100, 100), (1000, 1000)], WEIGHTS)


def band(rng: Rng) -> Rows:
    """The band is checked as it is drawn, by straight lines, between its own points too."""
    for setting in _curve_settings([0.7, 0.95]):
        truth, curves = draw(setting, 400, rng)
        held, areas = [], []
        for result in (curve.band() for curve in curves):
            fpr, low, high = (np.r_[ends, (ends[1:] + ends[:-1]) / 2] for ends in (result.fpr, result.low, result.high))
            true = truth.tpr(fpr)
            held.append(((low <= true) & (true <= high)).all())
            areas.append(np.trapezoid(result.high - result.low, result.fpr))
        yield setting | {"samples": len(curves), "band_coverage": np.mean(held), "band_width": np.mean(areas)}


def parts(rng: Rng) -> Rows:
    for setting in _curve_settings([0.7, 0.95]):
        truth, curves = draw(setting, 600, rng)
        middle = truth.area_to(0.3) - truth.area_to(0.1)
        yield {
            **setting,
            "samples": len(curves),
            **tally("partial", [curve.partial_auc_interval(0.1) for curve in curves], truth.area_to(0.1)),
            **tally("range", [curve.partial_auc_over(specificity=(0.7, 0.9)) for curve in curves], middle),
            **tally("sensitivity", [curve.sensitivity_at(0.9) for curve in curves], truth.tpr(0.1)),
            **tally("specificity", [curve.specificity_at(0.9) for curve in curves], 1 - truth.fpr(0.9)),
        }


def shape(rng: Rng) -> Rows:
    """Samples from an archetype, as they are and cut into five ratings."""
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
    """Labels, normal scores and clusters of 10 rows on average, or of a lognormal number."""
    sizes = np.full(clusters, 10) if equal else np.ceil(rng.lognormal(1.9, 0.9, clusters)).astype(int)
    cluster = np.repeat(np.arange(clusters), sizes)
    y = cluster % 2 == 0 if kind == "one class" else rng.random(len(cluster)) < 0.4
    shared = rng.normal(size=clusters)[cluster] * np.where(y & (kind == "both, moved apart"), -1, 1)
    return y, shift * y + correlation**0.5 * shared + (1 - correlation) ** 0.5 * rng.normal(size=len(y)), cluster


def clusters(rng: Rng) -> Rows:
    """Whatever the clusters, each class's scores are normal, so the true curve is known."""
    kinds, samples = ["one class", "both, moved together", "both, moved apart"], 500
    designs = [(30, True, False), (30, False, False), (30, False, True), (100, False, False)]
    for (count, equal, weights), kind, correlation, auc in product(designs, kinds, [0, 0.5, 0.9], [0.7, 0.93]):
        truth, curves, naive = Population("normal", auc), [], []
        for _ in range(samples):
            y, score, cluster = clustered_sample(count, equal, kind, correlation, truth.shift, rng)
            weight = rng.uniform(0.2, 2, count)[cluster] * rng.uniform(0.5, 2, len(y)) if weights else None
            curves.append(rs.roc(y, score, cluster=cluster, sample_weight=weight))
            naive.append(rs.roc(y, score, sample_weight=weight).auc_interval())
        bands = [curve.band() for curve in curves[:100]]
        yield {
            **{"clusters": count, "equal": equal, "weights": weights, "kind": kind, "correlation": correlation},
            **{"auc": auc, "samples": samples},
            **tally("ignored", naive, auc),
            **tally("area", [curve.auc_interval() for curve in curves], auc),
            **tally("partial", [curve.partial_auc_interval(0.2) for curve in curves], truth.area_to(0.2)),
            **tally("sensitivity", [curve.sensitivity_at(0.8) for curve in curves], truth.tpr(0.2)),
            "band_coverage": np.mean(
                [np.all((b.low <= truth.tpr(b.fpr)) & (truth.tpr(b.fpr) <= b.high)) for b in bands]
            ),
        }


def _binormal(areas: list[float], correlation: float, spread: float, plan: Any, rng: Rng) -> tuple[Any, Any]:
    """Labels, and one row of scores for each AUC."""
    y = np.arange(plan.n_pos + plan.n_neg) < plan.n_pos
    noise = correlation**0.5 * rng.normal(size=len(y)) + (1 - correlation) ** 0.5 * rng.normal(
        size=(len(areas), len(y))
    )
    return y, np.where(y, spread * noise + np.hypot(1, spread) * ndtri(areas)[:, None], noise)


def _paired_z(y: Any, scores: Any) -> float:
    """DeLong's paired statistic, from ranks."""
    ranks = rankdata(scores, axis=1)
    pos, neg = (np.subtract(*(ranks[:, k] - rankdata(scores[:, k], axis=1))) / (~k).sum() for k in (y, ~y))
    return pos.mean() / np.sqrt(pos.var(ddof=1) / len(pos) + neg.var(ddof=1) / len(neg))


def power(rng: Rng) -> Rows:
    targets = [(0.6, 0.5, None), (0.8, 0.5, None), (0.8, 0.7, None), (0.95, 0.85, None)]
    targets += [(0.8, 0.7, 0), (0.85, 0.8, 0.7), (0.95, 0.85, 0.5), (0.9, 0.7, 0.5)]
    for (auc, other, correlation), (prevalence, spread) in product(targets, [(0.5, 1), (0.1, 1), (0.1, 2)]):
        design = {"prevalence": prevalence, "sd_ratio": spread}
        if correlation is None:
            plan = rs.auc_sample_size(auc, null_auc=other, **design)
            studies = (_binormal([auc], 0, spread, plan, rng) for _ in range(2000))
            found = [other not in rs.roc(y, scores[0]).auc_interval() for y, scores in studies]
        else:
            plan = rs.difference_sample_size(auc, other, correlation=correlation, **design)
            studies = (_binormal([auc, other], correlation, spread, plan, rng) for _ in range(2000))
            found = [abs(_paired_z(y, scores)) > ndtri(0.975) for y, scores in studies]
        planned_for = {"test": "one area" if correlation is None else "difference", "auc": auc, "against": other}
        yield planned_for | {
            "correlation": correlation,
            **design,
            **{"n_pos": plan.n_pos, "n_neg": plan.n_neg, "power": plan.power},
            "samples": 2000,
            "simulated": np.mean(found),
        }


STUDIES: dict[str, Callable[[Rng], Rows]] = {
    study.__name__: study for study in (area, bootstrap, weighted, band, parts, shape, clusters, power)
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(STUDIES):
        sys.exit(f"No study is called {unknown.pop()!r}. Choose from: {', '.join(STUDIES)}.")
    for name in sys.argv[1:] or STUDIES:
        path = Path(__file__).parent / "results" / f"coverage_{name}.csv"
        path.parent.mkdir(exist_ok=True)
        pd.DataFrame(STUDIES[name](np.random.default_rng(0))).to_csv(path, index=False, float_format="%.4g")
        print(f"Wrote {path.name}", flush=True)

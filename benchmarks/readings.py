"""Measure the coverage of the confidence intervals for thresholds, net benefit, summaries of a curve and calibration.

    python benchmarks/readings.py [STUDY ...]

The calibration study also measures the false alarm rate and the power of `Calibration.is_off`. Each study is seeded,
and writes benchmarks/results/readings_STUDY.csv. With no argument, all of them run.
"""

import sys
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr, ndtri

import rocshape as rs

Rows = Iterator[dict[str, Any]]
Rng = np.random.Generator
SAMPLES = 1000
RARE = 0.02  # For the intervals that are computed at a given prevalence


class Setting(NamedTuple):
    """Normal scores, and how they are sampled. Labels are random, so the sizes are averages."""

    design: str
    auc: float
    n_pos: int  # Cases, or clusters
    n_neg: int
    sd_ratio: float = 1  # The positives' standard deviation; the negatives' is 1
    correlation: float = 0  # Within a cluster

    @property
    def prevalence(self) -> float:
        return self.n_pos / (self.n_pos + self.n_neg)

    @property
    def shift(self) -> float:
        return ndtri(self.auc) * np.hypot(1, self.sd_ratio)

    def rates(self, threshold: Any) -> tuple[Any, Any]:
        return ndtr(-threshold), ndtr((self.shift - threshold) / self.sd_ratio)

    def cases(self, rng: Rng) -> tuple[Any, Any, dict[str, Any]]:
        """Labels, scores, and the options that describe the design."""
        size = self.n_pos + self.n_neg
        if self.design.startswith("clusters"):  # Of 1 to 15 rows, most of them small
            cluster = np.arange(size).repeat(rng.geometric(0.2, size).clip(max=15))
            chance = rng.beta(4 * self.prevalence, 4 * (1 - self.prevalence), size)
            chance = rng.random(size) < self.prevalence if self.design == "clusters of one class" else chance
            y = rng.random(len(cluster)) < chance[cluster]
            noise = self.correlation**0.5 * rng.normal(size=size)[cluster]
            noise += (1 - self.correlation) ** 0.5 * rng.normal(size=len(y))
            return y, np.where(y, self.shift + self.sd_ratio * noise, noise), {"cluster": cluster}
        y = rng.random(size * 10 if self.design.endswith("undersampled") else size) < self.prevalence
        score = rng.normal(self.shift * y, np.where(y, self.sd_ratio, 1))
        if not self.design.endswith("undersampled"):
            return y, score, {"sample_weight": rng.lognormal(size=size)} if self.design == "random weights" else {}
        undersampled = {
            "negatives undersampled": ~y,
            "low scores undersampled": score < 0.85,
            "high scores undersampled": score > 0.85,
        }
        weight = np.where(undersampled[self.design], 5.0, 1.0)  # An undersampled case is drawn a fifth as often.
        kept = np.flatnonzero(rng.random(len(y)) * weight < 1)[:size]
        return y[kept], score[kept], {"sample_weight": weight[kept]}

    def curves(self, samples: int, rng: Rng) -> Iterator[rs.EmpiricalCurve]:
        for _ in range(samples):
            y, score, options = self.cases(rng)
            if y.any() and not y.all():
                yield rs.roc(y, score, **options)


def settings() -> Iterator[Setting]:
    for auc in (0.7, 0.95):
        yield from (Setting("plain", auc, m, n) for m, n in [(20, 20), (20, 400), (1000, 1000)])
        yield Setting("plain", auc, 50, 50, sd_ratio=2)
        yield from (
            Setting(name, auc, 50, 50)
            for name in ["random weights", "low scores undersampled", "high scores undersampled"]
        )
        yield Setting("negatives undersampled", auc, 10, 190)
        for name, correlation in product(["clusters of one class", "clusters of both classes"], [0, 0.9]):
            yield Setting(name, auc, 15, 15, correlation=correlation)


CUTS = np.linspace(25, -25, 200_001)  # The thresholds at which the true rates are computed


def flagged(fpr: Any, tpr: Any, prevalence: float) -> Any:
    return prevalence * tpr + (1 - prevalence) * fpr


def precision(fpr: Any, tpr: Any, prevalence: float) -> Any:
    return prevalence * tpr / flagged(fpr, tpr, prevalence)


def at_a_point(point: rs.OperatingPoint, setting: Setting) -> dict[str, bool]:
    """Whether each interval covers the true value at the point's threshold."""
    (fpr, tpr), share = setting.rates(np.clip(point.threshold, -7, 7)), setting.prevalence
    return {
        "sensitivity": tpr in point.sensitivity_interval(),
        "specificity": 1 - fpr in point.specificity_interval(),
        "ppv": precision(fpr, tpr, share) in point.ppv_interval(),
        "npv": precision(1 - tpr, 1 - fpr, 1 - share) in point.npv_interval(),
        "lr_positive": tpr / fpr in point.lr_positive_interval(),
        "lr_negative": (1 - tpr) / (1 - fpr) in point.lr_negative_interval(),
    }


def summary_row(setting: dict[str, Any], outcomes: list[dict[str, Any]]) -> dict[str, Any]:
    return setting | {"samples": len(outcomes)} | pd.DataFrame(outcomes).mean().to_dict()


def given(rng: Rng) -> Rows:
    """The rates at a threshold that is fixed in advance, for each sample, at a specificity of 0.5 to 0.99."""
    for setting in settings():
        points = (curve.at_threshold(ndtri(rng.uniform(0.5, 0.99))) for curve in setting.curves(SAMPLES, rng))
        yield summary_row(setting._asdict(), [at_a_point(point, setting) for point in points])


def summaries(rng: Rng) -> Rows:
    """Average precision, Gini, KS and the equal error rate."""
    for setting in [Setting("plain", 0.5, 20, 20), Setting("plain", 0.5, 1000, 1000), *settings()]:
        fpr, tpr = setting.rates(CUTS)
        usual, rare = (np.trapezoid(precision(fpr, tpr, share), tpr) for share in (setting.prevalence, RARE))
        ks, equal = abs(tpr - fpr).max(), np.interp(1, fpr + tpr, fpr)
        outcomes = [
            {
                "average_precision": usual in curve.average_precision_interval(),
                "average_precision_given": rare in curve.average_precision_interval(prevalence=RARE),
                "gini": 2 * setting.auc - 1 in curve.gini_interval(),
                "ks": ks in curve.ks_interval(),
                "equal_error_rate": equal in curve.equal_error_rate_interval(),
            }
            for curve in setting.curves(SAMPLES, rng)
        ]
        yield summary_row(setting._asdict(), outcomes)


def chosen(rng: Rng) -> Rows:
    """The rates at a threshold that is chosen from the same sample, by each of four rules."""
    for setting in (each for each in settings() if each.correlation or "clusters" not in each.design):
        (fpr, tpr), share = setting.rates(CUTS), setting.prevalence
        wanted = precision(*setting.rates(1.0), share)
        rules: dict[str, tuple[Callable[..., rs.OperatingPoint], dict[str, float], int]] = {
            "Youden": (rs.EmpiricalCurve.youden_threshold, {}, np.argmax(tpr - fpr)),
            "cost": (rs.EmpiricalCurve.best_threshold, {"cost_fn": 4, "prevalence": 0.1}, np.argmax(4 * tpr - 9 * fpr)),
            "sensitivity": (rs.EmpiricalCurve.threshold_for, {"sensitivity": 0.9}, np.argmax(tpr >= 0.9)),
            "ppv": (rs.EmpiricalCurve.threshold_for, {"ppv": wanted}, np.argmax(CUTS <= 1)),
        }
        curves = list(setting.curves(SAMPLES * 2 // 5, rng))
        for rule, (choose, options, best) in rules.items():
            outcomes = []
            for point in (choose(curve, **options) for curve in curves):
                stability, true = point.stability(n_resamples=100, rng=rng), setting.rates(point.threshold)
                covered = {
                    "threshold": CUTS[best] in stability.threshold,
                    "fpr": fpr[best] in stability.fpr,
                    "tpr": tpr[best] in stability.tpr,
                }
                accuracy = {
                    "reported": point.sensitivity + point.specificity,
                    "corrected": stability.corrected_sensitivity + stability.corrected_specificity,
                    "true": 1 + true[1] - true[0],
                }
                rates = at_a_point(point, setting) if rule != "cost" else {}
                outcomes.append(covered | rates | {name: total / 2 for name, total in accuracy.items()})
            yield summary_row(setting._asdict() | {"rule": rule}, outcomes)


def decisions(rng: Rng) -> Rows:
    """The flag rate and the net benefit at a fixed probability, and the rates at the threshold for a budget."""
    for setting in settings():
        share, outcomes = setting.prevalence, []
        for y, score, options in (setting.cases(rng) for _ in range(SAMPLES)):
            if y.all() or not y.any():
                continue
            # Any increasing map into 0 to 1 works, since net benefit does not need calibrated probabilities.
            curve, cut = rs.roc(y, expit(score - 2), **options), rng.uniform(0.05, 0.5)
            (fpr, tpr), odds = setting.rates(logit(cut) + 2), cut / (1 - cut)
            budget = curve.threshold_for(flag_rate=rng.uniform(0.1, 0.4))
            budget_rates = setting.rates(min(logit(min(budget.threshold, 1)) + 2, 7))
            covered = {
                "flag_rate": flagged(fpr, tpr, share) in curve.at_threshold(cut).flag_rate_interval(),
                "net_benefit": share * tpr - odds * (1 - share) * fpr in curve.net_benefit(cut),
                "net_benefit_given": RARE * tpr - odds * (1 - RARE) * fpr in curve.net_benefit(cut, prevalence=RARE),
                "budget_flag_rate": flagged(*budget_rates, share) in budget.flag_rate_interval(),
                "budget_ppv": precision(*budget_rates, share) in budget.ppv_interval(),
                "budget_sensitivity": budget_rates[1] in budget.sensitivity_interval(),
            }
            outcomes.append(covered)
        yield summary_row(setting._asdict(), outcomes)


def _risks(design: str, n: int, prevalence: float, log_odds_sd: float, rng: Rng) -> tuple[Any, Any, dict[str, Any]]:
    """Labels, their true log odds, and the options that describe the design."""
    log_odds, uniform, options = rng.normal(logit(prevalence), log_odds_sd, n), rng.random(n), {}
    if design == "clusters":  # Ten rows each, with correlated risks and correlated outcomes
        cluster = np.arange(n) // 10
        shared = [0.8**0.5 * rng.normal(size=n // 10)[cluster] + 0.2**0.5 * rng.normal(size=n) for _ in range(2)]
        log_odds, uniform, options = logit(prevalence) + log_odds_sd * shared[0], ndtr(shared[1]), {"cluster": cluster}
    y = uniform < expit(log_odds)
    if design == "negatives undersampled":
        kept = y | (rng.random(n) < 0.2)
        return y[kept], log_odds[kept], {"sample_weight": 5 - 4 * y[kept]}
    return y, log_odds, {"sample_weight": rng.lognormal(size=n)} if design == "random weights" else options


def calibration(rng: Rng) -> Rows:
    """Calibrated scores, and scores whose log odds are stretched or shifted. The true log odds are normal."""
    faults = {"calibrated": (1, 0), "doubled": (2, 0), "raised": (1, 1), "lowered": (1, -1)}
    cells = [("plain", n, median, sd) for n in (40, 300, 5000) for median, sd in [(0.5, 1.5), (0.1, 1)]]
    cells += [("plain", 5000, 0.5, 0.4), ("plain", 5000, 0.01, 1), ("plain", 800, expit(-1.5), 0.6)]
    cells += [
        (design, n, 0.3, 1.5)
        for design in ["random weights", "negatives undersampled", "clusters"]
        for n in (300, 5000)
    ]
    for cell in cells:
        outcomes = []
        overconfident = {"overconfident": (1 / 0.6, logit(cell[2]) * (1 - 1 / 0.6))}  # A calibration slope of 0.6
        distortions = (faults if cell[1] == 5000 else {"calibrated": (1, 0)}) | overconfident
        for y, log_odds, options in (_risks(*cell, rng) for _ in range(SAMPLES * 2 // 5)):
            if y.any() and not y.all():
                results = {
                    name: rs.roc(y, expit(a * log_odds + b), **options).calibration()
                    for name, (a, b) in distortions.items()
                }
                calibrated = results["calibrated"]
                covered = ((calibrated.low <= calibrated.score) & (calibrated.score <= calibrated.high)).all()
                coverage = {
                    "oe_coverage": 1 in calibrated.observed_expected,
                    "intercept_coverage": 0 in calibrated.intercept,
                    "slope_coverage": 1 in calibrated.slope,
                    "band_coverage": covered,
                    "band_width": np.interp(expit(log_odds), calibrated.score, calibrated.high - calibrated.low).mean(),
                }
                outcomes.append({name: result.is_off for name, result in results.items()} | coverage)
        yield summary_row(dict(zip(["design", "n", "median_risk", "log_odds_sd"], cell, strict=True)), outcomes)


STUDIES: dict[str, Callable[[Rng], Rows]] = {
    study.__name__: study for study in (given, chosen, summaries, decisions, calibration)
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(STUDIES):
        sys.exit(f"No study is called {unknown.pop()!r}. Choose from: {', '.join(STUDIES)}.")
    for name in sys.argv[1:] or STUDIES:
        path = Path(__file__).parent / "results" / f"readings_{name}.csv"
        pd.DataFrame(STUDIES[name](np.random.default_rng(0))).to_csv(path, index=False, float_format="%.4g")
        print(f"Wrote {path.name}", flush=True)

"""Measure the coverage of confidence intervals at a horizon, with 0%, 30% and 60% of the cases censored.

Usage: python benchmarks/horizon.py
Writes horizon.csv in benchmarks/results/: the share of 95% confidence intervals that cover the true value.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, ndtri

import rocshape as rs

SAMPLES, THRESHOLD = 2000, 0.3
NORMAL = ndtri((np.arange(100_000) + 0.5) / 100_000)  # Evenly spaced quantiles stand for the population.


def risk_of(marker: np.ndarray) -> np.ndarray:
    """Return the true chance of an event by the horizon, which is at time 1."""
    return expit(-1 + 1.2 * marker)


def true_values() -> dict[str, float]:
    risk = risk_of(NORMAL)
    negatives_below = np.cumsum(1 - risk) - (1 - risk) / 2
    benefit = (risk >= THRESHOLD) * (risk - (1 - risk) * THRESHOLD / (1 - THRESHOLD))
    auc = risk @ negatives_below / risk.sum() / (1 - risk).sum()
    return {"auc": auc, "observed_expected": 1, "intercept": 0, "slope": 1, "net_benefit": benefit.mean()}


def censoring_rate(share: float) -> float:
    """Return the rate of exponential censoring at which this share of cases is lost before their event or time 1."""
    hazard = -np.log1p(-risk_of(NORMAL))
    return brentq(lambda rate: np.mean(rate / (rate + hazard) * -np.expm1(-rate - hazard)) - share, 0, 10)


def intervals(n: int, rate: float, rng: np.random.Generator) -> dict[str, rs.Interval]:
    risk = risk_of(rng.normal(size=n))
    event_time = rng.exponential(size=n) / -np.log1p(-risk)
    censoring_time = rng.exponential(size=n) / rate if rate else np.full(n, np.inf)
    y, weight = rs.at_horizon(np.minimum(event_time, censoring_time), event_time <= censoring_time, 1)
    curve = rs.roc(y, risk, sample_weight=weight)
    calibration = curve.calibration()
    of_calibration = {name: getattr(calibration, name) for name in ("observed_expected", "intercept", "slope")}
    return {"auc": curve.auc_interval(), **of_calibration, "net_benefit": curve.net_benefit(THRESHOLD)}


def main() -> None:
    rng, truth, rows = np.random.default_rng(0), true_values(), []
    for share in (0, 0.3, 0.6):
        rate = censoring_rate(share)
        for n in (200, 1000):
            samples = (intervals(n, rate, rng) for _ in range(SAMPLES))
            covered = pd.DataFrame({name: truth[name] in each[name] for name in truth} for each in samples)
            rows.append({"censored": share, "n": n, "samples": SAMPLES, **covered.mean()})
    table = pd.DataFrame(rows)
    table.to_csv(Path(__file__).parent / "results" / "horizon.csv", index=False, float_format="%.4g")
    print(table.to_string(index=False))


if __name__ == "__main__":
    main()

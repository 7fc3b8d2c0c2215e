"""Measure the false alarm rates, the power and the coverage of the tests and confidence intervals (CIs) of `compare`.

    python benchmarks/differences.py [STUDY ...]

The studies are level, power, coverage, at_targets, service, gate, gate_budgets and leader. Each is seeded, and writes
benchmarks/results/differences_STUDY.csv. With no argument, all of them run, in about twelve CPU minutes.
"""

import csv
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy.special import expit, ndtr, ndtri

import rocshape as rs
from rocshape.measured.targets import Target

METHODS = ("welch", "delong")


@dataclass(frozen=True)
class Setting:
    """Two models and how they are sampled. Negatives have standard normal scores, and positives have normal scores."""

    name: str
    size: tuple[int, int] = (200, 200)  # Positives, negatives
    correlation: float = 0.0  # Between the models' scores, within a class
    aucs: tuple[float, float] = (0.85, 0.85)  # Before the scores are cut into ratings
    sd_ratios: tuple[float, float] = (1.0, 1.0)  # Each model's standard deviation (SD) among the positives
    ratings: tuple[int, int] = (0, 0)  # Cut each model's scores into this many ratings
    shift: float = 0.0  # Move the first model's cuts up by this amount, and the second model's down
    weights: str = ""  # "random" for lognormal weights, or "survey" to oversample the first model's high scores
    other_size: tuple[int, int] | None = None  # The size of the second model's sample, if it is a separate one
    clusters: int = 0  # The number of clusters, or 0 for independent rows
    cluster_correlation: float = 0.8  # The correlation between the scores of one cluster and class
    one_class: bool = False  # Each cluster holds one class
    unequal: bool = False  # The clusters' sizes are lognormal
    # A fault in the first model: "cap" cuts its scores off at their 99.5th percentile, and "hook" gives 0.2% of the
    # negatives the highest scores.
    fault: str = ""

    @property
    def cases(self) -> str:
        return " and ".join(f"{size[0]} + {size[1]}" for size in (self.size, self.other_size) if size)

    def mean(self, model: int) -> float:
        return ndtri(self.aucs[model]) * np.hypot(1, self.sd_ratios[model])

    def cuts(self, model: int) -> np.ndarray:
        return np.linspace(-1, self.mean(model) + 1, self.ratings[model] + 1)[1:-1] + self.shift * (1 - 2 * model)

    def true_curve(self, model: int) -> rs.EmpiricalCurve:
        """Return the model's true curve, as counts in a population of 1e13 cases in each class."""
        edges = np.r_[-np.inf, self.cuts(model) if self.ratings[model] else np.linspace(-8, 12, 20_001), np.inf]
        pos, neg = np.diff(ndtr([(edges - self.mean(model)) / self.sd_ratios[model], edges]))
        return rs.roc_from_counts(np.arange(len(pos)), (1e13 * pos).round(), (1e13 * neg).round())


def draw_clusters(setting: Setting, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return each row's cluster."""
    count = setting.clusters // 2 if setting.one_class else setting.clusters
    shares = rng.lognormal(0, 0.7 * setting.unequal, count)
    cluster = np.empty(len(y), int)
    for rows in (y, ~y):
        extra = rng.choice(count, rows.sum() - count, p=shares / shares.sum())
        cluster[rows] = np.r_[np.arange(count), extra] if setting.unequal else np.arange(rows.sum()) % count
    return cluster + count * y * setting.one_class


def draw(setting: Setting, size: tuple[int, int], rng: np.random.Generator) -> tuple[np.ndarray, list, dict]:
    """Labels, both models' scores, and the options that say how they were sampled."""
    y, options = np.repeat([True, False], size), {}
    noise = rng.normal(size=(3, len(y)))
    if setting.clusters:
        options["cluster"] = draw_clusters(setting, y, rng)
        common = rng.normal(size=(3, 2, setting.clusters))[:, y.astype(int), options["cluster"]]
        noise = np.sqrt(setting.cluster_correlation) * common + np.sqrt(1 - setting.cluster_correlation) * noise
    noise = np.sqrt(setting.correlation) * noise[0] + np.sqrt(1 - setting.correlation) * noise[1:]
    scores = np.where(y, [setting.mean(k) + setting.sd_ratios[k] * noise[k] for k in (0, 1)], noise)
    if setting.weights == "random":
        options["sample_weight"] = rng.lognormal(0, 0.5, len(y))
    if setting.weights == "survey":  # Draw a large pool, and keep cases at random until each class is full.
        y, pool, _ = draw(replace(setting, weights="", ratings=(0, 0)), (6 * size[0] + 100, 6 * size[1] + 100), rng)
        chance = np.where(pool[0] > 0.7, 1, 0.25)
        taken = rng.random(len(y)) < chance
        kept = np.r_[np.flatnonzero(taken & y)[: size[0]], np.flatnonzero(taken & ~y)[: size[1]]]
        y, scores, options["sample_weight"] = y[kept], np.array(pool)[:, kept], 1 / chance[kept]
    if setting.fault == "cap":
        scores[0] = np.minimum(scores[0], np.quantile(scores[0], 0.995))
    if setting.fault == "hook":
        scores[0] += 20 * (~y & (rng.random(len(y)) < 0.002))
    return y, [np.digitize(s, setting.cuts(k)) if setting.ratings[k] else s for k, s in enumerate(scores)], options


def compared(setting: Setting, rng: np.random.Generator) -> Callable[..., rs.Comparison]:
    """Draw one sample, and return `rs.compare` with that sample's arguments filled in."""
    y, (first, second), options = draw(setting, setting.size, rng)
    if not setting.other_size:
        return partial(rs.compare, y, {"first": first, "second": second}, **options)
    other_y, (_, second), others = draw(setting, setting.other_size, rng)
    return partial(rs.compare, {"first": rs.roc(y, first, **options), "second": rs.roc(other_y, second, **others)})


def rejections(setting: Setting, seed: int, samples: int = 1000) -> dict:
    """Return how often each method finds a significant difference between the two AUCs."""
    rng = np.random.default_rng(seed)
    comparisons = (compared(setting, rng) for _ in range(samples))
    rates = np.mean([[compare(method=m).pairs[0].p_value <= 0.05 for m in METHODS] for compare in comparisons], axis=0)
    row = {"setting": setting.name, "cases": setting.cases, "auc": setting.aucs[0], "samples": samples}
    return row | dict(zip(METHODS, rates.round(3), strict=True))


EQUAL_MODELS = [
    Setting("uncorrelated scores"),
    Setting("correlation 0.9", correlation=0.9),
    Setting("SD ratios of 2 and 0.5", correlation=0.5, sd_ratios=(2, 0.5)),
    Setting("five ratings", correlation=0.5, ratings=(5, 5)),
    Setting("hard labels at two cut-offs", correlation=0.95, ratings=(2, 2), shift=0.3),
    Setting("sampling weights", correlation=0.5, weights="survey"),
    Setting("separate samples", other_size=(200, 200)),
    Setting("separate samples, weighted", other_size=(200, 200), weights="random"),
]
CLUSTERED = [
    Setting("30 clusters of both classes", (150, 150), 0.5, clusters=30, cluster_correlation=0.9),
    Setting("30 clusters, uncorrelated", (150, 150), 0.5, clusters=30, cluster_correlation=0),
    Setting("30 unequal clusters of one class", (150, 150), 0.5, clusters=30, one_class=True, unequal=True),
    Setting("30 unequal clusters, weighted", (60, 240), 0.5, clusters=30, unequal=True, weights="random"),
    Setting("separate samples of 30 clusters", (150, 150), other_size=(150, 150), clusters=30, unequal=True),
]
UNEQUAL_MODELS = [
    Setting("AUCs of 0.85 and 0.75", (20, 20), 0.5, aucs=(0.85, 0.75)),
    Setting("AUCs of 0.95 and 0.90, correlation 0.9", (20, 100), 0.9, aucs=(0.95, 0.9)),
    Setting("SD ratios of 2 and 0.5", (50, 200), 0.5, sd_ratios=(2, 0.5)),
    Setting("five ratings against a continuous score", (40, 100), 0.8, aucs=(0.9, 0.85), ratings=(5, 0)),
    Setting("hard labels against a continuous score", (40, 100), 0.95, ratings=(2, 0)),
    Setting("sampling weights", (40, 100), 0.5, aucs=(0.9, 0.8), weights="random"),
    Setting("rare events", (100, 10_000), 0.8, aucs=(0.95, 0.9)),
    Setting("separate samples", (20, 20), aucs=(0.95, 0.85), other_size=(500, 500)),
    Setting("30 unequal clusters", (150, 150), 0.5, aucs=(0.9, 0.8), clusters=30, unequal=True),
]


def level() -> Iterator[dict]:
    """The false alarm rate of each test, when the true AUCs are equal."""
    sizes = [(10, 10), (10, 200), (30, 200), (100, 200)]
    settings = [replace(kind, size=size) for kind, size in product(EQUAL_MODELS, sizes)] + CLUSTERED
    for seed, (setting, auc) in enumerate(product(settings, (0.6, 0.8, 0.95))):
        yield rejections(replace(setting, aucs=(auc, auc)), seed)


def power() -> Iterator[dict]:
    """The power of each test, for a difference that DeLong's test detects about half the time.

    A cautious test loses most power at a difference of that size.
    """
    kinds = [EQUAL_MODELS[k] for k in (0, 1, 3, 6, 7)]
    for seed, (kind, n, auc) in enumerate(product(kinds, (30, 200), (0.7, 0.95))):
        setting = replace(kind, size=(n, n), aucs=(auc, auc), other_size=kind.other_size and (n, n))
        rng = np.random.default_rng([1, seed])
        error = np.std([compared(setting, rng)().pairs[0].difference for _ in range(200)])
        yield rejections(replace(setting, aucs=(auc, auc - 2.2 * error)), seed)


def coverage(samples: int = 400) -> Iterator[dict]:
    """The coverage of the CIs for the differences between two unequal models.

    Each required rate leaves 10 cases, or clusters, beyond the threshold. A miss costs three false alarms.
    """
    for seed, setting in enumerate(UNEQUAL_MODELS):
        rng, (pos, neg) = np.random.default_rng(seed), 10 / np.array([setting.clusters or n for n in setting.size])
        truths = np.subtract(*(true_measures(setting.true_curve(k), pos, neg) for k in (0, 1)))
        covered = []
        for _ in range(samples):
            (pair,) = compared(setting, rng)().pairs
            intervals = [pair.interval, pair.cost_difference(1, 3, 0.3), pair.partial_auc_difference(neg)]
            intervals += [pair.sensitivity_difference(1 - neg), pair.specificity_difference(1 - pos)]
            covered.append([truth in interval for truth, interval in zip(truths, intervals, strict=True)])
        rates = zip(["auc", "cost", "partial_auc", "sensitivity", "specificity"], np.mean(covered, axis=0), strict=True)
        yield {"setting": setting.name, "cases": setting.cases, "samples": samples} | dict(rates)


def true_measures(curve: rs.EmpiricalCurve, pos: float, neg: float) -> list[float]:
    rates = curve.sensitivity_at(1 - neg).estimate, curve.specificity_at(1 - pos).estimate
    return [curve.auc, curve.best_threshold(1, 3, 0.3).cost, curve.partial_auc(neg), *rates]


def at_targets(samples: int = 200) -> Iterator[dict]:
    """The coverage for two unequal models, when each model is at the threshold that meets a target."""
    for seed, setting in enumerate(UNEQUAL_MODELS):
        rng, (pos, neg) = np.random.default_rng(seed), 10.5 / np.array([setting.clusters or n for n in setting.size])
        targets = {
            "specificity": {"specificity": 1 - neg},
            "sensitivity": {"sensitivity": 1 - pos},
            "precision": {"ppv": 0.6, "prevalence": 0.3},
            "cost_within_fpr": {"cost_fn": 3, "prevalence": 0.3, "max_fpr": neg},
        }
        truths = [true_values(setting, Target(**target)) for target in targets.values()]
        covered = []
        for _ in range(samples):
            comparison = compared(setting, rng)()
            standings = [comparison.given(**target).at_aim for target in targets.values()]
            covered.append([covers(standing, truth) for standing, truth in zip(standings, truths, strict=True)])
        rates = zip(targets, np.mean(covered, axis=0).round(3), strict=True)
        yield {"setting": setting.name, "cases": setting.cases, "samples": samples} | dict(rates)


def true_values(setting: Setting, target: Target) -> dict[str, float]:
    """Return each model's true value of the measure by which the target ranks the models."""
    points = {name: target.choose(setting.true_curve(k))[0] for k, name in enumerate(["first", "second"])}
    return {name: getattr(point, target.judged_by) for name, point in points.items()}


def covers(standing: rs.Standing, truth: Mapping[str, float]) -> bool:
    """Return True if the CI for the gap between the better and the worse model contains the true gap."""
    ((other, behind),) = standing.behind.items()
    return (truth[standing.best] - truth[other]) * (-1 if standing.measure == "cost" else 1) in behind


@dataclass(frozen=True)
class RiskSetting:
    """Two models of risk: one gives the true risk, and the other has a noisy input. The labels are drawn at random."""

    name: str
    cases: int
    intercept: float  # Of the true log odds
    budget: float  # The share of cases to flag
    threshold: float  # The threshold probability for the net benefit
    noise: float = 0.6  # The noise in the second model's input, as a multiple of the input's SD
    digits: int = 12  # The decimals to which the second model's probabilities are rounded
    weighted: bool = False
    visits: int = 1  # Rows in a cluster, which share most of their input
    bursts: float = 0.0  # The SD of a shift in each cluster's log odds, which neither model sees

    def draw(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, dict, dict]:
        """The true risks, both models' scores, and the options that say how they were sampled."""
        patient = np.arange(n) // self.visits
        signal, noise = 0.8 * rng.normal(size=(2, n))[:, patient] + 0.6 * rng.normal(size=(2, n))
        risk = expit(self.intercept + 1.8 * signal)
        blurred = expit(self.intercept + 1.8 * (signal + self.noise * noise) / (1 + self.noise**2)).round(self.digits)
        options = {"cluster": patient} if self.visits > 1 else {}
        if self.weighted:
            options["sample_weight"] = rng.lognormal(0, 0.5, n)
        scores = {"true": risk, "blurred": blurred}
        if self.bursts:
            risk = expit(self.intercept + 1.8 * signal + self.bursts * rng.normal(size=n)[patient])
        return risk, scores, options

    def truths(self) -> list[float]:
        """Return the true differences in precision, net benefit and precision at k, from four million cases."""
        risk, scores, _ = self.draw(4_000_000, np.random.default_rng(99))
        gain = risk - (1 - risk) * self.threshold / (1 - self.threshold)
        caught = [risk[score > np.quantile(score, 1 - self.budget)] for score in scores.values()]
        benefits = [np.mean(gain * (score >= self.threshold)) for score in scores.values()]
        at_k = (caught[0].sum() - caught[1].sum()) / (self.budget * len(risk))
        return [caught[0].mean() - caught[1].mean(), benefits[0] - benefits[1], at_k]


RISK_SETTINGS = [
    RiskSetting("20 flagged", 200, -2, 0.1, 0.2),
    RiskSetting("100 flagged", 2000, -3, 0.05, 0.1),
    RiskSetting("100 flagged, similar models", 2000, -3, 0.05, 0.1, noise=0.2),
    RiskSetting("100 flagged, rare events", 10_000, -6.5, 0.01, 0.05),
    RiskSetting("100 flagged, one model rounded to 0.1", 2000, -3, 0.05, 0.1, digits=1),
    RiskSetting("100 flagged, sampling weights", 2000, -3, 0.05, 0.1, weighted=True),
    RiskSetting("100 flagged, 100 clusters", 1000, -2, 0.1, 0.2, visits=10),
    RiskSetting("100 flagged, positives in bursts over 200 days", 10_000, -6.5, 0.01, 0.05, visits=50, bursts=1.5),
]


def service(samples: int = 300) -> Iterator[dict]:
    """The coverage of the CIs for the differences in precision at a budget and in net benefit.

    Each width is given as a multiple of the ideal width, which is 2 × 1.96 times the estimate's SD.
    """
    for seed, setting in enumerate(RISK_SETTINGS):
        rng, intervals = np.random.default_rng(seed), []
        for _ in range(samples):
            risk, scores, options = setting.draw(setting.cases, rng)
            (pair,) = rs.compare(rng.random(len(risk)) < risk, scores, **options).pairs
            both = pair.ppv_difference(setting.budget), pair.net_benefit_difference(setting.threshold)
            intervals.append([(one.estimate, one.low, one.high) for one in both])
        (estimate, low, high), truths = np.moveaxis(intervals, 2, 0), setting.truths()[:2]
        covered = ((low <= truths) & (truths <= high)).mean(axis=0).round(3)
        widths = ((high - low).mean(axis=0) / (2 * 1.96 * estimate.std(axis=0))).round(2)
        row = {"setting": setting.name, "cases": setting.cases, "samples": samples}
        yield row | {
            "ppv": covered[0],
            "net_benefit": covered[1],
            "ppv_width": widths[0],
            "net_benefit_width": widths[1],
        }


GATE_SETTINGS = [
    Setting("", (100, 200), 0.8),
    Setting("", (1000, 2000), 0.8),
    Setting(", 30 unequal clusters", (300, 600), 0.8, clusters=30, unequal=True),
    Setting(", 300 clusters", (1000, 2000), 0.8, clusters=300),
]
TARGETS = {
    "AUC": {},
    "specificity of 0.9": {"specificity": 0.9},
    "cost": {"cost_fn": 3, "prevalence": 0.3},
    "budget of 30%": {"flag_rate": 0.3, "prevalence": 0.3},
}


def gate(samples: int = 300) -> Iterator[dict]:
    """How often a challenger passes when it is worse by exactly the margin, and when it is as good as the baseline."""
    for seed, setting in enumerate(GATE_SETTINGS):
        rng = np.random.default_rng(seed)
        worse = replace(setting, aucs=(0.85, 0.82))
        margins = {
            name: abs(np.subtract(*true_values(worse, Target(**target)).values())) for name, target in TARGETS.items()
        }
        margins["AUC"] = 0.03
        outcomes = np.empty((2, samples, len(TARGETS)), dtype=object)
        for (kind, truth), sample in product(enumerate([worse, setting]), range(samples)):
            comparison = compared(truth, rng)()
            gates = (comparison.given(**target).gate("first", margins[name]) for name, target in TARGETS.items())
            outcomes[kind, sample] = [each.outcome for each in gates]
        passed, called_worse = ((outcomes == outcome).mean(axis=1).round(3) for outcome in ("passed", "worse"))
        for k, name in enumerate(TARGETS):
            yield {
                "target": name,
                "cases": setting.cases + setting.name,
                "margin": round(margins[name], 3),
                "samples": samples,
                "at_margin_passed": passed[0, k],
                "at_margin_worse": called_worse[0, k],
                "equal_passed": passed[1, k],
            }


def gate_budgets(samples: int = 300) -> Iterator[dict]:
    """How often a gate at a budget passes a challenger that is worse by the margin, and one that is better by it."""
    for seed, setting in enumerate(RISK_SETTINGS):
        rng = np.random.default_rng([2, seed])
        margin = setting.truths()[2]
        passed = []
        for _ in range(samples):
            risk, scores, options = setting.draw(setting.cases, rng)
            comparison = rs.compare(rng.random(len(risk)) < risk, scores, flag_rate=setting.budget, **options)
            passed.append([comparison.gate(baseline, margin).passed for baseline in ("true", "blurred")])
        at_margin, better = np.mean(passed, axis=0).round(3)
        row = {"setting": setting.name, "cases": setting.cases, "margin": round(margin, 3), "samples": samples}
        yield row | {"at_margin_passed": at_margin, "better_passed": better}


def leader(samples: int = 300) -> Iterator[dict]:
    """How often any of several equally good models is reported as significantly worse than the best."""
    y = np.arange(200) < 60
    for count in (2, 8):
        rng, false_alarms = np.random.default_rng(count), []
        for _ in range(samples):
            scores = 1.5 * y + np.sqrt(0.5) * (rng.normal(size=len(y)) + rng.normal(size=(count, len(y))))
            standings = rs.compare(y, dict(enumerate(scores)), cost_fn=3, max_fpr=0.2).standings
            false_alarms.append([len(standing.close) < count - 1 for standing in standings.values()])
        yield {"models": count, "samples": samples} | dict(
            zip(standings, np.mean(false_alarms, axis=0).round(3), strict=True)
        )


def write(name: str, rows: list[dict]) -> None:
    with (Path(__file__).parent / "results" / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def main() -> None:
    for part in (level, power, coverage, at_targets, service, gate, gate_budgets, leader):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            rows = []
            for row in part():
                rows.append(row)
                print(*row.values(), sep="\t", flush=True)
            write(f"differences_{part.__name__}", rows)


if __name__ == "__main__":
    main()

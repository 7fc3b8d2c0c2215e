"""Measure each finding's false alarm rate and its power, on simulated samples.

Usage: python benchmarks/findings.py [--only TABLE] [--workers N]
Writes power.csv, false_alarms.csv, group_false_alarms.csv, many_groups.csv, group_table.csv,
monitoring_false_alarms.csv and cluster_false_alarms.csv in benchmarks/results/.
"""

import argparse
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit
from scipy.stats import bernoulli, beta, laplace, norm, uniform

import rocshape as rs
from rocshape.diagnostics.group_scales import scales_differ
from rocshape.diagnostics.groups import group_differs

Cell = tuple[str, int, float, str]  # Shape, rows, prevalence, design

ALARMS = ["inverted", "no_signal", "separable", "not_concave", "asymmetric", "off_archetype", "repeated_rows"]
HEALTHY = (
    {"normal shift 0.5": (norm(0.5), norm()), "archetype s = 2": (beta(2, 1), beta(1, 2))}
    | {"mirrored beta (5.2, 2.3)": (beta(5.2, 2.3), beta(2.3, 5.2))}
    | {f"archetype s = {s}": (beta(s, 1), beta(1, s)) for s in (1.5, 3, 5)}
    | {f"mirrored beta ({a}, {b})": (beta(a, b), beta(b, a)) for a, b in [(20, 10), (2, 0.5)]}
    | {f"normal shift {shift}": (norm(shift), norm()) for shift in (1, 2)}
)
SIZES = [(n, share, "plain") for n in (100, 1_000, 10_000, 1_000_000) for share in (0.5, 0.1, 0.02) if n * share >= 10]
SIZES += [(2_000, share, design) for design in ("weighted", "tied") for share in (0.5, 0.1)]
SIZES += [(2_000, 0.1, "rounded"), (200_000, 0.005, "plain")]


def seeded(*cell: object) -> Generator:
    """Return a generator that depends only on the table's cell, so that the order of the work changes nothing.

    The cell's labels are part of the seed, so rewording a label draws other samples.
    """
    return np.random.default_rng(zlib.crc32(repr(cell).encode()))


def draw_rows(positive: Any, negative: Any, n: int, share: float, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    n_pos = max(rng.binomial(n, share), 1)
    scores = positive.rvs(size=n_pos, random_state=rng), negative.rvs(size=n - n_pos, random_state=rng)
    return np.arange(n) < n_pos, np.concatenate(scores)


@cache
def narrow_ranges(shape: str) -> list[np.ndarray]:
    """Return each class's probabilities for 20,000 ranges of the score. The outermost ones hold 1 case in 10^8."""
    quantiles = expit(np.sinh(np.linspace(-1, 1, 10_000) * np.arcsinh(18.4)))
    edges = np.unique([side.ppf(quantiles) for side in HEALTHY[shape]])
    return [np.diff(np.r_[0, side.cdf(edges), 1]).clip(0) for side in HEALTHY[shape]]


@cache
def rating_cuts_and_low_score(shape: str) -> tuple[np.ndarray, float]:
    """Return the cuts for the "tied" design, and the score below which the "weighted" design undersamples."""
    positive, negative = HEALTHY[shape]
    return np.linspace(negative.ppf(0.1), positive.ppf(0.9), 6), negative.ppf(0.7)


def draw(cell: Cell, rng: Generator) -> rs.EmpiricalCurve:
    """Return the curve of one sample. Large samples are drawn as counts, which is far faster."""
    shape, n, share, design = cell
    if n >= 200_000:
        (pos, neg), n_pos = narrow_ranges(shape), rng.binomial(n, share)
        return rs.roc_from_counts(np.arange(len(pos)), rng.multinomial(n_pos, pos), rng.multinomial(n - n_pos, neg))
    y, score = draw_rows(*HEALTHY[shape], n, share, rng)
    cuts, low = rating_cuts_and_low_score(shape)
    if design == "weighted":  # Low scores are sampled less, and the chances vary from case to case.
        chance = np.where(score < low, 0.25, 1) * rng.uniform(0.3, 1, n)
        seen = rng.random(n) < chance
        return rs.roc(y[seen], score[seen], sample_weight=1 / chance[seen])
    return rs.roc(y, {"tied": np.digitize(score, cuts), "rounded": score.round(3)}.get(design, score))


def result_row(cell: Cell, samples: int, alarms: int) -> dict[str, Any]:
    return dict(zip(["shape", "n", "prevalence", "design", "samples", "any"], [*cell, samples, alarms], strict=True))


def alarms(diagnosis: rs.Diagnosis) -> set[str]:
    """Return the codes of the departures, checks and problems, except `perfect`, which a small sample may truly be."""
    return {item.code for item in diagnosis.findings if item.code in ALARMS or item.needs_action} - {"perfect"}


def false_alarms(cell: Cell, samples: int = 400) -> dict[str, Any]:
    rng = seeded("alarms", *cell)
    found = [alarms(rs.diagnose(draw(cell, rng))) for _ in range(samples)]
    counts = {code: sum(code in codes for codes in found) for code in [*ALARMS, "spike"]}
    return result_row(cell, samples, sum(map(bool, found))) | counts


def group_false_alarms(cell: Cell, samples: int = 400) -> dict[str, Any]:
    rng = seeded("groups", *cell)
    found = [group_differs({group: draw(cell, rng).table for group in range(5)}) for _ in range(samples)]
    return result_row(cell, samples, sum(finding is not None for finding in found))


# The groups, the rows in each, the prevalence, the normal shift, and the samples
MANY = [(3, 200, 0.3, 1, 400), (10, 100, 0.3, 3, 200), (200, 10, 0.3, 2, 100), (200, 60, 0.4, 1, 40)]


def many_groups(cell: tuple[int, int, float, float, int]) -> dict[str, Any]:
    """Count the diagnoses of identically distributed groups that raise any check or problem."""
    (groups, size, share, shift, samples), rng, found = cell, seeded("many", *cell[:4]), []
    for _ in range(samples):
        y = rng.random(groups * size) < share
        diagnosis = rs.diagnose(y, rng.normal(size=len(y)) + shift * y, by=rng.integers(groups, size=len(y)))
        found.append(diagnosis.findings[0].needs_action)
    return dict(zip(["groups", "n", "prevalence", "shift", "samples", "any"], [*cell, sum(found)], strict=True))


# How the groups are drawn: a short key, and its description in the results
GROUP_SETTINGS = {
    "nothing": "none",
    "mix": "case mix differs",
    "mix, miscalibrated": "case mix differs, all groups miscalibrated",
    "weights": "sampling weights",
    "clusters": "clusters of 5 rows",
    "copies": "5 undeclared copies of each row",
}
# The groups, the rows in each, the setting, and the first group's ratio of observed to expected positives (O/E)
GROUP_CELLS = [(groups, n, "nothing", 1) for groups, n in [(2, 200), (4, 5_000), (24, 100), (24, 1_000)]]
GROUP_CELLS += [(6, 1_000, setting, 1) for setting in ("mix", "mix, miscalibrated", "weights", "clusters", "copies")]
GROUP_CELLS += [(6, n, "nothing", ratio) for n, ratio in [(1_000, 0.4), (1_000, 0.6), (300, 0.4)]]
GROUP_CELLS += [(6, 1_000, "weights", 0.4)]


def group_table(cell: tuple[int, int, str, float], samples: int = 200) -> dict[str, Any]:
    """Count the findings that the groups' O/E or error rates differ. About a fifth of the cases are positive."""
    (groups, size, setting, ratio), rng = cell, seeded("table", *cell)
    counts = {"calibration_differs": 0, "rates_differ": 0, "any": 0}
    for _ in range(samples):
        group, draws = np.arange(groups * size) // size, np.arange(groups * size)
        if setting in ("clusters", "copies"):
            draws //= 5
        shift = np.linspace(-1, 1, groups)[group] if "mix" in setting else 0
        log_odds = 1.3 * rng.normal(size=len(draws))[draws] - 1.8 + shift
        y = rng.random(len(draws))[draws] < expit(log_odds) * np.where(group == 0, ratio, 1)
        if setting == "clusters":  # A patient's rows share their outcome, but not their scores.
            log_odds = log_odds + 0.5 * rng.normal(size=len(y))
        found = rs.diagnose(
            y,
            expit(log_odds / 2 + 0.5 if "miscalibrated" in setting else log_odds),
            by=group,
            sample_weight=rng.exponential(size=len(y)) if setting == "weights" else None,
            cluster=draws if setting == "clusters" else None,
        ).findings
        for item in found:
            counts["calibration_differs"] += "observed_expected" in item.evidence  # Also within `scales_differ`
            counts["rates_differ"] += item.code == "rates_differ"
        counts["any"] += any(item.needs_action and item.code != "repeated_rows" for item in found)
    row = {"groups": groups, "n": size, "setting": GROUP_SETTINGS[setting], "observed_expected": ratio}
    return row | {"samples": samples} | counts


def monitored(
    periods: int, size: int, rng: Generator, shift: float = 0, design: str = "plain", factor: float = 1
) -> rs.Diagnosis:
    """Diagnose calibrated risks by period, at the threshold for a budget of 5%.

    The last period's log odds are raised by `shift`, and every score is multiplied by `factor`.
    """
    period = np.arange(periods * size) // size
    unit = np.arange(len(period)) // (5 if design == "clusters" else 1)
    risk = expit(1.3 * rng.normal(size=len(period))[unit] - 1.8 + shift * (period == periods - 1))
    diagnosis = rs.diagnose(
        rng.random(len(period))[unit] < risk,
        risk * factor,
        date=np.datetime64("2024-01") + period,
        period="month",
        sample_weight=rng.exponential(size=len(period)) if design == "weights" else None,
        cluster=unit if design == "clusters" else None,
    )
    return diagnosis.at_threshold(diagnosis.curve.threshold_for(flag_rate=0.05))


# The periods, the rows in each, and the sampling design
MONITORED = [(periods, n, "plain") for periods, n in [(2, 50), (6, 50), (6, 1_000), (24, 200)]]
MONITORED += [(6, 300, design) for design in ("weights", "clusters")]


def monitoring_false_alarms(cell: tuple[int, int, str], samples: int = 200) -> dict[str, Any]:
    """Count the findings on calibration, score shift and the budget, for a calibrated model that never changes."""
    periods, size, design = cell
    rng = seeded("monitoring", *cell)
    raised = [item for _ in range(samples) for item in monitored(periods, size, rng, design=design).findings]
    counts = {code: sum(item.code == code for item in raised) for code in ("miscalibrated", "score_shift")}
    # As a note, `budget_missed` describes bursts of flags within clusters, which is no false alarm.
    counts["budget_missed"] = sum(item.code == "budget_missed" and item.needs_action for item in raised)
    return {"periods": periods, "n": size, "design": design, "samples": samples} | counts


CLUSTERS = [
    (kind, sizes, correlation)
    for kind in ("one class", "mixed")
    for sizes in ("equal", "unequal", "skewed")
    for correlation in (0, 0.5, 0.9)
]


def clustered(kind: str, sizes: str, correlation: float, rng: Generator) -> tuple[np.ndarray, ...]:
    """Return labels, scores and clusters, for 30 clusters of 10 rows on average.

    A mixed cluster shifts both of its classes' scores, and also the gap between the classes.
    """
    counts = {"equal": np.full(30, 10), "unequal": rng.integers(1, 20, 30), "skewed": rng.geometric(0.1, 30)}
    cluster = np.repeat(np.arange(30), counts[sizes])
    y = cluster % 2 == 0 if kind == "one class" else rng.random(len(cluster)) < 0.4
    both, apart = rng.normal(size=(2, 30))[:, cluster]
    shared = 0.8 * both + 0.6 * apart * np.where(y, 1, -1)
    return y, y + np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * rng.normal(size=len(y)), cluster


def cluster_false_alarms(cell: tuple[str, str, float], samples: int = 400) -> dict[str, Any]:
    """Count the false alarms on one clustered curve, and between two groups that have 30 clusters each."""
    rng, counts = seeded("clusters", *cell), {"shape_tested": 0, "any": 0, "between": 0}
    for _ in range(samples):
        first, second = clustered(*cell, rng), clustered(*cell, rng)
        curves = [rs.roc(y, score, cluster=cluster) for y, score, cluster in (first, second)]
        y, score = (np.r_[first[k], second[k]] for k in (0, 1))
        whole = rs.roc(y, score, cluster=np.r_[first[2], second[2] + 30]).table
        diagnosis, tables = rs.diagnose(curves[0]), {group: curve.table for group, curve in enumerate(curves)}
        counts["shape_tested"] += diagnosis.judged
        counts["any"] += bool(alarms(diagnosis))
        counts["between"] += bool(group_differs(tables) or scales_differ(whole, tables))
    return dict(zip(["clusters", "sizes", "correlation", "samples"], [*cell, samples], strict=True)) | counts


def rated(levels: int, rng: Generator) -> rs.Diagnosis:
    """Diagnose healthy scores that are cut into this many ratings."""
    y, score = draw_rows(*HEALTHY["normal shift 1"], 1_000, 0.5, rng)
    return rs.diagnose(y, np.digitize(score, np.linspace(-2, 3, levels + 1)[1:-1]))


def leak(shift: float, share: float, rng: Generator) -> rs.Diagnosis:
    """Diagnose normal scores in which this share of the positives is given away by leakage."""
    y = rng.random(2_000) < 0.5
    return rs.diagnose(y, rng.normal(size=len(y)) + y * np.where(rng.random(len(y)) < share, 100, shift))


def positives_on_top(rng: Generator) -> rs.Diagnosis:
    """Diagnose random scores in which 0.5% of the positives outrank all the other cases."""
    y = np.arange(50_000) < 25_000
    return rs.diagnose(y, rng.normal(size=len(y)) + 9 * (y & (rng.random(len(y)) < 0.005)))


def sites(rng: Generator) -> rs.Diagnosis:
    """Two sites with true AUCs of 0.73 and 1.00, mixed so that the overall AUC is 0.83."""
    y, easy = rng.random(1_000) < 0.5, rng.random(1_000) < 0.21
    return rs.diagnose(y, rng.normal(size=len(y)) + np.where(easy, 10, 0.867) * (y - 0.5), by=easy)


def negatives_on_top(shift: float, rng: Generator) -> rs.Diagnosis:
    """Diagnose scores for a rare outcome in which 0.2% of the negatives outrank all the other cases."""
    y = rng.random(200_000) < 0.005
    moved = ~y & (rng.random(len(y)) < 0.002)
    return rs.diagnose(rs.roc(y, rng.normal(size=len(y)) + shift * y + 100 * moved))


def clustered_sites(rng: Generator) -> rs.Diagnosis:
    """Diagnose two sites of 30 clusters each. The score is useless at the second site."""
    (y, score, cluster), (y2, score2, cluster2) = (clustered("mixed", "unequal", 0.5, rng) for _ in range(2))
    second = np.arange(len(y) + len(y2)) >= len(y)
    return rs.diagnose(np.r_[y, y2], np.r_[score + y, score2 - y2], by=second, cluster=np.r_[cluster, cluster2 + 30])


def altered(fault: str, rng: Generator) -> rs.Diagnosis:
    """Diagnose a healthy score for 1,000 cases, after adding one fault to its values."""
    y, score = draw_rows(*HEALTHY["normal shift 1"], 1_000, 0.5, rng)
    chance = rng.random(len(y))
    if fault == "default":
        return rs.diagnose(y, np.where(chance < 0.02, 0.5, score))
    if fault == "copies":
        copied = np.repeat(np.arange(len(y)), np.where(chance < 0.15, 2, 1))
        return rs.diagnose(y[copied], score[copied])
    return rs.diagnose(y, score + 2 * (chance < 0.5), by=chance < 0.5)


def drawn_from(positive: Any, negative: Any, n: int) -> Callable[[Generator], rs.Diagnosis]:
    return lambda rng: rs.diagnose(*draw_rows(positive, negative, n, 0.5, rng))


def has(code: str, without: Sequence[str] = (), **evidence: str) -> tuple[str, Callable[[rs.Diagnosis], bool]]:
    """Return a description of the finding that counts as a success, and a function that looks for it."""

    def check(diagnosis: rs.Diagnosis) -> bool:
        found = {finding.code: finding.evidence for finding in diagnosis.findings}
        return code in found and evidence.items() <= found[code].items() and found.keys().isdisjoint(without)

    notes = [f"strong at {end}" for end in evidence.values()]
    notes += ["no departure"] if without is ALARMS else [f"not {other}" for other in without]
    return ", ".join([code, *notes]), check


D1, D2 = (beta(6, 6), beta(1, 2)), (beta(2, 1), beta(6, 6))
# The data, how to draw it, the finding that counts as a success, and the required power if there is one
POWER = [
    ("Two scores, n = 1,000", drawn_from(bernoulli(0.75), bernoulli(0.25), 1_000), has("hard_labels"), 1),
    ("Normal shift of 1 in 5 levels, n = 1,000", partial(rated, 5), has("coarse", ALARMS), 0.95),
    ("Normal shift of 1 in 20 levels, n = 1,000", partial(rated, 20), has("coarse", ALARMS), 0.95),
    ("Normal shift of -1, n = 100", drawn_from(norm(-1), norm(), 100), has("inverted"), 0.95),
    ("Pure noise, n = 10,000", drawn_from(norm(), norm(), 10_000), has("no_signal"), 0.9),
    ("Interval example, n = 500", drawn_from(uniform(1, 2), uniform(0, 2), 500), has("separable"), 0.95),
    ("Normal shift of 1, 20% of positives leaked, n = 2,000", partial(leak, 1, 0.2), has("separable"), 0.9),
    ("Normal shift of 3, 5% of positives leaked, n = 2,000", partial(leak, 3, 0.05), has("separable"), None),
    ("d1, n = 1,000", drawn_from(*D1, 1_000), has("asymmetric", strong_end="low scores"), 0.95),
    ("d2, n = 1,000", drawn_from(*D2, 1_000), has("asymmetric", strong_end="high scores"), 0.95),
    ("d1, n = 1,000", drawn_from(*D1, 1_000), has("asymmetric", ["separable"]), None),
    ("d1, n = 10,000", drawn_from(*D1, 10_000), has("not_concave"), 0.9),
    ("d2, n = 10,000", drawn_from(*D2, 10_000), has("not_concave"), 0.9),
    ("U-shaped risk, n = 1,000", drawn_from(norm(0, 3), norm(), 1_000), has("not_concave"), 0.95),
    ("U-shaped risk, n = 1,000", drawn_from(norm(0, 3), norm(), 1_000), has("asymmetric", ["no_signal"]), 1),
    ("Laplace shift of 1.5, n = 10,000", drawn_from(laplace(1.5), laplace(), 10_000), has("off_archetype"), None),
    ("Archetype s = 2, n = 10,000", drawn_from(beta(2, 1), beta(1, 2), 10_000), has("archetypal"), 0.9),
    *[
        (f"Normal shift of {shift}, 0.5% positive, 0.2% of negatives on top, n = 200,000", make, has("not_concave"), p)
        for shift, p in [(0.5, None), (1, 0.9), (2, 0.9)]
        for make in [partial(negatives_on_top, shift)]
    ],
    ("Pure noise, but 0.5% of positives on top, n = 50,000", positives_on_top, has("separable", ["no_signal"]), 0.95),
    ("A default value in 2% of the rows, n = 1,000", partial(altered, "default"), has("spike"), 0.95),
    ("15% of the rows copied once, n = 1,000", partial(altered, "copies"), has("repeated_rows"), 0.9),
    ("One of two groups shifted by 2, n = 1,000", partial(altered, "scale"), has("scales_differ"), 0.95),
    ("Risks four times too low, n = 1,000", partial(monitored, 1, 1_000, factor=0.25), has("miscalibrated"), 0.95),
    (
        "Risks half as high as they should be, n = 1,000",
        partial(monitored, 1, 1_000, factor=0.5),
        has("miscalibrated"),
        None,
    ),
    *[
        (
            f"Log odds {shift} higher in one of 6 months, 500 rows each",
            partial(monitored, 6, 500, shift=shift),
            has(code),
            p,
        )
        for code, shift, p in [("score_shift", 1, 0.9), ("budget_missed", 1, None), ("budget_missed", 2, 0.9)]
    ],
    ("Two sites of 30 clusters, with AUCs of 0.92 and 0.50", clustered_sites, has("group_differs"), None),
    ("Two sites with AUCs of 0.73 and 1.00, n = 1,000", sites, has("group_differs"), None),
]


def power(row: int, samples: int = 100) -> dict[str, Any]:
    data, make, (finding, check), target = POWER[row]
    rng = seeded("power", data, finding)
    found = sum(check(make(rng)) for _ in range(samples))
    return {"data": data, "finding": finding, "target": target, "samples": samples, "found": found}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, help="processes; one for each core by default")
    parser.add_argument("--only", help="the one table to write, such as power")
    options = parser.parse_args()
    shapes = list(HEALTHY)
    jobs: dict[Callable[[Any], dict[str, Any]], Sequence[Any]] = {
        power: range(len(POWER)),
        false_alarms: [(shape, *size) for shape in shapes for size in SIZES],
        group_false_alarms: [(shape, *size) for shape, size in zip(cycle(shapes), SIZES) if size[0] <= 10_000],
        many_groups: MANY,
        group_table: GROUP_CELLS,
        monitoring_false_alarms: MONITORED,
        cluster_false_alarms: CLUSTERS,
    }
    with ProcessPoolExecutor(options.workers) as pool:
        for job, work in jobs.items():
            if options.only in (None, job.__name__):
                table = pd.DataFrame(pool.map(job, work))
                table.to_csv(Path(__file__).parent / "results" / f"{job.__name__}.csv", index=False)
                print(table.to_string(), flush=True)


if __name__ == "__main__":
    main()

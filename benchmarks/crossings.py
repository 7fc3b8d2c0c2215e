"""How often `compare` makes each claim, when it is false and when it is true.

Run `python benchmarks/crossings.py`. It takes about seven CPU minutes, and writes `results/crossings.csv`.
"""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import stats

import rocshape as rs

RESULTS = Path(__file__).parent / "results" / "crossings.csv"
SAMPLES = {"equal": 1000, "dominates": 300, "cross": 300}  # For each truth


@dataclass(frozen=True)
class Setting:
    """Two models. Negatives score as standard normals, and positives have each model's own mean and spread."""

    name: str
    truth: str
    size: tuple[int, int]  # Positives, negatives
    correlation: float = 0.0  # Between the models' scores, within a class
    areas: tuple[float, float] = (0.85, 0.85)
    spreads: tuple[float, float] = (1.0, 1.0)
    levels: int = 0  # Cut the scores into this many ratings
    weighted: bool = False  # Keep half of the cases, more of them where the first model scores high
    other_size: tuple[int, int] | None = None  # The second model's own sample


SETTINGS = [
    Setting("independent", "equal", (10, 10)),
    Setting("independent", "equal", (50, 50)),
    Setting("correlation 0.9", "equal", (50, 50), 0.9),
    Setting("correlation 0.5", "equal", (300, 300), 0.5),
    Setting("imbalanced", "equal", (20, 1000), 0.5),
    Setting("areas of 0.98", "equal", (100, 100), 0.5, areas=(0.98, 0.98)),
    Setting("five ratings", "equal", (100, 100), 0.5, levels=5),
    Setting("hard labels", "equal", (300, 300), 0.5, levels=2),
    Setting("sampling weights", "equal", (200, 200), 0.8, weighted=True),
    Setting("separate samples", "equal", (20, 20), other_size=(500, 500)),
    Setting("separate samples, five ratings", "equal", (100, 100), levels=5, other_size=(50, 300)),
    Setting("areas of 0.85 and 0.80", "dominates", (200, 200), 0.5, areas=(0.85, 0.80)),
    Setting("areas of 0.85 and 0.80", "dominates", (2000, 2000), 0.5, areas=(0.85, 0.80)),
    Setting("areas of 0.90 and 0.70", "dominates", (500, 500), 0.5, areas=(0.90, 0.70)),
    Setting("equal areas, spreads of 1.5 and 0.67", "cross", (100, 100), 0.5, spreads=(1.5, 1 / 1.5)),
    Setting("equal areas, spreads of 1.5 and 0.67", "cross", (500, 500), 0.5, spreads=(1.5, 1 / 1.5)),
    Setting("d1 against d2", "cross", (5000, 5000)),
]


def draw(setting: Setting, size: tuple[int, int], rng: np.random.Generator) -> tuple:
    """Labels, both models' scores, and weights or None."""
    y = np.repeat([True, False], size)
    if setting.name == "d1 against d2":
        shapes = [((6, 6), (1, 2)), ((2, 1), (6, 6))]
        return y, [np.r_[rng.beta(*pos, size[0]), rng.beta(*neg, size[1])] for pos, neg in shapes], None
    shared, *own = rng.normal(size=(3, len(y)))
    scores = []
    for noise, area, spread in zip(own, setting.areas, setting.spreads, strict=True):
        noise = np.sqrt(setting.correlation) * shared + np.sqrt(1 - setting.correlation) * noise
        mean = stats.norm.ppf(area) * np.hypot(1, spread)
        score = np.where(y, mean + spread * noise, noise)
        cuts = np.linspace(-1, mean + 1, setting.levels + 1)[1:-1]
        scores.append(np.digitize(score, cuts) if setting.levels else score)
    if not setting.weighted:
        return y, scores, None
    chance = np.where(scores[0] > 0.7, 0.8, 0.2)
    kept = rng.random(len(y)) < chance
    return y[kept], [score[kept] for score in scores], 1 / chance[kept]


def claims(setting: Setting, rng: np.random.Generator) -> dict[str, bool]:
    """What `compare` says about one sample."""
    y, (first, second), weight = draw(setting, setting.size, rng)
    if setting.other_size:
        other_y, (_, second), _ = draw(setting, setting.other_size, rng)
        comparison = rs.compare({"first": rs.roc(y, first), "second": rs.roc(other_y, second)})
    else:
        comparison = rs.compare(y, {"first": first, "second": second}, sample_weight=weight)
    (pair,) = comparison.pairs
    return {
        "areas_differ": pair.p_value <= 0.05,
        "curves_differ": pair.curve_p_value <= 0.05,
        "lead": bool(pair.leads),
        "cheaper": bool(pair.cheaper().ranges),
        "dominates": pair.dominant is not None,
        "crossing": bool(pair.crossings),
        "one_crossing": len(pair.crossings) == 1,
    }


def main() -> None:
    rows = []
    for seed, setting in enumerate(SETTINGS):
        rng, samples = np.random.default_rng(seed), SAMPLES[setting.truth]
        made = [claims(setting, rng) for _ in range(samples)]
        cases = " and ".join(f"{size[0]} + {size[1]}" for size in (setting.size, setting.other_size) if size)
        rates = {claim: round(sum(sample[claim] for sample in made) / samples, 3) for claim in made[0]}
        rows.append({"truth": setting.truth, "setting": setting.name, "cases": cases, "samples": samples} | rates)
        print(*rows[-1].values(), sep="\t", flush=True)
    RESULTS.parent.mkdir(exist_ok=True)
    with RESULTS.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main()

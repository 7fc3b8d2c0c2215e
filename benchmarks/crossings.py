"""Measure how often `compare` makes each claim about two curves, when the claim is false and when it is true.

    python benchmarks/crossings.py

The true curves are equal, or one dominates the other, or they cross. The study is seeded, takes about seven CPU
minutes, and writes benchmarks/results/crossings.csv.
"""

import numpy as np
from differences import Setting, compared, write

import rocshape as rs

SAMPLES = {"equal": 500, "dominates": 200, "cross": 200}  # For each relation between the true curves
CROSSED = "equal AUCs, SD ratios of 1.5 and 0.67"
SETTINGS = {
    "equal": [
        Setting("uncorrelated scores", (10, 10)),
        Setting("correlation 0.9", (50, 50), 0.9),
        Setting("correlation 0.5", (300, 300), 0.5),
        Setting("imbalanced", (20, 1000), 0.5),
        Setting("AUCs of 0.98", (100, 100), 0.5, aucs=(0.98, 0.98)),
        Setting("five ratings", (100, 100), 0.5, ratings=(5, 5)),
        Setting("hard labels", (300, 300), 0.5, ratings=(2, 2)),
        Setting("sampling weights", (100, 100), 0.8, weights="survey"),
        Setting("rare events", (100, 20_000), 0.5),
        Setting("30 clusters of both classes", (150, 150), 0.5, clusters=30),
        Setting("30 unequal clusters of one class", (150, 150), 0.5, clusters=30, one_class=True, unequal=True),
        Setting("separate samples", (20, 20), other_size=(500, 500)),
        Setting("separate samples, five ratings", (100, 100), ratings=(5, 5), other_size=(50, 300)),
        Setting("separate samples of 30 clusters", (150, 150), other_size=(150, 150), clusters=30),
    ],
    "dominates": [
        Setting("AUCs of 0.85 and 0.80", (200, 200), 0.5, aucs=(0.85, 0.80)),
        Setting("AUCs of 0.85 and 0.80", (2000, 2000), 0.5, aucs=(0.85, 0.80)),
        Setting("AUCs of 0.90 and 0.70", (500, 500), 0.5, aucs=(0.90, 0.70)),
    ],
    "cross": [
        Setting(CROSSED, (100, 100), 0.5, sd_ratios=(1.5, 1 / 1.5)),
        Setting(CROSSED, (500, 500), 0.5, sd_ratios=(1.5, 1 / 1.5)),
        Setting("d1 against d2", (5000, 5000)),
        Setting("AUCs of 0.90 and 0.80, the better model capped", (225, 50_000), 0.5, aucs=(0.9, 0.8), fault="cap"),
        Setting(
            "AUCs of 0.90 and 0.80, the better model with a hook", (225, 50_000), 0.5, aucs=(0.9, 0.8), fault="hook"
        ),
    ],
}


def d1_against_d2(size: tuple[int, int], rng: np.random.Generator) -> rs.Comparison:
    """Compare the asymmetric models d1 and d2 of chapter 2, whose curves are mirror images."""
    shapes = {"d1": ((6, 6), (1, 2)), "d2": ((2, 1), (6, 6))}
    scores = {name: np.r_[rng.beta(*pos, size[0]), rng.beta(*neg, size[1])] for name, (pos, neg) in shapes.items()}
    return rs.compare(np.repeat([True, False], size), scores)


def claims(setting: Setting, rng: np.random.Generator) -> dict[str, bool]:
    """Draw one sample, and return which claims `compare` makes about it."""
    (pair,) = (d1_against_d2(setting.size, rng) if setting.name == "d1 against d2" else compared(setting, rng)()).pairs
    return {
        "aucs_differ": pair.p_value <= 0.05,
        "curves_differ": pair.curve_p_value <= 0.05,
        "higher_somewhere": bool(pair.leads),
        "cheaper": bool(pair.cheaper().ranges),
        "dominates": pair.dominant is not None,
        "crossing": bool(pair.crossings),
        "one_crossing": len(pair.crossings) == 1,
    }


def main() -> None:
    rows = []
    for seed, (truth, setting) in enumerate(
        (truth, setting) for truth, settings in SETTINGS.items() for setting in settings
    ):
        rng, samples = np.random.default_rng(seed), SAMPLES[truth]
        claimed = [claims(setting, rng) for _ in range(samples)]
        rates = {claim: round(sum(sample[claim] for sample in claimed) / samples, 3) for claim in claimed[0]}
        rows.append({"truth": truth, "setting": setting.name, "cases": setting.cases, "samples": samples} | rates)
        print(*rows[-1].values(), sep="\t", flush=True)
    write("crossings", rows)


if __name__ == "__main__":
    main()

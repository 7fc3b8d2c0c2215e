"""Measure the false alarms on healthy models of real data, and how often planted faults are found.

    python benchmarks/planted.py --cache FOLDER

It needs the `dev` extra, takes about 30 CPU minutes, and writes benchmarks/results/planted.csv for the methods guide.

Models      The six families of planted_models.py are trained on each task of real_tasks.py. A third of the tasks were
            held out from tuning, and are also counted separately.
No fault    Every model is diagnosed as it is. `repeated_rows` is no false alarm if the table does have duplicate rows.
Faults      Faults are planted only in the large tasks, which have 4,000 to 10,000 test rows and a numeric input, and
            only in models with AUCs from 0.7 to 0.97. Default values, caps and copied rows are planted only if the
            number of distinct scores is more than half the number of rows.
Slices      A slice holds about an eighth of the rows. It is, in turn, a range of dates, a site with a different case
            mix, or a range of one of the two main inputs. The search is given the model's inputs, the date, the site
            and a random column.
Located     Only the default output of `rs.diagnose` counts. A `check` locates a slice if it names every column that
            defines the slice, and if the intersection of the two sets of rows is at least half of their union. The
            first day of a fault must be right to within three days.
Repairs     A finding estimates the AUC that a repair would gain. In simulations with known risks, the estimate should
            seldom exceed the AUC of the true risks on the same rows.
"""

import argparse
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from planted_models import BREAKS, FAMILIES, Scored, scores_of
from real_models import RESULTS
from real_tasks import HELD_OUT_TASKS, LARGE_TASKS, SMALL_TASKS
from scipy.special import expit, logit, ndtri
from scipy.stats import rankdata
from threadpoolctl import threadpool_limits

import rocshape as rs

Rng = np.random.Generator
PLACES = ["a range of dates", "one site", "a range of an input"]
SITES = list("ABCDEFGH")


class Trial(NamedTuple):
    planted: str  # The fault
    counted_if: str  # The outcome that is counted
    target: str  # The share of trials that should have the outcome, if there is a requirement
    hit: bool  # Whether this trial had the outcome


def log_odds(score: np.ndarray) -> np.ndarray:
    return logit(score.clip(1e-12, 1 - 1e-12))


def checks(y: np.ndarray, score: np.ndarray, **options: object) -> list[rs.Finding]:
    return [finding for finding in rs.diagnose(y, score, **options).findings if finding.needs_action]


def with_origins(scored: Scored, rng: Rng) -> pd.DataFrame:
    """Return the model's inputs, a date, a random column, and a site whose correlation with the risk is about 0.6."""
    n = len(scored.y)
    site_index = 0.6 * ndtri((rankdata(scored.scores["logistic"]) - 0.5) / n) + 0.8 * rng.normal(size=n)
    return scored.features.add_prefix("own ").assign(
        site=pd.qcut(site_index, len(SITES), labels=SITES).astype(str),
        date=np.datetime64("2024-01-01") + rng.integers(0, 366, n),
        load=rng.normal(size=n),
    )


def healthy_trials(scored: Scored, score: np.ndarray) -> Iterator[Trial]:
    has_copies = scored.features.assign(label=scored.y).duplicated().any()
    variants = [("without `columns=`", "≤ 5%", None), ("with the model's inputs as columns", "≤ 7%", scored.features)]
    for name, target, columns in variants:
        findings = rs.diagnose(scored.y, score, columns=columns).findings
        alarm = any(found.needs_action and not (has_copies and found.code == "repeated_rows") for found in findings)
        yield Trial(f"No fault, {name}", "False alarm: a `check` or a `problem`", target, alarm)
    has_weak_spot = any(found.code == "weak_spot" for found in findings)
    yield Trial("No fault, with the model's inputs as columns", "A `weak_spot` note", "", has_weak_spot)


def noise_columns(y: np.ndarray, score: np.ndarray, rng: Rng) -> Iterator[Trial]:
    n, noise = len(y), {}
    for copy in range(10):
        noise[f"site {copy}"], noise[f"region {copy}"] = rng.choice(SITES, n), rng.choice(list("NESW"), n)
        noise[f"load {copy}"] = rng.normal(size=n)
        noise[f"reading {copy}"] = np.where(rng.random(n) < 1 / 8, np.nan, rng.random(n))
        noise[f"date {copy}"] = np.datetime64("2024-01-01") + rng.integers(0, 366, n)
    located = bool(rs.diagnose(y, score, columns=noise).search.findings)
    yield Trial("No fault, with 50 random columns", "False alarm: a finding about one of the columns", "≤ 5%", located)


def value_faults(y: np.ndarray, score: np.ndarray, rng: Rng) -> Iterator[Trial]:
    def findings_with_code(
        code: str, y: np.ndarray, score: np.ndarray, by: np.ndarray | None = None
    ) -> list[rs.Finding]:
        return [found for found in rs.diagnose(y, score, by=by).findings if found.code == code]

    if len(np.unique(score)) > len(score) / 2:
        defaults = {"0": 0, "0.5": 0.5, "-1": -1, "their mean": score.mean()}
        cap = np.quantile(score, 0.99)
        spikes = {f"5% of scores set to {name}": (rng.random(len(y)) < 0.05, value) for name, value in defaults.items()}
        spikes["Scores capped at their 99th percentile"] = score > cap, cap
        spikes["The lowest 80% of scores set to 0"] = score < np.quantile(score, 0.8), 0
        for name, (rows, value) in spikes.items():
            found = findings_with_code("spike", y, np.where(rows, value, score))
            has_value = any(part.low == value for spike in found for part in spike.where)
            yield Trial(name, "`spike` reports the value", "≥ 90%", has_value)
        rows = np.repeat(np.arange(len(y)), 1 + 2 * y)
        repeats = findings_with_code("repeated_rows", y[rows], score[rows])
        yield Trial("Every positive row appears three times", "`repeated_rows` is raised", "≥ 90%", bool(repeats))
    half = rng.random(len(y)) < 0.5
    for name, other in {"log odds": log_odds(score), "percentages": 100 * score}.items():
        found = findings_with_code("scales_differ", y, np.where(half, other, score), by=half)
        yield Trial(
            f"One of two groups scored in {name}, with `by=`", "`scales_differ` is raised", "≥ 90%", bool(found)
        )


def some_range(column: pd.Series, share: float, rng: Rng) -> np.ndarray:
    """Return the rows in a random range that holds about this share of them.

    Ties can make a range far too wide. If ten tries all hold twice the share or more, the narrowest is taken.
    """
    starts = rng.uniform(0, 1 - share, 10)
    ends = [column.quantile([start, start + share], interpolation="nearest") for start in starts]
    ranges = [column.between(low, high).to_numpy() for low, high in ends]
    return next((rows for rows in ranges if rows.mean() < 2 * share), min(ranges, key=np.mean))


def some_slice(frame: pd.DataFrame, inputs: list[str], place: str, rng: Rng) -> tuple[set[str], np.ndarray]:
    """Return the columns that define a random slice, and the slice's rows."""
    if place == "one site":
        return {"site"}, (frame["site"] == rng.choice(SITES)).to_numpy()
    if place == "two columns":
        return {"date", "load"}, some_range(frame["date"], 3 / 8, rng) & (frame["load"] > 0.43).to_numpy()
    name = "date" if place == "a range of dates" else f"own {rng.choice(inputs)}"
    return {name}, some_range(frame[name], 1 / 8, rng)


def finding_that_locates(findings: list[rs.Finding], columns: set[str], rows: np.ndarray) -> rs.Finding | None:
    for found in findings:
        has_columns = found.mask is not None and columns <= set(found.evidence.get("columns", ()))
        if has_columns and (found.mask & rows).sum() >= (found.mask | rows).sum() / 2:
            return found
    return None


SLICE_FAULTS = [
    "flipped labels",
    "shuffled scores",
    "label leakage",
    "log odds among probabilities",
    "a default score of 0.5",
    "shuffled labels",
    "log odds raised by 2",
]


def planted_in(rows: np.ndarray, fault: str, y: np.ndarray, score: np.ndarray, rng: Rng) -> list[np.ndarray]:
    """Return the labels and the scores, with one of the SLICE_FAULTS planted in `rows`."""
    shuffled = np.arange(len(y))
    shuffled[rows] = rng.permutation(shuffled[rows])
    labels, scores = {
        "flipped labels": (~y, score),
        "shuffled scores": (y, score[shuffled]),
        "label leakage": (y, 0.9 * y + 0.1 * score),
        "log odds among probabilities": (y, log_odds(score)),
        "a default score of 0.5": (y, 0.5),
        "shuffled labels": (y[shuffled], score),
        "log odds raised by 2": (y, expit(log_odds(score) + 2)),
    }[fault]
    return [np.where(rows, labels, y), np.where(rows, scores, score)]


def slice_faults(scored: Scored, score: np.ndarray, frame: pd.DataFrame, turn: int, rng: Rng) -> Iterator[Trial]:
    def tried(fault: str, place: str) -> tuple[bool, bool]:
        """Plant the fault. Return whether a check locates the slice, and whether that check is the first finding."""
        columns, rows = some_slice(frame, scored.inputs, place, rng)
        findings = checks(*planted_in(rows, fault, scored.y, score, rng), columns=frame)
        found = finding_that_locates(findings, columns, rows)
        return found is not None, found is not None and found is findings[0]

    five = SLICE_FAULTS[:5]
    for step, fault in enumerate(five):
        place = PLACES[(turn + step) % len(PLACES)]
        located, first = tried(fault, place)
        yield Trial("In a slice: any of five faults", "A `check` locates the slice", "", located)
        if located:
            yield Trial(
                "In a slice: any of five faults", "Once located, the slice is the first finding", "≥ 97%", first
            )
        yield Trial("In a slice: any of seven faults", "A `check` locates the slice", "≥ 85%", located)
        yield Trial(f"In a slice: {fault}", "A `check` locates the slice", "", located)
        yield Trial(f"In {place}: any of five faults", "A `check` locates the slice", "", located)
    located, _ = tried(five[turn % len(five)], "two columns")
    yield Trial(
        "In a slice of two columns: any of five faults",
        "A `check` locates the slice, with both columns",
        "≥ 60%",
        located,
    )
    fault = SLICE_FAULTS[5 + turn % 2]
    located, _ = tried(fault, PLACES[turn // 2 % len(PLACES)])
    yield Trial("In a slice: any of seven faults", "A `check` locates the slice", "≥ 85%", located)
    yield Trial(f"In a slice: {fault}", "A `check` locates the slice", "", located)


def upstream_faults(scored: Scored, family: str, frame: pd.DataFrame, rng: Rng) -> Iterator[Trial]:
    y, score, date, name = scored.y, scored.scores[family], frame["date"], scored.inputs[0]
    for how, factor in BREAKS.items():
        rows = (date >= date.quantile(rng.uniform(0.6, 0.9))).to_numpy()
        broken = np.where(rows, scored.broken[family, name, how], score)
        if rs.roc_auc(y, score) - rs.roc_auc(y, broken) >= 0.005:
            columns = frame.assign(**{f"own {name}": frame[f"own {name}"] * np.where(rows, factor, 1)})
            found = finding_that_locates(checks(y, broken, columns=columns), {"date"}, rows)
            on_the_day = found is not None and abs(date[found.mask].min() - date[rows].min()).days <= 3
            both = on_the_day and found.evidence["column"] == f"own {name}"
            yield Trial(f"The main input {how} from one day on", "A `check` gives the day and the input", "≥ 80%", both)
    rows = (date >= "2024-12-01").to_numpy()
    if y[rows].sum() >= 50:
        recorded = y & ~(rows & (rng.random(len(y)) < 0.6))
        found = finding_that_locates(checks(recorded, score, columns=frame), {"date"}, rows)
        late = found is not None and found.evidence["kind"] == "late"
        yield Trial("60% of the last month's positives missing", "A `check` reports late labels", "≥ 90%", late)


@threadpool_limits.wrap(1)
def task_trials(number: int, name: str, cache: Path | None) -> list[tuple[str, Trial]]:
    scored, found = scores_of(name, cache), []
    for place, (family, score) in enumerate(scored.scores.items()):
        rng, trials = np.random.default_rng([number, place]), list(healthy_trials(scored, score))
        if scored.inputs and 0.7 <= rs.roc_auc(scored.y, score) <= 0.97:
            frame = with_origins(scored, rng)
            trials += slice_faults(scored, score, frame, number + place, rng)
            trials += upstream_faults(scored, family, frame, rng)
            trials += value_faults(scored.y, score, rng)
            trials += noise_columns(scored.y, score, rng) if (number + place) % 2 else []
        found += [(family, trial) for trial in trials]
    return found


def repair_estimates(seeds: int = 12) -> Iterator[tuple[str, Trial]]:
    """Check the estimated gains on three known risks. The model can learn the first, and misses part of the others."""
    risks = [
        lambda x, z: -6 + 2.8 * x,
        lambda x, z: x - 1 + 1.5 * (np.abs(z) < 0.3),
        lambda x, z: np.where(z > 1, 0.2, 1.5) * x - 1,
    ]
    for seed in range(seeds):
        for number, risk in enumerate(risks):
            rng = np.random.default_rng([seed, number])
            frame = pd.DataFrame(rng.normal(size=(12_000, 2)), columns=["x", "z"])
            truth = expit(risk(frame["x"], frame["z"])).to_numpy()
            y, family = rng.random(len(frame)) < truth, "logistic" if number else "forest"
            score = FAMILIES[family]().fit(frame[:4000], y[:4000]).predict_proba(frame[4000:])[:, 1]
            diagnosis, best = rs.diagnose(y[4000:], score, columns=frame[4000:]), rs.roc_auc(y[4000:], truth[4000:])
            above = any(diagnosis.auc + part.finding.evidence["gain"] > best for part in diagnosis.search.slices)
            outcome = "The AUC estimated for a repair exceeds that of the true risks"
            yield family, Trial("No fault, in a simulation with known risks", outcome, "≤ 5%", above)


def summary(trials: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each kind of trial, with its counts in all tasks, in the held-out tasks, and by family."""
    keys = ["planted", "counted_if", "target"]
    table = trials.groupby(keys, sort=False)["hit"].agg(hits="sum", trials="size")
    held_out_trials = trials[trials["task"].isin(HELD_OUT_TASKS)]
    held_out = held_out_trials.groupby(keys)["hit"].agg(held_out_hits="sum", held_out_trials="size")
    by_family = trials.groupby([*keys, "family"])["hit"].agg(lambda hits: f"{hits.sum()} of {len(hits)}")
    return table.join(held_out.reindex(table.index, fill_value=0)).join(by_family.unstack()[list(FAMILIES)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the models' scores between runs")
    parser.add_argument("--tuning", action="store_true", help="leave out the held-out tasks, and write no results")
    options, rows = parser.parse_args(), []
    tasks = {
        at: name for at, name in enumerate(LARGE_TASKS | SMALL_TASKS) if not (options.tuning and name in HELD_OUT_TASKS)
    }
    with ProcessPoolExecutor() as pool:
        results = pool.map(partial(task_trials, cache=options.cache), tasks, tasks.values())
        for name, found in zip(tasks.values(), results, strict=True):
            rows += [(name, family, *trial) for family, trial in found]
            required = [(family, trial) for family, trial in found if trial.target]
            missed = [f"{family}, {trial.planted}" for family, trial in required if trial.hit == ("≤" in trial.target)]
            print(f"{name}. Missed: {'; '.join(missed) or 'none'}", flush=True)
    rows += [("simulated", family, *trial) for family, trial in repair_estimates()]
    table = summary(pd.DataFrame(rows, columns=["task", "family", *Trial._fields]))
    print(table.to_string())
    if not options.tuning:
        table.to_csv(RESULTS / "planted.csv", lineterminator="\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

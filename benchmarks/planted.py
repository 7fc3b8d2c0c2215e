"""Are healthy models left alone, and planted faults found again? Run: python benchmarks/planted.py --cache FOLDER

Needs the `dev` extra. The methods guide reads the results. It takes about 30 minutes of
processor time.

Models     The six families of planted_models.py on each task of real_tasks.py. A third of the tasks, SET_ASIDE, were
           kept out of the tuning, and are counted apart.
Untouched  Every model counts. A `repeated_rows` is no false alarm if the table does hold copies of whole rows.
Planted    Only in the large tasks, which have 4,000 to 10,000 test rows and a numeric input, and in models with AUCs
           from 0.7 to 0.97.
Values     These faults are planted only in scores that have more distinct values than half their rows.
Slices     About an eighth of the rows: in turn a span of days, a site with its own mix of cases, and a range of one of
           the two main inputs. The search is given the task's own variables, the date, the site and a column of noise.
Counted    Only what `rs.diagnose` returns by default. A check names a slice if it has every column that set it, and
           the two sets of rows have half of their union in common. It names a day if it is within three days of it.
Promises   Simulations in which the true risk is known. No repair can beat its AUC on the same rows, but by chance.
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
from real_tasks import LARGE_TASKS, SET_ASIDE, SMALL_TASKS
from scipy.special import expit, logit, ndtri
from scipy.stats import rankdata
from threadpoolctl import threadpool_limits

import rocshape as rs

Rng = np.random.Generator
PLACES = ["a span of days", "a site", "a range of an input"]
SITES = list("ABCDEFGH")


class Trial(NamedTuple):
    planted: str
    counted_if: str
    target: str
    given: bool


def log_odds(score: np.ndarray) -> np.ndarray:
    return logit(score.clip(1e-12, 1 - 1e-12))


def checks(y: np.ndarray, score: np.ndarray, **options: object) -> list[rs.Finding]:
    return [found for found in rs.diagnose(y, score, **options).findings if found.needs_action]


def with_origins(scored: Scored, rng: Rng) -> pd.DataFrame:
    """The task's variables, a date, a column of noise, and a site that has a correlation of 0.6 with the risk."""
    n = len(scored.y)
    mix = 0.6 * ndtri((rankdata(scored.scores["logistic"]) - 0.5) / n) + 0.8 * rng.normal(size=n)
    return scored.features.add_prefix("own ").assign(
        site=pd.qcut(mix, len(SITES), labels=SITES).astype(str),
        date=np.datetime64("2024-01-01") + rng.integers(0, 366, n),
        load=rng.normal(size=n),
    )


def untouched(scored: Scored, score: np.ndarray) -> Iterator[Trial]:
    has_copies = scored.features.assign(label=scored.y).duplicated().any()
    ways = [("without `columns=`", "≤ 5%", None), ("with its own columns", "≤ 7%", scored.features)]
    for name, target, columns in ways:
        findings = rs.diagnose(scored.y, score, columns=columns).findings
        alarm = any(found.needs_action and not (has_copies and found.code == "repeated_rows") for found in findings)
        yield Trial(f"Nothing, {name}", "A check or a problem", target, alarm)
    has_weak_spot = any(found.code == "weak_spot" for found in findings)
    yield Trial("Nothing, with its own columns", "A weak spot", "", has_weak_spot)


def noise_columns(y: np.ndarray, score: np.ndarray, rng: Rng) -> Iterator[Trial]:
    n, noise = len(y), {}
    for copy in range(10):
        noise[f"site {copy}"], noise[f"region {copy}"] = rng.choice(SITES, n), rng.choice(list("NESW"), n)
        noise[f"load {copy}"] = rng.normal(size=n)
        noise[f"reading {copy}"] = np.where(rng.random(n) < 1 / 8, np.nan, rng.random(n))
        noise[f"date {copy}"] = np.datetime64("2024-01-01") + rng.integers(0, 366, n)
    named = bool(rs.diagnose(y, score, columns=noise).search.findings)
    yield Trial("Nothing, with 50 columns of noise", "A check or a note names one", "≤ 5%", named)


def value_faults(y: np.ndarray, score: np.ndarray, rng: Rng) -> Iterator[Trial]:
    def gives(code: str, y: np.ndarray, score: np.ndarray, by: np.ndarray | None = None) -> list[rs.Finding]:
        return [found for found in rs.diagnose(y, score, by=by).findings if found.code == code]

    if len(np.unique(score)) > len(score) / 2:
        fillers, cap = {"0": 0, "0.5": 0.5, "-1": -1, "their mean": score.mean()}, np.quantile(score, 0.99)
        spikes = {f"5% of scores set to {name}": (rng.random(len(y)) < 0.05, fill) for name, fill in fillers.items()}
        spikes["Capped at the 99th percentile"] = score > cap, cap
        spikes["80% underflowed to 0"] = score < np.quantile(score, 0.8), 0
        for name, (rows, value) in spikes.items():
            found = gives("spike", y, np.where(rows, value, score))
            has_value = any(part.low == value for spike in found for part in spike.where)
            yield Trial(name, "`spike`, with the value", "≥ 90%", has_value)
        rows = np.repeat(np.arange(len(y)), 1 + 2 * y)
        repeats = gives("repeated_rows", y[rows], score[rows])
        yield Trial("Every positive tripled", "`repeated_rows`", "≥ 90%", bool(repeats))
    half = rng.random(len(y)) < 0.5
    for name, other in {"log odds": log_odds(score), "percentages": 100 * score}.items():
        found = gives("scales_differ", y, np.where(half, other, score), by=half)
        yield Trial(f"Half as {name}, with `by=`", "`scales_differ`", "≥ 90%", bool(found))


def some_range(column: pd.Series, share: float, rng: Rng) -> np.ndarray:
    """The rows in a random range. Where ties make a range far wider than was asked, the narrowest of ten is taken."""
    starts = rng.uniform(0, 1 - share, 10)
    ends = [column.quantile([start, start + share], interpolation="nearest") for start in starts]
    ranges = [column.between(low, high).to_numpy() for low, high in ends]
    return next((rows for rows in ranges if rows.mean() < 2 * share), min(ranges, key=np.mean))


def some_slice(frame: pd.DataFrame, inputs: list[str], place: str, rng: Rng) -> tuple[set[str], np.ndarray]:
    """The columns that set a slice, and its rows."""
    if place == "a site":
        return {"site"}, (frame["site"] == rng.choice(SITES)).to_numpy()
    if place == "two columns":
        return {"date", "load"}, some_range(frame["date"], 3 / 8, rng) & (frame["load"] > 0.43).to_numpy()
    name = "date" if place == "a span of days" else f"own {rng.choice(inputs)}"
    return {name}, some_range(frame[name], 1 / 8, rng)


def naming(findings: list[rs.Finding], columns: set[str], rows: np.ndarray) -> rs.Finding | None:
    for found in findings:
        has_columns = found.mask is not None and columns <= set(found.evidence.get("columns", ()))
        if has_columns and (found.mask & rows).sum() >= (found.mask | rows).sum() / 2:
            return found
    return None


SLICE_FAULTS = [
    "flipped labels",
    "shuffled scores",
    "a leak",
    "log odds among probabilities",
    "a default score of 0.5",
    "shuffled labels",
    "log odds raised by 2",
]


def planted_in(rows: np.ndarray, fault: str, y: np.ndarray, score: np.ndarray, rng: Rng) -> list[np.ndarray]:
    """The labels and the scores, with one of the SLICE_FAULTS in some rows."""
    shuffled = np.arange(len(y))
    shuffled[rows] = rng.permutation(shuffled[rows])
    labels, scores = {
        "flipped labels": (~y, score),
        "shuffled scores": (y, score[shuffled]),
        "a leak": (y, 0.9 * y + 0.1 * score),
        "log odds among probabilities": (y, log_odds(score)),
        "a default score of 0.5": (y, 0.5),
        "shuffled labels": (y[shuffled], score),
        "log odds raised by 2": (y, expit(log_odds(score) + 2)),
    }[fault]
    return [np.where(rows, labels, y), np.where(rows, scores, score)]


def slice_faults(scored: Scored, score: np.ndarray, frame: pd.DataFrame, turn: int, rng: Rng) -> Iterator[Trial]:
    def tried(fault: str, place: str) -> tuple[bool, bool]:
        """Whether a check names the slice, and whether that check comes first."""
        columns, rows = some_slice(frame, scored.inputs, place, rng)
        findings = checks(*planted_in(rows, fault, scored.y, score, rng), columns=frame)
        found = naming(findings, columns, rows)
        return found is not None, found is not None and found is findings[0]

    five = SLICE_FAULTS[:5]
    for step, fault in enumerate(five):
        place = PLACES[(turn + step) % len(PLACES)]
        named, first = tried(fault, place)
        yield Trial("In a slice: any of five faults", "A check names it", "", named)
        if named:
            yield Trial("In a slice: any of five faults", "That check comes first", "≥ 97%", first)
        yield Trial("In a slice: any of seven faults", "A check names it", "≥ 85%", named)
        yield Trial(f"In a slice: {fault}", "A check names it", "", named)
        yield Trial(f"In {place}: any of five faults", "A check names it", "", named)
    named, _ = tried(five[turn % len(five)], "two columns")
    yield Trial("In a slice of two columns: any of five faults", "A check names both", "≥ 60%", named)
    fault = SLICE_FAULTS[5 + turn % 2]
    named, _ = tried(fault, PLACES[turn // 2 % len(PLACES)])
    yield Trial("In a slice: any of seven faults", "A check names it", "≥ 85%", named)
    yield Trial(f"In a slice: {fault}", "A check names it", "", named)


def upstream_faults(scored: Scored, family: str, frame: pd.DataFrame, rng: Rng) -> Iterator[Trial]:
    y, score, date, name = scored.y, scored.scores[family], frame["date"], scored.inputs[0]
    for how, factor in BREAKS.items():
        rows = (date >= date.quantile(rng.uniform(0.6, 0.9))).to_numpy()
        broken = np.where(rows, scored.broken[family, name, how], score)
        if rs.roc_auc(y, score) - rs.roc_auc(y, broken) >= 0.005:
            columns = frame.assign(**{f"own {name}": frame[f"own {name}"] * np.where(rows, factor, 1)})
            found = naming(checks(y, broken, columns=columns), {"date"}, rows)
            on_the_day = found is not None and abs(date[found.mask].min() - date[rows].min()).days <= 3
            both = on_the_day and found.evidence["column"] == f"own {name}"
            yield Trial(f"The main input {how} from one day on", "The day and the input are named", "≥ 80%", both)
    rows = (date >= "2024-12-01").to_numpy()
    if y[rows].sum() >= 50:
        recorded = y & ~(rows & (rng.random(len(y)) < 0.6))
        found = naming(checks(recorded, score, columns=frame), {"date"}, rows)
        late = found is not None and found.evidence["kind"] == "late"
        yield Trial("60% of the last month's positives missing", "A check names late labels", "≥ 90%", late)


@threadpool_limits.wrap(1)
def task_trials(number: int, name: str, cache: Path | None) -> list[tuple[str, Trial]]:
    scored, found = scores_of(name, cache), []
    for place, (family, score) in enumerate(scored.scores.items()):
        rng, trials = np.random.default_rng([number, place]), list(untouched(scored, score))
        if scored.inputs and 0.7 <= rs.roc_auc(scored.y, score) <= 0.97:
            frame = with_origins(scored, rng)
            trials += slice_faults(scored, score, frame, number + place, rng)
            trials += upstream_faults(scored, family, frame, rng)
            trials += value_faults(scored.y, score, rng)
            trials += noise_columns(scored.y, score, rng) if (number + place) % 2 else []
        found += [(family, trial) for trial in trials]
    return found


def promises(seeds: int = 12) -> Iterator[tuple[str, Trial]]:
    """Models of known risks: one that they can learn, and two with a step or a sign that they may miss."""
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
            yield (
                family,
                Trial("Nothing, with a known risk", "The promised AUC is above the best possible", "≤ 5%", above),
            )


def summary(trials: pd.DataFrame) -> pd.DataFrame:
    """One row for each kind of trial: its counts in all tasks, in those set aside, and by family."""
    keys = ["planted", "counted_if", "target"]
    table = trials.groupby(keys, sort=False)["given"].agg(given="sum", trials="size")
    aside = trials[trials["task"].isin(SET_ASIDE)].groupby(keys)["given"].agg(given_aside="sum", trials_aside="size")
    by_family = trials.groupby([*keys, "family"])["given"].agg(lambda hits: f"{hits.sum()} of {len(hits)}")
    return table.join(aside.reindex(table.index, fill_value=0)).join(by_family.unstack()[list(FAMILIES)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the models' scores between runs")
    parser.add_argument("--tuning", action="store_true", help="leave out the tasks set aside, and write no results")
    options, rows = parser.parse_args(), []
    tasks = {
        at: name for at, name in enumerate(LARGE_TASKS | SMALL_TASKS) if not (options.tuning and name in SET_ASIDE)
    }
    with ProcessPoolExecutor() as pool:
        results = pool.map(partial(task_trials, cache=options.cache), tasks, tasks.values())
        for name, found in zip(tasks.values(), results, strict=True):
            rows += [(name, family, *trial) for family, trial in found]
            missed = [f"{family}, {it.planted}" for family, it in found if it.target and it.given == ("≤" in it.target)]
            print(f"{name}. Missed: {'; '.join(missed) or 'none'}", flush=True)
    rows += [("simulated", family, *trial) for family, trial in promises()]
    table = summary(pd.DataFrame(rows, columns=["task", "family", *Trial._fields]))
    print(table.to_string())
    if not options.tuning:
        table.to_csv(RESULTS / "planted.csv", lineterminator="\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

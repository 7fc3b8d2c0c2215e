"""What goes wrong without each tuned constant of the search and of the tests of ties?

Run `python benchmarks/ablation.py --cache FOLDER`. It writes `results/ablation.csv`, with one row for each constant.
Each constant is set in turn to a value that switches its rule off, or comes close to that. The row counts the errors
on the trials that the constant can affect, with the constant and without it. `--every 2` runs every second trial
of the searches, in about ten minutes of processor time. The stored results are from such a run.

The trials come from the tuning tables of pipelines.py and the tuning tasks of planted.py. No held-out task is used.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from pipelines import tuning_trials
from planted import PLACES, SLICE_FAULTS, planted_in, some_slice, with_origins
from planted_models import Scored, scores_of
from real_models import RESULTS
from real_tasks import HELD_OUT_TASKS, LARGE_TASKS, SMALL_TASKS

import rocshape as rs
from rocshape.base.cases import check_cases
from rocshape.diagnostics import slice_scan, slices, ties

# For each group of trials: the constants that can affect it, and the value that switches each one off.
SWITCHED_OFF: dict[str, dict[str, float]] = {
    "Healthy models with a broken slice": {
        "LARGE_IN_TIME": 1.01,
        "LARGE_ACROSS_SEGMENTS": 1.02,
        "LARGE_SHARE": 0,
        "NEARLY_ALL": 0.3,
        "RARER": 1,
        "NEGLIGIBLE_ERROR": 1e-6,
        "CLEAR_AUC": 0.5,
        "CLEAR_AGREEMENT": -1,
        "MARGIN": 0,
        "TIMES_USUAL": 0,
        "N_STRATA": 1,
        "SMALLEST_SHARE": 0,
        "LEAST_IMPORTANCE": 0,
    },
    "Healthy models with a weak spot": {"LEAST_GAIN": -1},
    "Faults that are not located": {
        "N_BINS": 4,
        "BEAM_WIDTH": 0,
        "MOST_RULES": 1,
        "SURROGATE_TREES": 1,
        "SURROGATE_LEAVES": 2,
        "LEARNING_RATE": 0.01,
    },
    "Small samples of noise with a slice": {"FEWEST_ROWS": 1},
    "Healthy models with an ID or a leak": {"ID_CORRELATION": -1, "DESIGN_EFFECT": 0, "LEAK_ODDS": 1},
    "Wrong findings about ties": {
        "FEW_LEVELS": 2,
        "CASES_PER_LEVEL": 1e9,
        "STANDS_OUT": 1,
        "SPIKE_SHARE": 0,
        "FOREST_LEVELS": 1e9,
        "UNDERFLOW": 0.01,
        "MINOR_SHARE": 0,
        "LARGE_TIE": 0,
    },
    "Seconds for 50,000 rows and 100 columns": {"SURROGATE_ROWS": 50_000, "SURROGATE_COLUMNS": 100},
}


class Sample(NamedTuple):
    y: np.ndarray
    score: np.ndarray
    frame: pd.DataFrame
    faulty: np.ndarray | None = None


Errors = Callable[[], float]  # Runs one trial, and returns its number of errors


def search_modules(name: str) -> list[Any]:
    """The modules of the search that use a name."""
    modules = (module for path, module in sys.modules.items() if path.startswith("rocshape.diagnostics."))
    return [module for module in modules if hasattr(module, name)]


@contextmanager
def replaced(name: str, value: Any) -> Iterator[None]:
    with ExitStack() as stack:
        for module in search_modules(name):
            stack.enter_context(patch.object(module, name, value))
        yield


def remembered(function: Callable, key: Callable) -> Callable:
    """The function, run only once for each key of its arguments."""
    results = {}

    def call(*arguments: Any) -> Any:
        if (at := key(*arguments)) not in results:
            results[at] = function(*arguments)
        return results[at]

    return call


def slices_of(sample: Sample) -> tuple[rs.Finding, ...]:
    cases = check_cases(sample.y, {"score": sample.score})
    return tuple(part.finding for part in slices.search_columns(cases, sample.frame, sample.y).slices)


def prepared(sample: Sample) -> Any:
    """The sample's data, as the tests of the links receive it."""
    data, skipped = slices._read_columns(check_cases(sample.y, {"score": sample.score}), sample.frame, sample.y, None)
    return slices._check_columns(data, skipped)[0]


def false_alarm(sample: Sample) -> Errors:
    """Only the judging is repeated: the scans and the surrogate's fit do not depend on these constants."""
    data = prepared(sample)
    module = sys.modules["rocshape.diagnostics.surrogate"]
    fit = remembered(slices.fit_surrogate, lambda _: module.LEAST_IMPORTANCE)
    scan = remembered(slice_scan.best_rules, lambda scanner, test, *_: (len(scanner.columns), test.terms.tobytes()))
    links = sys.modules["rocshape.diagnostics.links"]

    def errors() -> bool:
        pipeline = slices.Chain(data, fit(data))
        with replaced("best_rules", lambda *arguments: list(scan(*arguments))):
            return bool(links.input_breaks(pipeline) or links._best_break(pipeline, []))

    return errors


def has_weak_spot(sample: Sample) -> Errors:
    data = prepared(sample)
    pipeline = slices.Chain(data, slices.fit_surrogate(data))
    return lambda: slices.find_weak_spot(pipeline) is not None


def is_missed(sample: Sample) -> bool:
    masks = (item.mask for item in slices_of(sample) if item.needs_action)
    return not any((mask & sample.faulty).sum() >= (mask | sample.faulty).sum() / 2 for mask in masks)


def has_id_or_leak(sample: Sample) -> Errors:
    data = prepared(sample)
    auc = rs.roc_auc(sample.y, sample.score)
    return lambda: bool(slices.repeated_id(data)) or any(slices.leaking_auc(bins, data, auc) for bins in data.columns)


def tie_trials(sample: Sample, rng: np.random.Generator) -> Iterator[Errors]:
    """A healthy score should have no faulty spike. A default value should be found.

    A fine score should not be called coarse, and a score that is cut into 25 grades should be.
    """

    def is_wrong(table: Any, has_default: bool, is_fine: bool) -> bool:
        findings = ties.tie_findings(table, ties.find_spikes(table), None)
        is_called_coarse = is_fine and any(item.code == "coarse" for item in findings)
        return is_called_coarse or has_default != any(item.code == "spike" and item.needs_action for item in findings)

    def misses_grades(table: Any) -> bool:
        return not any(item.code == "coarse" for item in ties.tie_findings(table, ties.find_spikes(table), None))

    y, score = sample.y, sample.score
    is_fine = len(np.unique(score)) > len(score) / 2
    yield partial(is_wrong, rs.roc(y, score).table, False, is_fine)
    if is_fine:
        yield partial(misses_grades, rs.roc(y, pd.qcut(score, 25, labels=False, duplicates="drop")).table)
        copies = np.repeat(np.arange(len(y)), 8)  # Each score is then shared by eight cases, as with discrete inputs.
        for rows in (np.arange(len(y)), copies):
            filled = np.where(rng.random(len(rows)) < 0.05, 0.5, score[rows])
            yield partial(is_wrong, rs.roc(y[rows], filled).table, True, False)


def noise_samples(rng: np.random.Generator) -> Iterator[Sample]:
    """Healthy samples of 200 rows, with categories of about ten rows that have nothing to do with the label."""
    for _ in range(200):
        score = rng.normal(size=200)
        y = rng.random(200) < 1 / (1 + np.exp(2 - 2 * score))
        yield Sample(y, score, pd.DataFrame(rng.integers(0, 20, (200, 5))).astype(str))


def seconds(rng: np.random.Generator) -> Errors:
    frame = pd.DataFrame(rng.normal(size=(50_000, 100)))
    data = prepared(Sample(rng.random(len(frame)) < 0.5, frame.sum(axis=1).to_numpy(), frame))

    def timed() -> float:
        start = time.process_time()
        slices.fit_surrogate(data)
        return round(time.process_time() - start, 1)

    return timed


def planted_faults(tasks: list[Scored], rng: np.random.Generator) -> Iterator[Sample]:
    """One fault in each large task, in each kind of place in turn."""
    places = [*PLACES, "two columns"]
    for number, scored in enumerate(task for task in tasks if task.inputs):
        frame = with_origins(scored, rng)
        _, rows = some_slice(frame, scored.inputs, places[number % len(places)], rng)
        yield Sample(*planted_in(rows, SLICE_FAULTS[number % 3], scored.y, scored.scores["boosted"], rng), frame, rows)


def trial_groups(cache: Path | None, every: int) -> list[Iterator[Errors]]:
    """The trials of each group of SWITCHED_OFF."""
    rng = np.random.default_rng(0)
    tasks = [scores_of(name, cache) for name in LARGE_TASKS | SMALL_TASKS if name not in HELD_OUT_TASKS]
    undated = [Sample(task.y, score, task.features) for task in tasks for score in task.scores.values()]

    def dated(is_wanted: Callable[[Any], bool]) -> Iterator[Sample]:
        for log in (trial.log for trial in tuning_trials() if is_wanted(trial)):
            yield Sample(log.frame.y.to_numpy(), log.score, log.frame.drop(columns="y"), log.faulty)

    def some(samples: Any) -> Iterator[Sample]:
        return islice(samples, 0, None, every)

    healthy = chain(dated(lambda trial: trial.log.faulty is None), undated)
    faulty = chain(some(dated(lambda trial: "after they are logged" in trial.kind)), planted_faults(tasks, rng))
    return [
        map(false_alarm, some(healthy)),
        map(has_weak_spot, some(undated[::7])),
        (partial(is_missed, sample) for sample in faulty),
        (partial(lambda sample: bool(slices_of(sample)), sample) for sample in noise_samples(rng)),
        map(has_id_or_leak, some(undated)),
        (trial for sample in undated for trial in tie_trials(sample, rng)),
        map(seconds, [rng]),
    ]


def ablate(counted: str, trials: Iterator[Errors]) -> Iterator[dict[str, Any]]:
    constants = SWITCHED_OFF[counted]
    errors = []
    for trial in trials:
        errors.append({"": trial()})
        for name, value in constants.items():
            with replaced(name, value):
                errors[-1][name] = trial()
    totals = pd.DataFrame(errors).sum()
    for name, value in constants.items():
        row = {"constant": name, "value": getattr(search_modules(name)[0], name), "switched_off": value}
        yield row | {"counted": counted, "trials": len(errors), "with_it": totals[""], "without_it": totals[name]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the models' scores between runs")
    parser.add_argument("--every", type=int, default=1, help="run one in this many trials of the searches")
    options = parser.parse_args()
    tables = []
    for counted, trials in zip(SWITCHED_OFF, trial_groups(options.cache, options.every), strict=True):
        tables.append(pd.DataFrame(ablate(counted, trials)))
        print(tables[-1].to_string(index=False), flush=True)
    pd.concat(tables).to_csv(RESULTS / "ablation.csv", index=False, float_format="%g", lineterminator="\n")


if __name__ == "__main__":
    main()

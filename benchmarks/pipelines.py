"""How often `diagnose` locates a fault in a real dated pipeline, and how often it accuses a healthy one.

Run `python benchmarks/pipelines.py`. It runs the held-out tables, and writes `results/pipelines.csv`, with one row for
each trial, and `results/pipelines_summary.csv`. While you change a rule of the search, run it with `--tuning`, which
uses only the other tables and kinds of fault, and writes nothing. If held-out results lead you to change a rule, move
those tables and kinds to the tuning set, and hold out new ones.

Each model is trained on the first half of a table, in time order, and scores the second half. Each kind of fault is
planted in two families of model on each table. A fault in the scores counts only if it moves the faulty rows' ranks
by 5 percentiles on average. A check *locates* a fault if its rows and the faulty rows share half of their union.
"""

import pickle
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pipeline_faults import FAMILIES, FAULTS, HELD_OUT_FAULTS, LINK_OF, Deployment, Log
from pipeline_tables import HELD_OUT_TABLES, TABLES
from scipy.special import logit
from scipy.stats import rankdata

import rocshape as rs

HERE = Path(__file__).parent
CACHE = HERE.parent / ".tools" / "pipelines"  # Delete it after a change to a table, a model or a fault.
MOST_ROWS = 30_000


class Trial(NamedTuple):
    table: str
    family: str
    kind: str  # The kind of fault, or how a healthy pipeline is logged
    log: Log


def random_for(*names: str) -> np.random.Generator:
    """A stream of its own for each trial, so that adding a trial changes no other."""
    return np.random.default_rng(zlib.crc32(" ".join(names).encode()))


def healthy_logs(run: Deployment) -> dict[str, Log]:
    half_logged = run.future.drop(columns=[*run.numbers[1::2], *run.categories[1::2]])
    logs = {"Healthy": Log(run.future, run.score), "Healthy, half of the inputs logged": Log(half_logged, run.score)}
    if run.family == "boosted":
        logs["Healthy, scored in log odds"] = Log(run.future, logit(run.score))
    return logs


def has_effect(log: Log, run: Deployment) -> bool:
    """Whether the fault changes the labels, or moves the faulty rows' scores by 5 percentiles on average."""
    if not log.frame.y.equals(run.future.y):
        return True
    before, after = rankdata([run.score, log.score]).reshape(2, -1) / (2 * len(log.score))
    return np.abs(after - before)[log.faulty].mean() >= 0.05


def make_trials(table: str) -> Iterator[Trial]:
    rows = TABLES[table]()
    rows = rows.sample(min(len(rows), MOST_ROWS), random_state=0).sort_index()
    is_past = rows.date < rows.date.quantile(0.5)
    runs = [Deployment(name, rows[is_past], rows[~is_past].reset_index(drop=True), random_for()) for name in FAMILIES]
    for run in runs:
        for kind, log in healthy_logs(run).items():
            yield Trial(table, run.family, kind, log)
    for kind, plant in FAULTS.items():
        for at in random_for(table, kind).choice(len(runs), 2, replace=False):
            run = runs[at]
            run.rng = random_for(table, kind, run.family)
            log = plant(run)
            if has_effect(log, run):
                yield Trial(table, run.family, kind, log)


def trials_of(table: str) -> list[Trial]:
    """A table's trials. They are kept on disk, since training the models takes longer than the search."""
    path = CACHE / f"{table}.pickle"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps([tuple(trial) for trial in make_trials(table)]))
    return [Trial(*trial) for trial in pickle.loads(path.read_bytes())]


def tuning_trials() -> Iterator[Trial]:
    for table in TABLES:
        if table not in HELD_OUT_TABLES:
            yield from (trial for trial in trials_of(table) if trial.kind not in HELD_OUT_FAULTS)


def locates(check: rs.Finding, faulty: np.ndarray | None) -> bool:
    if faulty is None or check.mask is None:
        return False
    return (check.mask & faulty).sum() >= 0.5 * (check.mask | faulty).sum()


def judge(trial: Trial) -> dict[str, Any]:
    """Diagnose one pipeline as its owner would, with no option but its columns, and score the answer."""
    log = trial.log
    diagnosis = rs.diagnose(log.frame.y, log.score, columns=log.frame.drop(columns="y"))
    checks = [finding for finding in diagnosis.findings if finding.level in ("check", "problem")]
    located = [check for check in checks if locates(check, log.faulty)]
    return {
        "table": trial.table,
        "family": trial.family,
        "kind": trial.kind,
        "link": LINK_OF.get(trial.kind, "healthy"),
        "held_out_kind": trial.kind in HELD_OUT_FAULTS,
        "auc": round(diagnosis.auc, 3),
        "first_check": checks[0].code if checks else "",
        "located": bool(located),
        "first_elsewhere": bool(checks) and not locates(checks[0], log.faulty),
        "input_shown": bool(log.broken_inputs),
        "input_named": any(check.evidence.get("column") in log.broken_inputs for check in located),
    }


def summary(results: pd.DataFrame) -> pd.DataFrame:
    healthy, faulty = results[results.link == "healthy"], results[results.link != "healthy"]
    outcomes = {
        "A check locates the faulty rows": faulty.located,
        "The same, for held-out kinds of fault": faulty.located[faulty.held_out_kind],
        "The broken input is named": faulty.input_named[faulty.input_shown],
        "The first check points at other rows": faulty.first_elsewhere,
        "A pipeline with no planted fault raises a check": healthy.first_elsewhere,
    }
    rows = [(name, hits.sum(), len(hits)) for name, hits in outcomes.items()]
    return pd.DataFrame(rows, columns=["outcome", "hits", "trials"])


if __name__ == "__main__":
    if "--tuning" in sys.argv:
        print(summary(pd.DataFrame(map(judge, tuning_trials()))))
    else:
        results = pd.DataFrame(judge(trial) for table in sorted(HELD_OUT_TABLES) for trial in trials_of(table))
        results.to_csv(HERE / "results" / "pipelines.csv", index=False)
        summary(results).to_csv(HERE / "results" / "pipelines_summary.csv", index=False)

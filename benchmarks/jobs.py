"""Time whole jobs, each beside the code that a user would otherwise write (its yardstick).

Usage: python benchmarks/jobs.py
Writes benchmarks/results/jobs.csv. If both sides compute the same number, they must agree.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score, roc_curve

import rocshape as rs

SCRIPT = """
import sys, pandas, sklearn.metrics
table = pandas.read_csv(sys.argv[1])
print(sklearn.metrics.roc_auc_score(table["y"], table["p"]))
"""


class Job(NamedTuple):
    work: str
    yardstick: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    agree: bool = True  # Whether both return the same number
    rounds: int = 5  # At least 3, so that the median leaves out the first round, which also pays for imports


def sample(rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    y = rng.random(rows) < 0.4
    return y, rng.normal(size=rows) + y


def clustered(rng: np.random.Generator) -> Iterator[Job]:
    (y, score), patient = sample(10**6, rng), rng.integers(0, 10**5, 10**6)
    yield Job(
        "A confidence interval with clusters: 1,000,000 rows in 100,000 clusters",
        "scikit-learn's AUC alone",
        lambda: rs.roc(y, score, cluster=patient).auc_interval().estimate,
        lambda: roc_auc_score(y, score),
    )


def classes(rng: np.random.Generator) -> Iterator[Job]:
    y = rng.integers(0, 1000, 50_000)
    scores = softmax(rng.normal(size=(len(y), 1000)) + 2 * (y[:, None] == np.arange(1000)), axis=1)
    yield Job(
        "The macro AUC: 50,000 rows and 1,000 classes",
        "scikit-learn",
        lambda: rs.roc_classes(y, scores).auc(),
        lambda: roc_auc_score(y, scores, multi_class="ovr"),
        rounds=3,
    )


def within(rng: np.random.Generator) -> Iterator[Job]:
    (y, score), user = sample(10**6, rng), rng.integers(0, 50_000, 10**6)
    yield Job(
        "The AUC within users: 1,000,000 rows and 50,000 users",
        "scikit-learn's pooled AUC alone",
        lambda: rs.within_auc(y, score, by=user, average="groups").estimate,
        lambda: roc_auc_score(y, score),
        agree=False,
    )
    # A groupby would take minutes for 50,000 users, so it gets a smaller table.
    few = pd.DataFrame({"y": y, "score": score, "user": user % 2000}).head(40_000)

    def grouped() -> float:
        users = (rows for _, rows in few.groupby("user") if rows["y"].nunique() == 2)
        return np.mean([roc_auc_score(rows["y"], rows["score"]) for rows in users])

    yield Job(
        "The AUC within users: 40,000 rows and 2,000 users",
        "a pandas groupby with scikit-learn",
        lambda: rs.within_auc(few["y"], few["score"], by=few["user"], average="groups").estimate,
        grouped,
        rounds=3,
    )


def periods(rng: np.random.Generator) -> Iterator[Job]:
    risk, month = expit(1.5 * rng.normal(size=10**6) - 3), rng.integers(0, 24, 10**6)
    y = rng.random(len(risk)) < risk
    groups = pd.DataFrame({"y": y, "risk": risk, "month": month}).groupby
    yield Job(
        "A table of 24 periods, with its findings: 1,000,000 rows",
        "a pandas groupby with scikit-learn's AUC alone",
        lambda: rs.diagnose(y, risk, by=month, date=month).to_frame(threshold=0.3)["auc"][1:],
        lambda: [roc_auc_score(rows["y"], rows["risk"]) for _, rows in groups("month")],
    )


def many_groups(rng: np.random.Generator) -> Iterator[Job]:
    risk = expit(1.3 * rng.normal(size=120_000) - 1)
    table = pd.DataFrame({"y": rng.random(len(risk)) < risk, "risk": risk, "site": np.arange(len(risk)) // 800})
    yield Job(
        "A diagnosis by group: 150 groups of 800 rows",
        "a pandas groupby with scikit-learn's AUC alone",
        lambda: [group.auc for group in rs.diagnose(table["y"], table["risk"], by=table["site"]).groups.values()],
        lambda: [roc_auc_score(rows["y"], rows["risk"]) for _, rows in table.groupby("site")],
    )


def class_diagnosis(rng: np.random.Generator) -> Iterator[Job]:
    y = rng.integers(0, 80, 16_000)
    scores = softmax(rng.normal(size=(len(y), 80)) + 2 * np.eye(80)[y], axis=1)
    yield Job(
        "A diagnosis of 80 classes: 16,000 rows",
        "scikit-learn's one-vs-rest AUC alone",
        lambda: rs.diagnose(rs.roc_classes(y, scores)).auc,
        lambda: roc_auc_score(y, scores, multi_class="ovr"),
    )


def markers(rng: np.random.Generator) -> Iterator[Job]:
    y = rng.random(1500) < 0.4
    values = {f"marker {number}": rng.normal(size=len(y)) + y * rng.uniform(0, 1.5) for number in range(120)}
    yield Job(
        "A table of 120 markers: 1,500 rows",
        "scikit-learn's AUC and curve of each marker",
        lambda: rs.marker_table(y, values).to_dict(),
        lambda: [(roc_auc_score(y, marker), roc_curve(y, marker)) for marker in values.values()],
        agree=False,
    )


def noisy_models(score: np.ndarray, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Return copies of a score with more and more noise."""
    return {f"model {number}": score + rng.normal(size=len(score)) * (0.3 + number / 40) for number in range(count)}


def comparison(rng: np.random.Generator) -> Iterator[Job]:
    y, score = sample(15_000, rng)
    models = noisy_models(score, 16, rng)
    yield Job(
        "A comparison as a dictionary: 16 models of 15,000 rows",
        "scikit-learn's 16 AUCs alone",
        lambda: rs.compare(y, models).to_dict(),
        lambda: [roc_auc_score(y, model) for model in models.values()],
        agree=False,
    )


def search(rng: np.random.Generator) -> Iterator[Job]:
    for rows in (100_000, 400_000):
        (y, score), columns = sample(rows, rng), pd.DataFrame(rng.normal(size=(rows, 50))).add_prefix("x")
        score = np.where(columns["x1"] > 1.15, -score, score)  # Inverted in an eighth of the rows
        yield Job(
            f"A diagnosis that searches 50 columns: {rows:,} rows",
            "scikit-learn's AUCs of those columns",
            partial(rs.diagnose, y, score, columns=columns),
            lambda y=y, columns=columns: [roc_auc_score(y, columns[name]) for name in columns],
            agree=False,
            rounds=3,
        )


def report(rng: np.random.Generator) -> Iterator[Job]:
    y, score = sample(20_000, rng)
    models = list(noisy_models(score, 20, rng).items())
    yield Job(
        "A comparison and its report: 20 models of 20,000 rows",
        "the same for 2 models",
        lambda: rs.compare(y, dict(models)).to_html(),
        lambda: rs.compare(y, dict(models[:2])).to_html(),
        agree=False,
    )


def process(rng: np.random.Generator) -> Iterator[Job]:
    y, score = sample(1000, rng)
    run = partial(subprocess.run, check=True, capture_output=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scores.csv")
        pd.DataFrame({"y": y.astype(int), "p": score}).to_csv(path, index=False)
        yield Job(
            "The diagnose command, as a whole process: a CSV of 1,000 rows",
            "a script with pandas and scikit-learn",
            partial(run, [Path(sys.executable).with_name("rocshape"), "diagnose", path, "--label=y", "--score=p"]),
            partial(run, [sys.executable, "-c", SCRIPT, path]),
            agree=False,
            rounds=9,
        )


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = call()
    return time.perf_counter() - start, answer


def measure(job: Job) -> dict[str, Any]:
    """Return each side's median time. The sides take turns, so that a busy machine slows both alike."""
    times = []
    for _ in range(job.rounds):
        (ours, answer), (theirs, expected) = timed(job.ours), timed(job.theirs)
        times.append((ours, theirs))
        if job.agree:
            assert_allclose(answer, expected, rtol=1e-10)
    ours, theirs = np.median(times, axis=0)
    print(f"{job.work}: {ours:.3g} s against {theirs:.3g} s", file=sys.stderr)
    return {"work": job.work, "yardstick": job.yardstick, "seconds": ours, "yardstick_seconds": theirs}


MAKERS = (
    clustered,
    classes,
    within,
    periods,
    many_groups,
    class_diagnosis,
    markers,
    comparison,
    search,
    report,
    process,
)

if __name__ == "__main__":
    table = pd.DataFrame(measure(job) for make in MAKERS for job in make(np.random.default_rng(0)))
    table.to_csv(Path(__file__).parent / "results" / "jobs.csv", index=False, float_format="%.4g")

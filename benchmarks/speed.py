"""Time rocshape beside scikit-learn, three compiled packages and, where R has it, pROC.

Usage: python benchmarks/speed.py [--rounds 5]
Every library's answer must agree with rocshape's. Writes speed.csv and memory.csv in benchmarks/results/.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import polars_ds
import rapidstats.metrics
import scors
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score, roc_curve

import rocshape as rs

RESULTS = Path(__file__).parent / "results"
Calls = dict[str, Callable[[], Any]]

R_PROGRAM = """
suppressMessages(library(pROC))
arguments <- commandArgs(TRUE)
columns <- lapply(arguments, function(path) readBin(path, "double", file.size(path) / 8))
curve <- function(score) roc(columns[[1]], score, levels = c(0, 1), direction = "<")
seconds <- system.time(answer <- if (length(columns) == 2) curve(columns[[2]])$auc else
  roc.test(curve(columns[[2]]), curve(columns[[3]]), method = "delong", paired = TRUE)$statistic)[["elapsed"]]
cat(sprintf("%.17g %g", answer, seconds))
"""


class SelfTimed(float):
    """An answer from R, with the time that R measured, which leaves out starting R and reading the rows."""

    seconds: float


def has_proc() -> bool:
    command = ["Rscript", "-e", "library(pROC)"]
    return bool(shutil.which("Rscript")) and subprocess.run(command, capture_output=True).returncode == 0


def proc(*columns: np.ndarray) -> SelfTimed:
    """Return pROC's AUC for labels and a score, or its paired DeLong statistic for labels and two scores."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, str(place)) for place in range(len(columns))]
        for path, column in zip(paths, columns, strict=True):
            column.astype(np.float64).tofile(path)
        Path(folder, "time.R").write_text(R_PROGRAM)
        answer, seconds = subprocess.check_output(["Rscript", Path(folder, "time.R"), *paths], text=True).split()
    timed = SelfTimed(answer)
    timed.seconds = float(seconds)
    return timed


def sample(rows: int, data: str) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Labels as 0 and 1, normal scores with a shift of 1, and weights if `data` asks for them."""
    rng = np.random.default_rng(rows)
    y = (rng.random(rows) < (0.02 if "2%" in data else 0.5)).astype(np.int64)
    score = rng.normal(size=rows) * np.where(y * ("asymmetric" in data), 2, 1) + y
    score = score.round(1) if "tied" in data else score
    weight = rng.uniform(0.5, 2, rows) if "weights" in data else None
    return y, score.astype(np.float32 if "float32" in data else np.float64), weight


def auc_calls(y: np.ndarray, score: np.ndarray, weight: np.ndarray | None) -> Calls:
    """Return each library's call. Each gets its input in the types that suit it, converted outside the timing."""
    flags, frame = y.astype(np.uint8), pl.DataFrame({"y": y.astype(np.uint32), "score": score})
    calls = {
        "rocshape": lambda: rs.roc_auc(y, score, sample_weight=weight),
        "scikit-learn": lambda: roc_auc_score(y, score, sample_weight=weight),
        "scors": lambda: scors.roc_auc(flags, score, weights=weight),
        "rapidstats": lambda: rapidstats.metrics.roc_auc(frame["y"], frame["score"], sample_weight=weight),
    }
    if weight is None:
        calls["polars-ds"] = lambda: frame.select(polars_ds.query_roc_auc("y", "score")).item()
    return calls


def jobs(with_r: bool) -> Iterator[tuple[str, int, str, np.ndarray, Calls]]:
    """The work, the rows, the data, the scores, and each library's call. Every call returns a number to compare."""
    kinds = ["balanced", "2% positive", "float32", "tied", "2% positive, float32, tied", "weights", "weights, tied"]
    for rows, data in [(10**3, kinds[0]), (10**4, kinds[0]), (10**5, kinds[0])] + [
        (rows, data) for rows in (10**6, 10**7) for data in kinds
    ]:
        y, score, weight = sample(rows, data)
        calls = auc_calls(y, score, weight)
        if with_r and data == "balanced" and 10**5 <= rows <= 10**6:
            calls["pROC"] = partial(proc, y, score)
        yield "roc_auc", rows, data, score, calls
    for rows in (10**6, 10**7):
        y, score, _ = sample(rows, "balanced")

        def ours(y: np.ndarray = y, score: np.ndarray = score) -> float:
            curve = rs.roc(y, score)
            return sum(part[len(y) // 2] for part in (curve.fpr, curve.tpr, curve.thresholds))

        def theirs(y: np.ndarray = y, score: np.ndarray = score) -> float:
            return sum(part[len(y) // 2] for part in roc_curve(y, score, drop_intermediate=False))

        yield "roc", rows, "balanced", score, {"rocshape": ours, "scikit-learn": theirs}
    # An asymmetric curve is the slow case: it is also tested for a dent, and fitted by two more families.
    for rows, data in [(rows, data) for rows in (10**4, 10**6, 10**7) for data in ("balanced", "asymmetric")]:
        y, score, _ = sample(rows, data)
        calls = {
            "rocshape": lambda y=y, s=score: rs.diagnose(y, s).auc,
            "scikit-learn": partial(roc_auc_score, y, score),
        }
        yield "diagnose", rows, data, score, calls
    y, score, _ = sample(10**6, "balanced")
    other = score + np.random.default_rng(0).normal(size=len(y)) / 2
    calls = {"rocshape": lambda: rs.compare(y, {"a": score, "b": other}).pairs[0].z}
    yield "compare", len(y), "balanced", score, calls | ({"pROC": partial(proc, y, score, other)} if with_r else {})


def timed(call: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    """Return the seconds that one call takes, and its answer."""
    start = time.perf_counter()
    for _ in range(repeats):
        answer = call()
    seconds = (time.perf_counter() - start) / repeats
    return answer.seconds if isinstance(answer, SelfTimed) else seconds, answer


def time_job(calls: Calls, score: np.ndarray, rounds: int) -> dict[str, float]:
    """Return each library's median time. The libraries take turns, so that a busy machine slows them all alike."""
    repeats = max(1, 10**5 // len(score))
    times = []
    for _ in range(rounds):
        seconds, answers = {}, {}
        for name, call in calls.items():
            seconds[name], answers[name] = timed(call, repeats)
            assert_allclose(answers[name], answers["rocshape"], rtol=1e-8, err_msg=f"{name} disagrees")
        times.append(seconds | {"np.sort": timed(partial(np.sort, score), repeats)[0]})
    return pd.DataFrame(times).median().to_dict()


def peak_bytes(call: Callable[[], Any]) -> int:
    """The most memory that the call held at once, beyond its input. NumPy reports its arrays to tracemalloc."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def memory() -> Iterator[dict[str, Any]]:
    for rows in (10**6, 10**7):
        for data in ("balanced", "2% positive", "weights"):
            y, score, weight = sample(rows, data)
            for library, function in [("rocshape", rs.roc_auc), ("scikit-learn", roc_auc_score)]:
                peak = peak_bytes(partial(function, y, score, sample_weight=weight))
                yield {"rows": rows, "data": data, "library": library, "bytes_per_row": round(peak / rows, 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="turns for each library; ten million rows get at most 3")
    rounds, table = parser.parse_args().rounds, []
    for work, rows, data, score, calls in jobs(has_proc()):
        times = time_job(calls, score, min(rounds, 3) if rows >= 10**7 else rounds)
        print(work, f"{rows:,}", data, {name: f"{seconds:.3g}" for name, seconds in times.items()}, file=sys.stderr)
        table.append({"work": work, "rows": rows, "data": data} | times)
    pd.DataFrame(table).to_csv(RESULTS / "speed.csv", index=False, float_format="%.4g")
    pd.DataFrame(memory()).to_csv(RESULTS / "memory.csv", index=False)


if __name__ == "__main__":
    main()

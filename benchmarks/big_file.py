"""Diagnose 100 million Parquet rows with the command line, and record its peak memory.

Run: python benchmarks/big_file.py [--rows N ...]. It needs Linux or macOS, and a few GB of memory and of temporary
disk to write the file. nbs/guides/big_data.ipynb reads the results.
"""

import argparse
import csv
import json
import os
import platform
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

RESULTS = Path(__file__).parent / "results" / "big_file.csv"
BINS = 10_000


def write_scores(path: Path, rows: int) -> float:
    """Write a fraud model's log: 2% positives, and probabilities that are all distinct. Return its exact AUC."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq
    from scipy.special import expit

    rng = np.random.default_rng(0)
    y = rng.random(rows) < 0.02
    p = expit(1.5 * (rng.normal(size=rows) + 1.5 * y) - 5)
    pq.write_table(pa.table({"y": y.astype(np.int8), "p": p}), path)
    positives, negatives = np.sort(p[y]), np.sort(p[~y])
    twice_wins = sum(int(negatives.searchsorted(positives, side).sum()) for side in ("left", "right"))
    return twice_wins / (2 * len(positives) * len(negatives))


def run(path: Path, *options: str) -> tuple[int, str, dict[str, float]]:
    """Run the command. Return its exit status, its output, and its CPU time and peak memory."""
    command = ["rocshape", "diagnose", str(path), "--label", "y", "--score", "p", "--json", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    cost = {
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_mb": round(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6),
    }
    return os.waitstatus_to_exitcode(status), output, cost


def measure(rows: int) -> list[dict]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "scores.parquet"
        # A child process inherits its parent's peak memory, so another process writes the file.
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
            exact = pool.submit(write_scores, path, rows).result()
        about = {"rows": rows, "file_mb": round(path.stat().st_size / 1e6)}

        status, output, refusal = run(path)
        if status != 2 or "bins" not in output:
            raise SystemExit(f"Expected a refusal that suggests bins, and got status {status}:\n{output}")
        status, output, cost = run(path, "--bins", str(BINS))
        if status:
            raise SystemExit(output)
    result = json.loads(output)
    low, high = result["auc_bounds"]
    if not low <= exact <= high:
        raise SystemExit(f"The exact AUC, {exact}, is outside the bounds {low} and {high}.")
    answer = {"auc": result["auc"], "low": low, "high": high, "exact": exact}
    answer["findings"] = " ".join(finding["code"] for finding in result["findings"])
    return [about | {"bins": BINS} | cost | answer, about | {"bins": ""} | refusal]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[20_000_000, 100_000_000], help="each above 10 million")
    machine = {"machine": f"{os.cpu_count()} cores, {platform.machine()} {platform.system()}"}
    lines = [line | machine for rows in parser.parse_args().rows for line in measure(rows)]
    with RESULTS.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(lines[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(lines)
    print(RESULTS.read_text())
    if max(line["peak_mb"] for line in lines) >= 2000:
        raise SystemExit("The peak memory is not under 2 GB.")


if __name__ == "__main__":
    main()

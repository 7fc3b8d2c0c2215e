"""What only a real process can show about the command line. The rest is in nbs/lib/app/cli.ipynb."""

import gzip
import json
import os
import signal
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import pytest

PROGRAM = [sys.executable, "-c", "from rocshape.app.cli import main; main()"]
COLUMNS = ["--label", "y", "--score", "p"]
DIAGNOSE = ["diagnose", "in.csv", *COLUMNS]
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals, devices or a pseudo-terminal")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text("y,p\n" + "".join(f"{int(n % 7 < n / 40)},{n / 300}\n" for n in range(300)))


def rocshape(*arguments, environment=None, **options):
    environment = {**os.environ, **(environment or {})}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([*PROGRAM, *arguments], env=environment, timeout=300, **streams | options)


def loaded_by(*arguments):
    result = rocshape(*arguments, environment={"PYTHONPROFILEIMPORTTIME": "1"}, text=True)
    assert result.returncode == 0
    return result.stdout, {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_help_has_examples_and_loads_nothing_heavy():
    printed, loaded = loaded_by("diagnose", "--help")
    assert "rocshape diagnose scores.csv" in printed
    assert "click" in loaded and not loaded & {"numpy", "pandas", "pyarrow", "duckdb", "matplotlib", "scipy"}


def test_a_plain_file_loads_only_what_it_needs():
    _, loaded = loaded_by(*DIAGNOSE)
    unwanted = {"pandas", "duckdb", "narwhals", "matplotlib", "jinja2", "openpyxl", "scipy.stats", "scipy.optimize"}
    assert "pyarrow" in loaded and not loaded & unwanted


def test_version():
    assert rocshape("--version", text=True).stdout == f"rocshape {version('rocshape')}\n"


def test_demo_needs_no_display(tmp_path):
    result = rocshape("demo", "--out", "new", environment={"MPLBACKEND": "TkAgg"}, cwd=tmp_path, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert "hard_labels" in result.stdout and "American National Election Studies" in result.stdout
    assert "Wisconsin breast cancer" in result.stdout and "CC BY 4.0" in " ".join(result.stdout.split())
    figure, report = tmp_path / "new" / "rocshape-demo.png", tmp_path / "new" / "rocshape-demo.html"
    assert str(figure) in result.stdout and str(report) in result.stdout
    assert figure.read_bytes().startswith(b"\x89PNG") and "Public domain" in report.read_text()


def test_a_gzipped_pipe_gives_only_json_and_can_fail_the_run():
    piped = gzip.compress(b"y,p\n0,0\n0,1\n1,1\n1,1\n")
    result = rocshape("diagnose", "-", *COLUMNS, "--json", "--fail-on", "problem", input=piped)
    assert result.returncode == 1 and json.loads(result.stdout)["auc"] == 0.75


@posix
def test_progress_shows_on_a_terminal_and_names_survive_an_ascii_locale(tmp_path):
    (tmp_path / "in.csv").write_text("y,p,g\n0,1,東京\n1,2,東京\n0,3,東京\n", encoding="utf-8")
    screen, terminal = os.openpty()
    environment = {**os.environ, "TERM": "xterm", "PYTHONIOENCODING": "ascii"}
    command = [*PROGRAM, "diagnose", "in.csv", *COLUMNS, "--by", "g"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment, cwd=tmp_path) as process:
        os.close(terminal)
        shown = b""
        try:
            while chunk := os.read(screen, 4096):
                shown += chunk
        except OSError:  # Linux's way of saying that the other end has closed
            pass
        printed = process.stdout.read()
    os.close(screen)
    assert process.returncode == 0 and b"Writing" in shown
    assert rb"\u6771\u4eac" in printed and b"\x1b" not in printed


@posix
@pytest.mark.parametrize("mode", ["a", "w"])
def test_points_to_standard_output_join_what_is_there(tmp_path, mode):
    with open("log.txt", mode) as log:
        print("old line", file=log, flush=True)
        assert rocshape(*DIAGNOSE, "--points", "/dev/stdout", stdout=log).returncode == 0
    written = (tmp_path / "log.txt").read_text()
    assert written.startswith("old line\nthreshold,fpr,tpr\ninf,0,0\n") and "Read 300 rows" in written


@posix
@pytest.mark.parametrize("arguments", [["--help"], DIAGNOSE, [*DIAGNOSE, "--points", "/dev/stdout"]])
def test_a_reader_that_has_left_is_no_failed_gate(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    result = rocshape(*arguments, stdout=writing)
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_or_a_closed_stream_is_no_failed_gate():
    with open("/dev/full", "w") as full:
        result = rocshape(*DIAGNOSE, stdout=full, text=True)
        assert (result.returncode, result.stderr) == (2, "Error: Cannot write the output: No space left on device.\n")
        assert rocshape("diagnose", "absent.csv", *COLUMNS, stderr=full).returncode == 2
    assert rocshape(*DIAGNOSE, preexec_fn=lambda: os.close(1)).returncode == 2


def test_a_crash_is_no_failed_gate():
    broken = "import rocshape.app.commands as c; c.run_diagnose = None; " + PROGRAM[-1]
    result = subprocess.run([sys.executable, "-c", broken, *DIAGNOSE], capture_output=True, text=True)
    assert result.returncode == 3 and "TypeError" in result.stderr


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_during_a_query_sets_the_status_and_leaves_nothing(tmp_path, name):
    number, scratch = getattr(signal, name), tmp_path / "scratch"
    scratch.mkdir()
    query = "database.sql('SELECT sum(hash(range)) FROM range(100000000)').fetchall()"
    endless = f"lambda database, _: (open('started', 'w'), [{query} for _ in iter(int, 1)])"
    code = f"import rocshape.io.files as files; files._store = {endless}; {PROGRAM[-1]}"
    with subprocess.Popen(
        [sys.executable, "-c", code, *DIAGNOSE, "--bins", "10"],
        stderr=subprocess.PIPE,
        env={**os.environ, "TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        try:
            while process.poll() is None and not (tmp_path / "started").exists():
                time.sleep(0.05)
            assert os.listdir(scratch)
            time.sleep(0.2)
            process.send_signal(number)
            _, errors = process.communicate(timeout=120)
        finally:
            process.kill()
    assert (process.returncode, errors, os.listdir(scratch)) == (128 + number, b"", [])


@pytest.mark.parametrize("name", ["scores.xls", "scores.ods"])
def test_spreadsheets_that_are_not_xlsx(name):
    """Written by xlwt and odfpy: a sheet of notes, then y = 0, 0, 1, 1 and p = 0.1, 0.4, 0.35, 0.8 under a title."""
    found = json.loads(rocshape("diagnose", Path(__file__).parent / "data" / name, *COLUMNS, "--json").stdout)
    assert (found["auc"], found["source"]["n_rows"]) == (0.75, 4)
    assert "'data'" in found["source"]["notes"][0] and "row 3" in found["source"]["notes"][1]

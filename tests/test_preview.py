"""`nbdev-preview` serves the site with its moving figures. Run `make docs` first, or the preview renders every page."""

import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

pytestmark = pytest.mark.quarto

ROOT = Path(__file__).resolve().parents[1]
PATIENCE = 600  # Seconds


def test_the_preview_serves_the_home_page_and_its_widget(tmp_path):
    assert shutil.which("quarto"), "Run `python scripts/tools.py pytest -m quarto`, which puts Quarto on the PATH."
    log = tmp_path / "preview.log"
    with log.open("w") as file:
        command = ["nbdev-preview", "--no-browser", "--host", "127.0.0.1"]
        server = subprocess.Popen(command, cwd=ROOT, stdout=file, stderr=file, start_new_session=True)
    try:
        deadline = time.monotonic() + PATIENCE
        while not (address := re.search(r"http://(localhost|127\.0\.0\.1):\d+/", log.read_text())):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.5)
        client = build_opener(ProxyHandler({}))
        home = client.open(address[0]).read().decode()
        states = re.search(r"states-[\w-]+", home)[0]
        assert client.open(f"{address[0]}assets/{states}.bin").read().startswith(b"\x1f\x8b")  # How gzip files start
    finally:
        os.killpg(server.pid, signal.SIGTERM)  # Quarto's own server is in the group that we started.
        server.wait()

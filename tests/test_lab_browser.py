"""Each widget, in a real JupyterLab: move a control, and the numbers and the picture follow."""

import json
import os
import re
import secrets
import subprocess
import sys
import time

import nbformat
import pytest

pytestmark = pytest.mark.browser

SETUP = """
import numpy as np
import rocshape as rs

y, old, new = [0, 0, 0, 1, 0, 1, 1, 1], np.arange(1, 9), np.array([1, 2, 3, 7, 4, 5, 6, 8]) / 10
"""
CELLS = {
    "threshold": "rs.explore_threshold(rs.Archetype(2))",
    "shapes": "rs.explore_shapes()",
    "beta": "rs.explore_beta()",
    "family": "rs.explore_family()",
    "own": "own = rs.explore(y, {'old': old, '<i>new</i> $x$': new}, cost_fp=2)\nown",
    "read back": "print('chosen', own.model, own.threshold)",
    "faulty": "faulty = rs.explore_threshold()\nfaulty.controls['threshold'].observe(lambda _: 1 / 0, 'value')\nfaulty",
}
PATIENCE = 60_000  # Milliseconds; a busy machine is slow to start a kernel.


def expect(locator):
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE)
    return expect(locator)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The address of a notebook on a JupyterLab server of our own, and the path of the server's log."""
    home = tmp_path_factory.mktemp("lab")
    cells = [nbformat.v4.new_code_cell(source) for source in [SETUP, *CELLS.values()]]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), home / "widgets.ipynb")
    settings = home / "config" / "lab" / "user-settings" / "@jupyterlab"
    for name, values in {
        "notebook-extension/tracker": {"windowingMode": "none"},
        "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    }.items():
        path = settings / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    token, log = secrets.token_hex(), home / "server.log"
    folders = {f"JUPYTER_{name.upper()}_DIR": str(home / name) for name in ["config", "runtime", "data"]}
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        "--no-browser",
        "--ip=127.0.0.1",
        "--port=0",
        "--expose-app-in-browser",
    ]
    command += ["--LabApp.extension_manager=readonly", "--ServerApp.allow_root=True"]
    environment = {**os.environ, **folders, "JUPYTER_TOKEN": token}
    with log.open("w") as file:
        server = subprocess.Popen(command, cwd=home, env=environment, stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + PATIENCE / 1000
        while not (address := re.search(r"http://127\.0\.0\.1:\d+", log.read_text())):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield f"{address[0]}/lab/tree/widgets.ipynb?token={token}", log
    finally:
        server.terminate()
        server.wait()


class Notebook:
    """The open notebook, with every error that its kernel has reported."""

    def __init__(self, page, url, log):
        self.page, self.log, self.errors = page, log, []
        page.set_default_timeout(PATIENCE)
        page.on("websocket", lambda socket: socket.on("framereceived", self.listen))
        page.goto(url)
        page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'")
        page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
        expect(page.locator(".widget-image")).to_have_count(len(CELLS) - 1)

    def listen(self, frame):
        # A callback's error shows in no cell, but the kernel still sends it.
        text = frame if isinstance(frame, str) else frame.decode(errors="replace")
        # JupyterLab calls ipywidgets before the kernel has imported it, and gets a harmless "No such comm".
        if re.search(r'"ename"|"name": ?"stderr"', text) and '"text": "No such comm' not in text:
            self.errors.append(text[-2000:])

    def cell(self, name):
        return self.page.locator(".jp-CodeCell").nth(1 + list(CELLS).index(name))

    def output(self, name):
        return self.cell(name).locator(".jp-OutputArea")


@pytest.fixture(scope="module")
def opened(browser, lab):
    page = browser.new_page(viewport={"width": 1400, "height": 1100})
    yield Notebook(page, *lab)
    page.close()


@pytest.fixture
def notebook(opened):
    yield opened
    errors, opened.errors = opened.errors, []
    assert not errors
    assert "Traceback" not in opened.log.read_text()


def slider(widget, label):
    return widget.locator(".widget-slider", has_text=label).get_by_role("slider")


def picture(widget):
    """The pixels that the browser shows."""
    return widget.locator("img").evaluate(
        """async image => {
            await image.decode().catch(() => image.decode());
            const canvas = Object.assign(document.createElement("canvas"), {width: image.width, height: image.height});
            canvas.getContext("2d").drawImage(image, 0, 0);
            return canvas.toDataURL();
        }"""
    )


def check(widget, action, *texts):
    """Do `action`; then the widget must come to show `texts`, and one picture, which is new."""
    before = picture(widget)
    assert texts[0] not in widget.text_content()
    action()
    for text in texts:
        expect(widget).to_contain_text(text)
    expect(widget.locator("[aria-busy]")).to_have_count(0)
    assert picture(widget) != before


def press(control, key, times=1):
    return lambda: [control.press(key) for _ in range(times)]


def test_threshold(notebook):
    # At s = 2, a threshold t flags 1 - t² of the positives and (1 - t)² of the negatives.
    widget = notebook.output("threshold")
    expect(widget).to_contain_text("375 true positives")
    threshold = slider(widget, "Threshold")
    check(widget, press(threshold, "ArrowRight", 10), "320 true positives", "80 false positives", "rate: 0.160")

    def drag_to_the_left_end():
        threshold.hover()
        notebook.page.mouse.down()
        notebook.page.mouse.move(0, threshold.bounding_box()["y"], steps=40)
        notebook.page.mouse.up()

    check(widget, drag_to_the_left_end, "500 false positives", "500 true positives")


def test_shapes(notebook):
    widget = notebook.output("shapes")
    expect(widget).to_contain_text("archetypal")
    # 40% of the positives now beat every negative: 0.4 + 0.6 × 0.85.
    check(widget, press(slider(widget, "Positives leaked"), "ArrowRight", 8), "AUC: 0.910", "separable")
    check(widget, press(widget.get_by_label("Flip the sign"), "Space"), "AUC: 0.090", "inverted")
    check(widget, press(widget.get_by_label("Hard labels"), "Space"), "Distinct scores: 2", "hard_labels")


def test_beta(notebook):
    widget = notebook.output("beta")
    example = widget.get_by_label("Example")
    check(widget, lambda: example.select_option(index=2), "Exact AUC: 0.7308", "asymmetric")
    expect(widget.get_by_label("Mirror lock")).not_to_be_checked()
    check(widget, lambda: example.select_option(index=0), "Exact AUC: 0.8333", "Largest gap: 0.0000")
    # With the mirror lock, Beta(3, 1) against Beta(1, 3) is the archetype s = 3.
    check(widget, press(slider(widget, "Positives: a"), "ArrowRight", 10), "Archetype s: 3.00", "Exact AUC: 0.9500")
    expect(slider(widget, "Negatives: b")).to_have_attribute("aria-valuenow", "3.0")


def test_family(notebook):
    widget = notebook.output("family")
    # At s = 2 the cheapest threshold is the false positive's share of the two costs.
    check(widget, press(slider(widget, "false negative"), "ArrowRight", 3), "Cheapest threshold: 0.250")
    check(widget, press(slider(widget, "Shape s"), "ArrowRight", 20), "s = 3.00, AUC 0.950")
    expect(widget.locator(".widget-slider", has_text="AUC")).to_contain_text("0.950")
    check(widget, press(slider(widget, "AUC"), "ArrowRight", 40), "s = 4.28, AUC 0.990")
    expect(widget.locator(".widget-slider", has_text="Shape s")).to_contain_text("4.30")


def test_own_model(notebook):
    widget = notebook.output("own")
    threshold = widget.get_by_label("Flag scores from")
    expect(threshold).to_have_value("6")
    check(widget, press(slider(widget, "false negative"), "ArrowRight", 4), "False positive rate: 0.250")
    expect(threshold).to_have_value("4")
    check(widget, lambda: widget.get_by_label("Model").select_option(label="<i>new</i> $x$"), "Cost per case: 0 ")
    expect(widget.get_by_label("Follow the cheapest")).to_be_checked()
    check(widget, press(slider(widget, "Threshold"), "ArrowRight"), "True positive rate: 0.750")
    expect(widget.get_by_label("Follow the cheapest")).not_to_be_checked()
    threshold.fill("0.25")
    check(widget, press(threshold, "Enter"), "False positive rate: 0.500")

    notebook.cell("read back").locator(".cm-content").press("Control+Enter")
    expect(notebook.output("read back")).to_contain_text("chosen <i>new</i> $x$ 0.25")


def test_an_error_in_a_callback_is_noticed(notebook):
    widget = notebook.output("faulty")
    slider(widget, "Threshold").press("ArrowRight")
    deadline = time.monotonic() + PATIENCE / 1000
    while not notebook.errors and time.monotonic() < deadline:
        notebook.page.wait_for_timeout(100)
    assert "division by zero" in notebook.errors.pop()

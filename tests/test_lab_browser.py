"""Each widget, in a real JupyterLab: drag or type, and the numbers and the picture follow."""

import json
import os
import re
import secrets
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest

pytestmark = pytest.mark.browser

ROOT = Path(__file__).resolve().parents[1]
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
    "read back": "print('chosen', own.model, own.threshold, own.point.cost_fn)",
    "faulty": "faulty = rs.explore_threshold()\nfaulty.controls['threshold'].observe(lambda _: 1 / 0, 'value')\nfaulty",
}
# ipywidgets sends a slider's changed traits in the order of a set, which depends on Python's hash seed.
HASH_SEEDS = [0, 1, 2, 3]
UNEQUAL_MODELS = """
import numpy as np
import rocshape as rs

fine = np.arange(1000)
widget = rs.explore(fine % 7 < fine / 150, {"coarse": fine // 10, "fine": fine})
widget
"""
IDLE = "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
PATIENCE = 60_000  # Milliseconds; a busy machine is slow to start a kernel.


def expect(locator):
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE)
    return expect(locator)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A server that is started as `make lab` starts it, in a copy of the book: its address, token and folder."""
    home = tmp_path_factory.mktemp("lab")
    for folder in ["nbs", "scripts"]:
        shutil.copytree(ROOT / folder, home / folder)
    cells = [nbformat.v4.new_code_cell(source) for source in [SETUP, *CELLS.values()]]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), home / "widgets.ipynb")
    for seed in HASH_SEEDS:
        kernel = {"name": f"seed-{seed}", "display_name": f"Hash seed {seed}"}
        launch = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        specification = kernel | {"argv": launch, "language": "python", "env": {"PYTHONHASHSEED": str(seed)}}
        folder = home / "data" / "kernels" / kernel["name"]
        folder.mkdir(parents=True)
        (folder / "kernel.json").write_text(json.dumps(specification))
        cells = [nbformat.v4.new_code_cell(source) for source in [UNEQUAL_MODELS, "print('from', widget.threshold)"]]
        notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
        nbformat.write(notebook, home / f"seed-{seed}.ipynb")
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
    options = shlex.split(re.search(r"/jupyter lab(.*)", (ROOT / "Makefile").read_text())[1])
    command = [sys.executable, "-m", "jupyterlab", *options, "--no-browser", "--ip=127.0.0.1", "--port=0"]
    command += ["--expose-app-in-browser", "--LabApp.extension_manager=readonly", "--ServerApp.allow_root=True"]
    environment = {**os.environ, **folders, "JUPYTER_TOKEN": token}
    environment["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"  # Or the kernel's debugger writes a warning of its own.
    with log.open("w") as file:
        server = subprocess.Popen(command, cwd=home, env=environment, stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + PATIENCE / 1000
        while not (address := re.search(r"http://127\.0\.0\.1:\d+", log.read_text())):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield address[0], token, home
    finally:
        server.terminate()
        server.wait()


class Notebook:
    """The open notebook, with every error that its kernel has reported."""

    def __init__(self, page, address, token, home):
        self.page, self.home, self.errors = page, home, []
        page.set_default_timeout(PATIENCE)
        page.on("websocket", lambda socket: socket.on("framereceived", self.listen))
        page.goto(f"{address}/lab/tree/widgets.ipynb?token={token}")
        page.wait_for_function(IDLE)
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
    assert "Traceback" not in (opened.home / "server.log").read_text()


def slider(widget, label):
    return widget.locator(".widget-slider", has_text=label).get_by_role("slider")


def box(widget, label):
    return widget.get_by_role("textbox", name=label)


def enter(widget, label, text):
    box(widget, label).fill(text)
    box(widget, label).press("Enter")


def picture(widget):
    """The pixels that the browser shows."""
    return widget.locator("img:visible").evaluate(
        """async image => {
            await image.decode().catch(() => image.decode());
            const canvas = Object.assign(document.createElement("canvas"), {width: image.width, height: image.height});
            canvas.getContext("2d").drawImage(image, 0, 0);
            return canvas.toDataURL();
        }"""
    )


def shows(widget, *texts):
    """Wait for each of `texts`, in which a space may also be the border between two cells."""
    for text in texts:
        expect(widget).to_contain_text(re.compile(" ?".join(map(re.escape, text.split()))))
    expect(widget.locator("[aria-busy]")).to_have_count(0)


def press(control, key, times=1):
    for _ in range(times):
        control.press(key)


def test_threshold(notebook):
    # At s = 2, a threshold t flags 1 - t² of the positives and (1 - t)² of the negatives.
    widget = notebook.output("threshold")
    shows(widget, "375 true positives")
    threshold, before = slider(widget, "Threshold"), picture(widget)
    press(threshold, "ArrowRight", 10)
    shows(widget, "320 true positives", "80 false positives", "False positive rate 0.160")
    assert picture(widget) != before  # The notebooks check what it draws; this, that it reaches the browser.
    threshold.hover()
    notebook.page.mouse.down()
    notebook.page.mouse.move(0, threshold.bounding_box()["y"], steps=40)
    notebook.page.mouse.up()
    shows(widget, "500 false positives", "500 true positives")
    expect(box(widget, "Threshold")).to_have_value("0")


def test_shapes(notebook):
    widget = notebook.output("shapes")
    shows(widget, "archetypal")
    enter(widget, "Positives leaked", "20%")
    shows(widget, "AUC 0.880", "separable")  # A fifth of the positives now beat every negative: 0.2 + 0.8 × 0.85.
    enter(widget, "Positives leaked", "140")
    expect(widget.get_by_role("alert")).to_contain_text("'140' was not used")
    expect(box(widget, "Positives leaked")).to_have_value("20%")
    press(widget.get_by_label("Invert the scores"), "Space")
    shows(widget, "AUC 0.120", "inverted")


def test_beta(notebook):
    widget = notebook.output("beta")
    widget.get_by_label("Example").select_option(index=2)
    shows(widget, "Exact AUC 0.7308", "asymmetric")
    expect(widget.get_by_label("Keep mirrored")).not_to_be_checked()
    widget.get_by_label("Example").select_option(index=0)
    shows(widget, "Exact AUC 0.8333", "Largest gap 0.0000")
    # With the mirror lock, Beta(3, 1) against Beta(1, 3) is the archetype s = 3.
    press(slider(widget, "Positives: a"), "ArrowRight", 10)
    shows(widget, "s = 3.00", "Exact AUC 0.9500")
    expect(box(widget, "Negatives: b")).to_have_value("3")


def test_family(notebook):
    widget = notebook.output("family")
    # At s = 2 the cheapest threshold is the false positive's share of the two costs.
    enter(widget, "false negative", "24")
    shows(widget, "Cheapest threshold 0.040")
    press(slider(widget, "Shape s"), "ArrowRight", 20)
    shows(widget, "s = 3.00, AUC 0.950")
    expect(box(widget, "AUC")).to_have_value("0.95")
    box(widget, "AUC").fill("0.99")
    box(widget, "AUC").press("Tab")  # Leaving the box counts as Enter does.
    shows(widget, "s = 4.28, AUC 0.990")


def test_own_model(notebook):
    widget = notebook.output("own")
    threshold, model = box(widget, "Flag scores ≥"), widget.get_by_label("Model")
    shows(widget, "Your 8 cases", "is 0.00 per case, with “<i>new</i> $x$”")
    model.select_option(label="old")
    expect(threshold).to_have_value("6")
    enter(widget, "false negative", "25")
    shows(widget, "False positive rate 0.250", "Cost per case 0.25")
    enter(widget, "Flag scores ≥", "2.5")
    shows(widget, "False positive rate 0.500")
    expect(widget.get_by_label("Choose automatically")).not_to_be_checked()
    model.select_option(label="<i>new</i> $x$")
    expect(threshold).to_have_value("0.3")
    model.select_option(label="old")
    expect(threshold).to_have_value("2.5")

    notebook.cell("read back").locator(".cm-content").press("Control+Enter")
    shows(notebook.output("read back"), "chosen old 2.5 25.0")


def test_a_budget(notebook):
    widget = notebook.output("own")
    widget.get_by_label("Target", exact=True).select_option(label="A budget: flag at most")
    enter(widget, "Target value", "25")
    shows(widget, "Flag rate in your cases 25", "2 true positives")
    expect(box(widget, "Flag scores ≥")).to_have_value("7")


@pytest.mark.parametrize("seed", HASH_SEEDS)
def test_a_budget_is_kept_when_the_model_changes(browser, lab, seed):
    """One model has 100 thresholds and the other 1,000, so the threshold's slider changes its range and its value."""
    address, token, _ = lab
    page = browser.new_page(viewport={"width": 1400, "height": 1100})
    page.set_default_timeout(PATIENCE)
    page.goto(f"{address}/lab/workspaces/seed-{seed}/tree/seed-{seed}.ipynb?token={token}")
    page.wait_for_function(IDLE)
    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    widget, read_back = (page.locator(".jp-CodeCell").nth(number) for number in (0, 1))
    widget.get_by_label("Target", exact=True).select_option(label="A budget: flag at most")
    enter(widget, "Target value", "2")
    for model, threshold in [("coarse", "98"), ("fine", "980"), ("coarse", "98"), ("fine", "980")]:
        widget.get_by_label("Model").select_option(label=model)
        expect(box(widget, "Flag scores ≥")).to_have_value(threshold)
    read_back.locator(".cm-content").press("Control+Enter")  # It runs after anything that the browser has sent back.
    expect(read_back.locator(".jp-OutputArea")).to_contain_text("from 980")
    expect(widget.get_by_label("Choose automatically")).to_be_checked()
    page.close()


def test_an_error_in_a_callback_is_noticed(notebook):
    widget = notebook.output("faulty")
    slider(widget, "Threshold").press("ArrowRight")
    deadline = time.monotonic() + PATIENCE / 1000
    while not notebook.errors and time.monotonic() < deadline:
        notebook.page.wait_for_timeout(100)
    assert "division by zero" in notebook.errors.pop()


def test_pictures_outlast_a_restart_and_a_save_with_the_new_kernel(notebook):
    page = notebook.page
    pictures = page.locator(".jp-OutputArea img:visible")
    expect(pictures).to_have_count(len(CELLS) - 1)  # A live widget hides its still.
    page.evaluate("jupyterapp.commands.execute('docmanager:save').then(() => {})")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel().then(() => {})")
    for _ in range(2):
        page.wait_for_function(IDLE)
        page.reload()
        page.wait_for_function(IDLE)
        expect(pictures).to_have_count(len(CELLS) - 1)
        page.evaluate("jupyterapp.shell.currentWidget.context.save().then(() => {})")  # As the autosave does
    expect(page.get_by_text("the widget's starting picture")).to_have_count(len(CELLS) - 1)
    expect(page.get_by_text("Error displaying widget").filter(visible=True)).to_have_count(0)
    assert len(picture(notebook.output("family"))) > 10_000


def test_the_book_opens_on_its_question_and_its_links_open(browser, lab):
    address, token, _ = lab
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    page.goto(f"{address}/lab/workspaces/book/tree/nbs/book/08_trade_off.ipynb?token={token}")
    expect(page.get_by_text("Which model should we use?").last).to_be_in_viewport()
    expect(page.locator(".jp-RenderedImage img").first).to_be_in_viewport()
    expect(page.locator(".jp-CodeCell").first.locator(".cm-content")).to_have_count(0)  # Collapsed
    page.get_by_role("link", name="The guide to thresholds").click()
    expect(page.get_by_role("heading", name="Move it by hand")).to_be_visible()
    page.close()

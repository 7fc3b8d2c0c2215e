"""The built site, served from a subfolder as GitHub Pages does, in a real browser. Run `make docs` first."""

import threading
from functools import partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from nbdev.config import nbpath2html

pytestmark = pytest.mark.browser

ROOT = Path(__file__).resolve().parents[1]
NBS, SITE = ROOT / "nbs", ROOT / "_docs"
PAGES = [
    nbpath2html(path.relative_to(NBS)).as_posix()
    for path in sorted(NBS.rglob("*.ipynb"))
    if ".ipynb_checkpoints" not in path.parts
]
PHONE = {"width": 375, "height": 700}

FAULTS = r"""() => {
    const main = document.querySelector("main");
    const all = (selector) => [...main.querySelectorAll(selector)];
    const prose = main.cloneNode(true);
    prose.querySelectorAll("pre, code, style, .math, .cell-output").forEach((element) => element.remove());
    const outputs = all(".cell-output").map((output) => output.textContent).join("\n");
    return Object.entries({
        "unrendered formulas": all(".math")
            .filter((formula) => !formula.querySelector(".katex") || formula.querySelector(".katex-error"))
            .map((formula) => formula.textContent),
        "raw markup": prose.textContent.match(/.{0,30}(\$\$|\$[^\d\s]|\\[a-z]{2,}|\]\(|:::).{0,30}/g) ?? [],
        "directives": main.textContent.match(/^# ?\| .*/gm) ?? [],
        "dead widgets": outputs.match(/\b([VH]Box|\w+Explorer|\w+Lesson)\(|<Figure|<IPython/g) ?? [],
        "images without a picture or alt text": all("img")
            .filter((image) => !image.naturalWidth || !image.alt)
            .map((image) => image.src),
    }).filter(([, found]) => found.length);
}"""


class QuietHandler(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return super().translate_path(path.removeprefix("/project") if path.startswith("/project/") else "/missing")

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def address():
    assert (SITE / "index.html").exists(), "Run `make docs` first."
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=SITE)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/project/"
        server.shutdown()


@pytest.fixture(scope="module")
def context(browser, address):
    """A request to another host is never sent. It fails, and so does the test."""
    context = browser.new_context(base_url=address, viewport={"width": 1400, "height": 900})
    context.route(lambda url: not url.startswith(address), lambda route: route.abort())
    yield context
    context.close()


@pytest.fixture
def page(context):
    page, errors = context.new_page(), []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("requestfailed", lambda request: errors.append(request.url))
    page.on("response", lambda response: response.status >= 400 and errors.append(response.url))
    yield page
    assert not errors
    page.close()


@pytest.mark.parametrize("name", PAGES)
def test_page_is_whole_and_fits_a_phone(page, name):
    page.set_viewport_size(PHONE)
    page.goto(name, wait_until="networkidle")
    assert not page.evaluate(FAULTS)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


class Links(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.ids, self.targets = {""}, []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        values = dict(attributes)
        self.ids.add(values.get("id"))
        if tag == "a" and values.get("href"):
            self.targets.append(urlsplit(values["href"]))


def test_no_link_within_the_site_is_broken():
    pages = {SITE / name: Links(SITE / name) for name in PAGES}
    broken = []
    for path, links in pages.items():
        for link in (link for link in links.targets if not link.scheme):
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            target = target / "index.html" if target.is_dir() else target
            if target not in pages or unquote(link.fragment) not in pages[target].ids:
                broken.append(f"{path.relative_to(SITE)}: {link.geturl()}")
    assert not broken


def test_sidebar_has_the_book_in_order(page):
    page.goto("index.html", wait_until="networkidle")
    links = page.locator("#quarto-sidebar a[href*='book/']:visible").evaluate_all("all => all.map(a => a.pathname)")
    assert links == [f"/project/{name}" for name in PAGES if name.startswith("book/")]


def test_search_leads_to_a_page(page):
    page.goto("guides/widgets.html", wait_until="networkidle")
    page.locator("#quarto-search input").fill("difference_sample_size")
    page.locator(".aa-Item a[href*='reference/intervals']").first.click()
    page.wait_for_url("**/project/reference/intervals.html*", wait_until="networkidle")


def move(explorer, label, key, times):
    """Press a key on a slider, check that both panels changed, and return the readout."""
    panels = explorer.get_by_role("img")
    before = [panel.screenshot() for panel in panels.all()]
    for _ in range(times):
        explorer.get_by_role("slider", name=label).press(key)
    assert [panel.screenshot() == old for panel, old in zip(panels.all(), before, strict=True)] == [False, False]
    return explorer.locator(".readout").text_content()


def test_threshold_explorer_moves(page):
    from scipy import stats

    page.goto("book/roc_curve.html", wait_until="networkidle")
    shown = move(page.locator(".explorer"), "Threshold", "ArrowLeft", 10)
    tpr, fpr = stats.beta(5, 3).sf(0.4), stats.beta(2, 4).sf(0.4)
    assert f"True positive rate: {tpr:.3f}" in shown and f"False positive rate: {fpr:.3f}" in shown
    assert f"{500 * tpr:.0f} true positives" in shown and f"{500 * (1 - fpr):.0f} true negatives" in shown


def test_family_explorer_moves(page):
    page.goto("book/curve_family.html", wait_until="networkidle")
    explorer = page.locator(".explorer")
    # At s = 2 the cheapest threshold is the false alarm's share of the two costs.
    assert "Cheapest threshold: 0.250" in move(explorer, "Cost", "ArrowRight", 2)
    assert "s = 3.00, AUC 0.950" in move(explorer, "Shape s", "ArrowRight", 10)
    assert explorer.get_by_role("slider", name="AUC").input_value() == "0.95"
    assert "s = 1.00, AUC 0.500" in move(explorer, "AUC", "Home", 1)

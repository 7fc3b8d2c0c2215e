"""The built site, served from a subfolder as GitHub Pages does, in a real browser. Run `make docs` first."""

import re
import threading
from functools import partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from nbdev.config import nbpath2html

from rocshape.diagnostics.findings import KINDS
from scripts.website.pages import CORE_PATH

pytestmark = pytest.mark.browser

ROOT = Path(__file__).resolve().parents[1]
NBS, SITE = ROOT / "nbs", ROOT / "_docs"
PAGES = [
    nbpath2html(path.relative_to(NBS)).as_posix()
    for path in sorted(NBS.rglob("*.ipynb"))
    if ".ipynb_checkpoints" not in path.parts
]
LEFT_THE_PAGE = "net::ERR_ABORTED"  # Leaving cancels what is still loading. A request that we block is ERR_FAILED.
PHONE = {"width": 375, "height": 700}
# The bytes of the page and of all that it loads, from a server that compresses nothing
WEIGHT = "performance.getEntries().reduce((sum, entry) => sum + (entry.decodedBodySize ?? 0), 0)"
UNDER_A_FINGER = """control => {
    const box = control.getBoundingClientRect();
    return document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2) == control;
}"""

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
            .filter((image) => !image.naturalWidth || !(image.alt || image.closest("[role=img]")?.ariaLabel))
            .map((image) => image.src),
    }).filter(([, found]) => found.length);
}"""


class QuietHandler(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return super().translate_path(path.removeprefix("/roc-book") if path.startswith("/roc-book/") else "/missing")

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def address():
    assert (SITE / "index.html").exists(), "Run `make docs` first."
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=SITE)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/roc-book/"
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
    page.on("requestfailed", lambda request: request.failure != LEFT_THE_PAGE and errors.append(request.url))
    page.on("response", lambda response: response.status >= 400 and errors.append(response.url))
    yield page
    assert not errors
    page.close()


@pytest.mark.parametrize("name", PAGES)
def test_page_is_whole_and_fits_a_phone(page, name):
    page.set_viewport_size(PHONE)
    page.goto(name, wait_until="networkidle")
    page.wait_for_load_state()  # On a busy machine, the network can be idle before the page's scripts have run.
    assert not page.evaluate(FAULTS)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    if name.startswith(("book/", "guides/")):
        page.wait_for_function("!document.body.textContent.includes('A still picture')")
    assert page.evaluate(WEIGHT) < 2_000_000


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
            if not target.is_file() or (target in pages and unquote(link.fragment) not in pages[target].ids):
                broken.append(f"{path.relative_to(SITE)}: {link.geturl()}")
    assert not broken


def test_sidebar_numbers_the_chapters_and_nothing_else(page):
    page.goto("index.html", wait_until="networkidle")
    numbered = page.locator("#quarto-sidebar a .menu-text").evaluate_all(
        """all => all.filter(text => getComputedStyle(text, "::before").content != "none")
            .map(text => text.closest("a").pathname)"""
    )
    assert numbered == [f"/roc-book/{name}" for name in PAGES if name.startswith("book/")]


def test_the_sidebar_and_each_chapter_mark_the_core_path(page):
    for path in sorted(NBS.glob("book/*.ipynb")):
        page.goto(f"book/{nbpath2html(path).name}")
        link = page.locator("#quarto-sidebar a.active .menu-text")
        has_badge = "core" in link.evaluate("text => getComputedStyle(text, '::after').content")
        assert has_badge == ("Core path" in page.locator(".offers .path").inner_text()) == (path.stem in CORE_PATH)


@pytest.mark.parametrize("screen", [{"width": 1280, "height": 800}, {"width": 390, "height": 750}], ids=str)
def test_the_first_screen_has_a_model_to_damage_and_three_ways_on(page, screen):
    page.set_viewport_size(screen)
    widget = explorer(page, "index.html")
    assert "No fault" in words(widget)
    widget.get_by_label("Invert the scores").click()
    assert "AUC 0.150" in words(widget) and "inverted" in words(widget)
    ways = page.locator(".ways a").all()
    assert len(ways) == 3 and page.evaluate("scrollY") == 0
    for part in [page.locator(".description"), widget, *ways]:
        box = part.bounding_box()
        assert box["y"] >= 0 and box["y"] + box["height"] <= screen["height"]


def test_a_table_says_when_it_hides_columns(page):
    page.goto("book/real_models.html", wait_until="networkidle")
    cue = page.locator(".scroll-cue:has(+ table:has-text('Rival'))")
    assert cue.is_hidden()
    page.set_viewport_size(PHONE)
    cue.wait_for()


def test_keyboard_skips_the_sidebar_or_opens_it(page):
    page.goto("guides/thresholds.html", wait_until="networkidle")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    assert page.evaluate("document.querySelector('main').contains(document.activeElement)")
    page.get_by_role("button", name="Library notebooks").press("Enter")
    page.locator("#quarto-sidebar").get_by_role("button", name="Interactive").press("Space")
    page.locator("#quarto-sidebar a[href*='interactive/explorer']").wait_for()


def test_a_page_offers_a_notebook_without_its_hidden_code(page):
    page.goto("book/real_models.html", wait_until="networkidle")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the notebook").click()
    code = "".join(cell.source for cell in nbformat.read(download.value.path(), 4).cells if cell.cell_type == "code")
    assert "rs.diagnose" in code and "read_csv" not in code


def test_a_phone_keeps_columns_whole_and_controls_in_view(page):
    page.set_viewport_size(PHONE)
    widget = explorer(page, "book/curve_family.html")
    for part in [".panels img", ".readout"]:
        widget.locator(part).first.evaluate("part => part.scrollIntoView({behavior: 'instant'})")
        assert all(slider.evaluate(UNDER_A_FINGER) for slider in widget.get_by_role("slider").all())
    table = page.locator(".cell-output pre code", has_text="equal error rate")
    assert table.evaluate("code => getComputedStyle(code).whiteSpace") == "pre"
    page.get_by_role("link", name="Twelve nested").click()
    page.wait_for_url("**/*.png")


def test_no_code_is_cut_off_on_a_laptop(page):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto("book/curve_family.html", wait_until="networkidle")
    boxes = page.locator("div.sourceCode:visible, pre.sourceCode:visible")
    assert boxes.count() and not boxes.evaluate_all(
        "all => all.filter(box => box.scrollWidth > box.clientWidth).length"
    )


HITS_ARE_FOR = """query => {
    const link = document.querySelector(".aa-Item a[href]");
    return link && new URL(link.href).searchParams.get("q") == query;
}"""
ANSWERS = {
    "compare two models": "guides/comparing.html",
    "compare models": "guides/comparing.html",
    "How do I compare two models?": "guides/comparing.html",
    "several rows per patient": "guides/diagnostic_study.html",  # Its subtitle and a section both say so.
    "How many cases do I need for my sample size?": "guides/diagnostic_study.html",
    "ROC curve": "book/roc_curve.html",
    "wild shapes": "book/wild_shapes.html",
    "archetype": "book/",
    "installation": "index.html",
    "Calibration": "guides/",
    "pip install": "index.html",
    "difference_sample_size": "reference/intervals.html",
    **{code: f"guides/field_guide.html#{code}" for code in KINDS},
}


def search(page, query):
    """The addresses that the search lists, from the top."""
    page.locator("#quarto-search input").fill(query)
    page.wait_for_function(HITS_ARE_FOR, arg=query)
    return page.locator(".aa-Item a[href]").evaluate_all("all => all.map(link => link.pathname + link.hash)")


def test_search_lists_the_library_below_the_guides(page):
    page.goto("index.html", wait_until="networkidle")
    links = search(page, "Calibration")
    in_library = ["/lib/" in link for link in links]
    assert in_library == sorted(in_library) and not in_library[0]
    assert any("/lib/inference/calibration.html" in link for link in links)
    assert "/lib/theory/continuous.html" in search(page, "Lobatto")[0]
    pages = list(dict.fromkeys(link.partition("#")[0] for link in search(page, "decision curve")))
    assert "/roc-book/guides/validation.html" in pages[:2]  # Chapter 8 derives decision curves, and may come first.


def test_search_leads_to_the_answer(page):
    page.goto("guides/validation.html", wait_until="networkidle")
    wrong = {}
    for query, first in ANSWERS.items():
        links = search(page, query)
        if not re.match(f"/roc-book/{first}", links[0]):
            wrong[query] = links[0]
    assert not wrong


@pytest.mark.parametrize("hit", ["book/other_views.html?q=precision", "book/beta_family.html?q=beta"])
def test_a_search_hit_is_marked_and_leaves_formulas_whole(page, hit):
    def formulas(name):
        page.goto(name, wait_until="networkidle")
        return page.locator(".math").all_inner_texts()

    assert formulas(hit.partition("?")[0]) == formulas(hit)
    assert page.locator("main mark").count() and not page.evaluate(FAULTS)


def test_wide_formulas_wrap_on_a_phone(page):
    page.set_viewport_size(PHONE)
    page.goto("book/curve_family.html", wait_until="networkidle")
    overflows = page.locator(".math.display").evaluate_all("all => all.map(box => box.scrollWidth - box.clientWidth)")
    assert overflows and max(overflows) <= 2  # KaTeX's own boxes overhang by that much.


def explorer(page, name):
    page.goto(name, wait_until="networkidle")
    return page.locator(".explorer").first


def slide(widget, label, stop):
    """Move a slider by keyboard until it says `stop`."""
    slider = widget.get_by_role("slider", name=label)
    slider.press("Home")
    for _ in range(int(slider.get_attribute("max"))):
        if slider.get_attribute("aria-valuetext") != stop:
            slider.press("ArrowRight")
    assert slider.get_attribute("aria-valuetext") == stop


def words(widget):
    return " ".join(widget.inner_text().split())


def centre(mark):
    x, y, width, height = mark.evaluate(
        "m => (box => [box.x, box.y, box.width, box.height])(m.getBoundingClientRect())"
    )
    return x + width / 2, y + height / 2


def test_threshold_moves_by_keyboard_and_by_dragging(page):
    from scipy import stats

    widget = explorer(page, "book/roc_curve.html")
    slide(widget, "Threshold", "0.4")
    tpr, fpr = stats.beta(5, 3).sf(0.4), stats.beta(2, 4).sf(0.4)
    assert f"True positive rate {tpr:.3f} False positive rate {fpr:.3f}" in words(widget)
    assert f"{500 * tpr:.0f} true positives" in words(widget)

    widget.scroll_into_view_if_needed()
    point = widget.locator("[data-name=point]")
    # The curve runs from corner to corner, so its box is the unit square.
    square = widget.locator("[data-name=curve]").evaluate("curve => curve.getBoundingClientRect().toJSON()")
    x, y = centre(point)
    drawn = (x - square["left"]) / square["width"], (square["bottom"] - y) / square["height"]
    assert drawn == pytest.approx((fpr, tpr), abs=1 / square["width"])  # To a pixel

    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(square["left"] + 0.5 * square["width"], square["top"], steps=5)
    page.mouse.up()
    assert float(re.search(r"False positive rate (\S+)", words(widget))[1]) == pytest.approx(0.5, abs=0.02)
    page.mouse.click(*centre(widget.locator("[data-name=class]").first))
    assert widget.get_by_role("slider", name="Threshold").get_attribute("aria-valuetext") == "0.5"


def test_findings_follow_the_damage(page):
    widget = explorer(page, "book/wild_shapes.html")
    assert "archetypal" in words(widget)
    slide(widget, "Positives leaked", "20%")
    assert "AUC 0.880" in words(widget) and "separable" in words(widget) and "archetypal" not in words(widget)
    widget.get_by_label("Invert the scores").press("Space")
    assert "AUC 0.120" in words(widget) and "inverted" in words(widget)


def test_the_beta_lab_reaches_d1(page):
    widget = explorer(page, "book/beta_family.html")
    slide(widget, "Positives: a", "6")
    slide(widget, "Positives: b", "6")
    assert "Exact AUC 0.5000" in words(widget)
    widget.get_by_label("Negatives").first.select_option(label="Beta(1, 2)")
    assert f"Exact AUC {19 / 26:.4f}" in words(widget) and "asymmetric" in words(widget)


def test_the_family_shows_the_auc_that_its_slider_does(page):
    widget = explorer(page, "book/curve_family.html")
    slide(widget, "false negative", "4")
    assert "Cheapest threshold 0.200" in words(widget)  # At s = 2, the false alarm's share of the two costs
    slide(widget, "AUC", "0.95")
    assert "s = 3.00, AUC 0.950" in words(widget)


def test_the_cheapest_model_follows_the_costs(page):
    widget = explorer(page, "book/trade_off.html")
    assert "with “d2”" in words(widget)
    slide(widget, "false negative", "50")
    assert "with “d1”" in words(widget)
    slide(widget, "Threshold", "0.5")
    assert re.search(r"(≥|>=) 0\.5\b", words(widget))

"""Reports, as Chromium shows and prints them with no network."""

import re

import numpy as np
import pandas as pd
import pytest

import rocshape as rs
from rocshape.diagnostics.findings import KINDS

pytestmark = pytest.mark.browser

MARKUP = "</td><script>document.title = 'ran'</script><img src=x onerror=alert(1)>$x^$"
AWKWARD = [
    MARKUP,
    *(f"gradient_boosting_with_all_the_features_seed_{seed}_and_a_long_tail_after_it" for seed in (1, 2)),
    *["北京大学第一医院心血管内科门诊部的预测模型", "北京大学第二医院心血管内科门诊部的预测模型", "서울 모델"],
    *["मॉडल पुराना", "แบบจำลองใหม่", "النموذج القديم", "النموذج الجديد", "W" * 60, "twin", "twin "],
]

# Each SVG text, with its size on the screen and how far it sticks out of its figure
TEXTS = """[...document.querySelectorAll('svg text')].map(text => {
    const box = text.getBoundingClientRect(), frame = text.ownerSVGElement.getBoundingClientRect();
    const scale = Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b);
    return {
        words: text.textContent,
        size: parseFloat(getComputedStyle(text).fontSize) * scale,
        out: Math.max(frame.left - box.left, box.right - frame.right, frame.top - box.top, box.bottom - frame.bottom),
    };
})"""
# The text of each element that matches a selector and reaches past the right edge of the page
OFF_THE_PAGE = """selector => [...document.querySelectorAll(selector)]
    .filter(part => part.getBoundingClientRect().right > document.documentElement.clientWidth + 0.5)
    .map(part => part.textContent)"""
# For each table, whether it scrolls sideways and whether it says so
SCROLL_CUES = """[...document.querySelectorAll('.scrolls')].map(box => ({
    scrolls: box.scrollWidth > box.clientWidth,
    says_so: parseFloat(getComputedStyle(box, '::before').height) > 0,
}))"""
# Each word of a table's headings and numbers that is broken over two lines
BROKEN_WORDS = """[...document.querySelectorAll('thead th, table:has(thead) td')].flatMap(cell => {
    const walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), broken = [];
    while (walker.nextNode()) for (const word of walker.currentNode.data.matchAll(/[\\w.%]{2,20}/g)) {
        const range = document.createRange();
        range.setStart(walker.currentNode, word.index);
        range.setEnd(walker.currentNode, word.index + word[0].length);
        if (range.getClientRects().length > 1 && !cell.querySelector('code')) broken.push(word[0]);
    }
    return broken;
})"""
LAPTOP = {"width": 1280, "height": 800}
PHONE = {"width": 390, "height": 760}
A4 = {"width": 695, "height": 1046}  # Within the page's margins


def names(count):
    return [*AWKWARD, *(f"number {number}" for number in range(count))][:count]


def of_groups(count):
    """The first group's scores are inverted."""
    rng = np.random.default_rng(0)
    y, group = rng.integers(0, 2, 200 * count), np.arange(200 * count) % count
    score = rng.normal(size=len(y)) + np.where(group, y, -y)
    return rs.diagnose(y, score, by=np.array(names(count), dtype=object)[group]), "groups"


def of_models(count):
    """Rare positives, and probabilities, so that every section is there."""
    rng = np.random.default_rng(0)
    y = rng.random(4000) < 0.04
    odds = {name: np.exp(rng.normal(size=len(y)) + y * (2 - n / 15) - 4) for n, name in enumerate(names(count))}
    return rs.compare(y, {name: o / (1 + o) for name, o in odds.items()}, cost_fn=20), "models"


def of_classes(count):
    rng = np.random.default_rng(0)
    y = np.arange(100 * count) % count
    scores = rng.normal(size=(len(y), count)) + np.eye(count)[y]
    classes = rs.roc_classes(np.array(names(count), dtype=object)[y], scores, labels=names(count))
    return rs.diagnose(classes), "classes"


def of_months(count):
    """With a threshold, this is the widest table."""
    rng = np.random.default_rng(0)
    risk = rng.beta(1, 9, 600 * count)
    month = np.datetime64("2024-01") + np.arange(len(risk)) % count
    return rs.diagnose(rng.random(len(risk)) < risk, risk, by=month).at_threshold(0.3), "groups"


def of_markers(count):
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    return rs.marker_table(y, {name: rng.normal(size=200) + y for name in names(count)}), "markers"


CASES = [(of_groups, 3), (of_groups, 200), (of_months, 12), (of_models, 2), (of_models, 20), (of_classes, 26)]


@pytest.mark.parametrize(("make", "count"), [*CASES, (of_markers, 12)])
def test_report_stands_alone_and_can_be_read(make, count, browser, tmp_path):
    result, table = make(count)
    path = tmp_path / "report.html"
    path.write_text(result.to_html(title=MARKUP))
    assert path.stat().st_size < 1_000_000

    with browser.new_context(offline=True) as context:
        page, requests, complaints = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(complaint))
        page.goto(path.as_uri())

        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()] and not complaints
        assert page.title() == page.inner_text("h1") == MARKUP and page.locator("script, img").count() == 0
        assert page.text_content("#verdict") == result.verdict
        assert page.locator("svg").count() == page.locator("svg[aria-label]").count() > 0

        rows = page.locator(f"table[data-name={table}]").first.locator("tbody th").all_inner_texts()
        assert len({row.strip() for row in rows}) == len(rows) == count
        if make is not of_months:
            assert all(any(name in row for row in rows) for name in names(count))
        for section in page.locator("section:has(figure)").all():
            used = set(re.findall(r"\[\d+\]", " ".join(section.locator("svg text").all_text_contents())))
            assert used == set(section.locator("[data-name=key] th").all_inner_texts())
            assert all(any(row.endswith(number) for row in rows) for number in used)
        for figure in page.locator("figure").all():
            drawn = [text.strip() for text in figure.locator("text").all_text_contents()]
            words = [text for text in drawn if any(char.isalpha() for char in text)]
            assert len(set(words)) == len(words)

        for media, size in [("screen", LAPTOP), ("screen", PHONE), ("print", A4)]:
            page.emulate_media(media=media)
            page.set_viewport_size(size)
            assert [text for text in page.evaluate(TEXTS) if text["out"] > 1 or text["size"] < 10] == [], size
            must_fit = "figure, p, .scrolls" if size is PHONE else "figure, p, th, td"
            assert page.evaluate(OFF_THE_PAGE, must_fit) == [], size
            assert page.evaluate(BROKEN_WORDS) == [], size

        page.emulate_media(media="screen")
        page.set_viewport_size(PHONE)
        page.screenshot(clip={"x": 0, "y": 0, "width": 1, "height": 1})  # Waits for a frame, which updates the cues.
        assert len({figure.bounding_box()["x"] for figure in page.locator("figure").all()}) == 1
        cues = page.evaluate(SCROLL_CUES)
        assert all(cue["scrolls"] == cue["says_so"] for cue in cues)
        assert make is of_classes or any(cue["scrolls"] for cue in cues)


def loans(n=3000, mean_log_odds=-1.0):
    """Labels, and the true risks behind them."""
    rng = np.random.default_rng(0)
    risk = 1 / (1 + np.exp(-rng.normal(mean_log_odds, 1.4, n)))
    return pd.Series(rng.random(n) < risk, name="default"), pd.Series(risk, name="risk")


def healthy_report():
    return rs.diagnose(*loans()).to_html()


def rare_report():
    """The longest report on a healthy model: it has costs, and the figures of low false positive rates."""
    return rs.diagnose(*loans(20_000, -4.5)).to_html(cost_fn=30)


def faulty_report():
    y, risk = loans()
    site = np.array([f"University Hospitals of {town} NHS Foundation Trust" for town in "ABCDEF"])[np.arange(3000) % 6]
    return rs.diagnose(y.where(site != site[2], ~y), risk, columns={"site": site}).to_html(sensitivity=0.9)


def failed_gate_report():
    """The challenger has the higher AUC, but the sample is too small to show that it is not worse."""
    y, risk = loans(200)
    noise = np.random.default_rng(1).random((2, 200))
    comparison = rs.compare(y, {"old": risk + 0.5 * noise[0], "new": risk + 0.4 * noise[1]}, cost_fn=2)
    return comparison.to_html(gate=comparison.gate("old", 0.001))


FIRST_SCREENS = [
    (healthy_report, "ok", "nothing to fix"),
    (rare_report, "ok", "Flag a case when “risk”"),
    (faulty_report, "check", "University Hospitals of C"),
    (failed_gate_report, "problem", "Keep “old”"),
]


@pytest.mark.parametrize(("make", "level", "action"), FIRST_SCREENS)
def test_the_first_screen_holds_the_answer(make, level, action, browser):
    with browser.new_context(viewport=LAPTOP) as context:
        page = context.new_page()
        page.set_content(make())

        def bottom(selector):
            box = page.locator(selector).bounding_box()
            return box["y"] + box["height"]

        assert "“default”" in page.inner_text("#subject") and action in page.inner_text("#answer")
        assert page.locator(f".verdict.{level}").count() == 1
        assert page.inner_text("#verdict").startswith("Gate failed") == (make is failed_gate_report)
        assert "False positive rate" in page.text_content("#curve svg")
        for part in ("#subject", ".verdict", "#answer", "[data-name=glance]", "#curve svg"):
            assert bottom(part) <= LAPTOP["height"], part

        text = page.inner_text("main")
        codes = [code for code in KINDS if "_" in code or f"({code})" in text]
        assert not re.findall("|".join([r"`|[<>]=|\de-\d\d", *codes]), text)

        page.set_viewport_size(PHONE)
        assert bottom("#answer .lead >> nth=0") <= PHONE["height"]


@pytest.mark.parametrize("make", [healthy_report, rare_report])
def test_a_healthy_model_prints_on_three_pages(make, browser):
    with browser.new_context(viewport=A4) as context:
        page = context.new_page()
        page.set_content(make())
        page.emulate_media(media="print")
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) == 3
        assert min(text["size"] for text in page.evaluate(TEXTS)) >= 10

        # Another font or a longer name needs room, so the report must also fit pages that are 20 mm shorter.
        shorter = page.add_style_tag(content="@page { margin-bottom: 30mm; }")
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) == 3
        shorter.evaluate("style => style.remove()")

        assert page.locator("h2").all_inner_texts()[-2:] == ["Methods", "References"]
        assert "DeLong ER" in page.inner_text("#references")
        page.evaluate("document.querySelectorAll('#methods, #references, footer').forEach(part => part.remove())")
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) == 3, "the methods start on the last page"

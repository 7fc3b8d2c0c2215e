"""The report, as Chromium shows and prints it with no network."""

import re

import numpy as np
import pytest

import rocshape as rs

pytestmark = pytest.mark.browser

HOSTILE = "</td><script>document.title = 'ran'</script><img src=x onerror=alert(1)>$x^$"
AWKWARD = [
    HOSTILE,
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
OFF_THE_PAGE = """[...document.querySelectorAll('tbody th, td, figure, p')]
    .filter(part => part.getBoundingClientRect().right > document.documentElement.clientWidth + 0.5)
    .map(part => part.textContent)"""
SHARED = ("False positive rate", "Threshold >=")  # Texts that two curves of a figure may have in common


def names(count):
    return [*AWKWARD, *(f"number {number}" for number in range(count))][:count]


def of_groups(count):
    """The first group runs backwards."""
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


@pytest.mark.parametrize(("make", "count"), [*CASES, (of_markers, 8)])
def test_report_stands_alone_and_can_be_read(make, count, browser, tmp_path):
    result, table = make(count)
    path = tmp_path / "report.html"
    path.write_text(result.to_html(title=HOSTILE))
    assert path.stat().st_size < 1_000_000

    with browser.new_context(offline=True) as context:
        page, requests, complaints = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(complaint))
        page.goto(path.as_uri())

        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()] and not complaints
        assert page.title() == page.inner_text("h1") == HOSTILE and page.locator("script, img").count() == 0
        assert page.text_content("#verdict") == result.verdict
        assert page.locator("svg").count() == page.locator("svg[aria-label]").count() > 0

        rows = page.locator(f"table[data-name={table}] tbody th").all_inner_texts()
        assert len({row.strip() for row in rows}) == len(rows) == count
        if make is not of_months:
            assert all(any(name in row for row in rows) for name in names(count))
        for section in page.locator("section:has(figure)").all():
            used = set(re.findall(r"\[\d+\]", " ".join(section.locator("svg text").all_text_contents())))
            assert used == set(section.locator("[data-name=key] th").all_inner_texts())
        for figure in page.locator("figure").all():
            drawn = [text.strip() for text in figure.locator("text").all_text_contents()]
            words = [text for text in drawn if any(char.isalpha() for char in text) and not text.startswith(SHARED)]
            assert len(set(words)) == len(words)

        for media, width in [("screen", 1280), ("screen", 390), ("print", 670)]:  # The last is A4, within its margins.
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 900})
            texts = page.evaluate(TEXTS)
            assert [text for text in texts if text["out"] > 1 or text["size"] < 10] == [], (media, width)
            assert page.evaluate(OFF_THE_PAGE) == [], (media, width)
        assert page.pdf(format="A4").startswith(b"%PDF")

        page.emulate_media(media="screen")
        page.set_viewport_size({"width": 390, "height": 900})
        assert len({figure.bounding_box()["x"] for figure in page.locator("figure").all()}) == 1


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (390, 760)])
def test_the_first_screen_has_the_fault_and_its_rows_or_else_the_figures(width, height, browser):
    rng = np.random.default_rng(0)
    y, site = rng.integers(0, 2, 3000), np.arange(3000) % 6
    sites = np.array([f"University Hospitals of {town} NHS Foundation Trust" for town in "ABCDEF"])
    score = rng.normal(size=3000) + 1.5 * y
    broken = rs.diagnose(np.where(site == 2, 1 - y, y), score, columns={"site": sites[site]})

    with browser.new_context(viewport={"width": width, "height": height}) as context:
        page = context.new_page()
        for result, first, words in [(broken, ".finding", sites[2]), (rs.diagnose(y, score), "table", "Gini")]:
            page.set_content(result.to_html(sensitivity=0.9))
            part = page.locator(first).first
            box = part.bounding_box()
            assert words in part.inner_text() and box["y"] + box["height"] < height
            assert "`" not in page.inner_text("main")

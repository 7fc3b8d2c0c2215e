"""The report, as Chromium shows and prints it with no network."""

import io

import numpy as np
import pandas as pd
import pytest

import rocshape as rs

pytestmark = pytest.mark.browser

HOSTILE = "</td><script>document.title = 'ran'</script><img src=x onerror=alert(1)>$x^$"


def by_group():
    """The most groups allowed, with distinct scores."""
    rng = np.random.default_rng(0)
    y, group = rng.integers(0, 2, 40_000), rng.integers(0, 200, 40_000)
    names = np.array([HOSTILE, *(f"site {number}" for number in range(1, 200))])
    frame = pd.DataFrame({"y": y, HOSTILE: rng.normal(size=len(y)) + np.where(group, y, -y), "site": names[group]})
    data = rs.read_predictions(io.BytesIO(frame.to_csv().encode()), "y", HOSTILE, by="site")
    return rs.diagnose(data.y, data.score, by=data.by), {"source": data.source}, "#groups", 200


def of_models():
    task = rs.load_demo()["election"]
    scores = {HOSTILE: task.scores["logistic regression"], **task.scores}
    return rs.compare(task.y, scores), {"cost_fn": 5, "notes": task.credit}, "#models", len(scores)


@pytest.mark.parametrize("make", [by_group, of_models])
def test_report_stands_alone(make, browser, tmp_path):
    result, options, table, n_rows = make()
    path = tmp_path / "report.html"
    path.write_text(result.to_html(title=HOSTILE, **options))
    assert path.stat().st_size < 1_000_000

    with browser.new_context(offline=True) as context:
        page, requests, complaints = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(complaint))
        page.goto(path.as_uri())

        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()] and not complaints
        assert page.title() == page.inner_text("h1") == page.locator(f"{table} tbody th").first.inner_text() == HOSTILE
        assert page.inner_text("#verdict") == result.verdict
        assert page.locator(f"{table} tbody tr").count() == n_rows
        assert page.locator("script").count() == 0
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 500 && !!image.alt)") == [True]

        overflow = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
        page.set_viewport_size({"width": 375, "height": 700})  # A phone
        assert page.evaluate(overflow) == 0
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 670, "height": 1000})  # A4, within the margins
        assert page.evaluate(overflow) == 0
        assert page.pdf(format="A4").startswith(b"%PDF")

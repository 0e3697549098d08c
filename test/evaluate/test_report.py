import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from evaluate.sets import make_run

from yolov14_core.evaluate import score, worst
from yolov14_core.evaluate.report import html_report
from yolov14_core.evaluate.result import read_results, results_to_json
from yolov14_core.evaluate.terminal import print_results

MARKUP = "<img src=x onerror=\"document.title='ran'\"> [bold]&amp; {{7*7}} 人"
FOUND, MISSED, INVENTED = (100, 100, 200, 200), (400, 100, 500, 300), (700, 300, 800, 400)


@pytest.fixture(scope="module")
def runs():
    """Two detectors on a set whose names are all markup, with the drawn frames of the first."""
    true = [(FOUND, 0, False, None), (MISSED, 1, False, None)]
    names = (MARKUP, "</style>cone", "<b>unmatched")
    weak, perfect = (
        make_run([(true, found)] * 2, names, names[:2])
        for found in ([(FOUND, 0, 0.8), (INVENTED, 1, 0.9)], [(FOUND, 0, 0.8), (MISSED, 1, 0.7)])
    )
    weak.outcomes[0] = replace(weak.outcomes[0], name=f"{MARKUP}.jpg", camera_name=MARKUP)
    weak.latencies, weak.latency_means, perfect.name = [0.01, 0.03], "made up", MARKUP
    results = [score(weak), score(perfect)]
    return results, [worst.draw_worst(weak, results[0])]


@pytest.fixture(scope="module")
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("no chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        yield browser.new_page()
        browser.close()


def test_the_page_in_a_browser(page, runs, tmp_path):
    file = tmp_path / "report.html"
    file.write_text(html_report(*runs), encoding="utf-8")
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(file.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
    assert not complaints

    assert page.title() == "Evaluation on made up"
    assert page.locator(".summary thead th").all_inner_texts() == ["", "model", MARKUP]
    assert page.locator(".summary tbody tr").first.locator("td").all_inner_texts() == ["50.0", "100.0"]
    assert page.locator("[data-by=Class] .name").all_inner_texts() == [MARKUP, "</style>cone"]
    assert MARKUP in page.locator("[data-by=Camera]").inner_text()
    assert "<b>unmatched" in page.locator(".notes").inner_text()
    assert page.locator(".frames .name").first.inner_text() == f"{MARKUP}.jpg"
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [960, 960]
    assert page.locator("svg:visible").count() == 3
    assert page.locator("svg").first.locator("polyline").count() == 2
    page.get_by_text("Precision and recall of each class").click()
    assert page.locator("svg:visible").count() == 5

    for width in 1280, 380:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_suite_opens_with_its_table(page, runs):
    page.set_content(html_report([replace(result, suite=suite) for suite in ("clean", "game") for result in runs[0]]))
    assert page.locator("#suite td").all_inner_texts() == ["50.0", "50.0", "100.0", "100.0"]
    assert page.locator("h2").all_inner_texts() == ["clean", "game"]


def test_each_kind_of_box_has_its_colour(runs):
    drawn = cv2.imdecode(np.frombuffer(runs[1][0][0], np.uint8), cv2.IMREAD_COLOR).astype(int)
    colours = np.array([worst.RIGHT, worst.MISSED, worst.FALSE])
    for expected, (x0, y0, _, y1) in enumerate([FOUND, MISSED, INVENTED]):
        pixel = drawn[round(0.96 * (y0 + y1) / 2), round(0.96 * x0)]
        assert np.linalg.norm(colours - pixel, axis=1).argmin() == expected


def test_names_stay_text_in_the_terminal(runs, capsys):
    print_results([runs[0][0], replace(runs[0][1], name="\x1b[2J[/red]")])
    printed = capsys.readouterr().out
    assert MARKUP in printed
    assert "\\x1b[2J[/red]" in printed and "\x1b" not in printed


def test_results_come_back_from_json(runs, tmp_path):
    (tmp_path / "run.json").write_text(results_to_json(runs[0]))
    assert read_results(tmp_path / "run.json") == runs[0]

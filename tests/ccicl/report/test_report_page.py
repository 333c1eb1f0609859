"""The report's page in headless Chromium, with no network."""

import contextlib
import csv
from pathlib import Path

import pytest
from PIL import Image

from benchmarks.chromium import PROGRAM, chromium
from ccicl.report.writer import write_report
from eval_client import evaluate
from tests.support import simulated
from tests.support.clips import build_clips
from tests.support.fake_server import FakeServer
from tests.support.trees import SPEC, build_parts, write_source

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not PROGRAM, reason="needs Chromium on PATH")]
ODD_MODEL = "<b id=bold>$\\frac{$"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    with contextlib.chdir(folder), FakeServer() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("CCICL_CACHE", "cache")
        write_source(folder, SPEC.replace("split: train", "split: test"))
        variants = {"parts": {}, "crossed": {"control": "crossed"}, "six": {"shots": 6}, "cot": {"prompt": "cot"}}
        for name, options in (variants | {"text": {"prompt": "text"}}).items():
            build_parts(out=f"data/{name}", **options)
        build_clips("data/video", image_size=32, episodes=2, seed=1)
        simulated.serve(server, "reader", "counter", "hostile", ODD_MODEL)
        evaluate(server.url)
        return write_report([Path("results")], folder / "report")


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser, report):
    """No test may end with an error on the console, or with a request for anything but the file."""
    problems = []
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: request.url == report.as_uri() or problems.append(request.url))
        page.goto(report.as_uri())
        page.wait_for_selector("article")
        yield page
    assert problems == []


def choose(page, label):
    before = page.query_selector("#list > *")
    page.select_option("#set", label=label)
    page.wait_for_function("old => !old.isConnected", arg=before)


def test_the_browser_filters_by_model_category_and_mistake(page):
    choose(page, "parts (data/parts)")
    assert page.inner_text("#count") == "Episodes 1 to 10 of 32"
    page.select_option("#model", "counter")
    page.select_option("#mistake", "unsteady")
    assert page.inner_text("#count") == "Episodes 1 to 10 of 16"
    page.click("#on")
    assert page.inner_text("#count") == "Episodes 11 to 16 of 16"
    assert page.is_disabled("#on") is True
    page.select_option("#category", "nut")
    names = page.locator("article h3").all_inner_texts()
    assert len(names) == 8
    assert {name.rpartition("/")[0] for name in names} == {"nut/good", "nut/crack"}
    card = page.locator("article").first
    assert card.locator(".query .label").all_inner_texts() == ["A: Yes", "B: Yes"]
    assert card.locator(".replies b").all_inner_texts() == ["\u2713 Yes", "\u2717 No"]
    page.select_option("#model", "reader")
    assert page.inner_text("#count") == "No episode fits these filters."


def test_every_picture_and_figure_decodes_and_a_clip_is_a_sheet_of_its_frames(page):
    widths = "images => Promise.all(images.map(async one => (await one.decode(), one.naturalWidth)))"
    kinds = {
        name.partition(":")[0] for name in page.eval_on_selector_all(".charts img", "all => all.map(one => one.alt)")
    }
    assert kinds == {"The CS\u2013CI plane", "The number of shots", "Pairs of answers", "The data's split"}
    assert min(page.eval_on_selector_all(".charts img", widths)) > 100
    for label, expected in (
        ("parts (data/parts), 6 shots", [32] * 7),
        ("parts (data/parts), text shots", [32]),
        ("parts (data/video)", [128] * 4),
    ):
        choose(page, label)
        assert page.eval_on_selector_all("article:first-child img", widths) == expected
    page.click("article .query button")
    assert page.is_visible("#zoom img")


def test_markup_in_a_reply_or_a_name_stays_text(page, report):
    assert simulated.HOSTILE in page.inner_text("#list")
    assert simulated.HOSTILE in page.text_content("section:has(h2:text-is('Reasoning'))")
    assert ODD_MODEL in page.inner_text("table.scores")
    assert page.evaluate("[window.hacked, document.querySelectorAll('#bold, img[src=x]').length]") == [None, 0]
    with report.with_name("replies.csv").open(encoding="utf-8-sig", newline="") as file:
        replies = {row["reply"] for row in csv.DictReader(file) if row["model"] == "hostile"}
    assert replies == {f"'{simulated.HOSTILE}\nFinal answer: Yes"}


@pytest.mark.parametrize("width", [340, 1400])
def test_the_page_fits_the_window(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_page_and_its_figures_follow_the_theme(page, tmp_path):
    def share_of_light(scheme):
        page.emulate_media(color_scheme=scheme)
        page.reload()
        page.locator(".charts img").first.screenshot(path=tmp_path / "chart.png")
        counts = Image.open(tmp_path / "chart.png").convert("L").histogram()
        return sum(counts[200:]) / sum(counts)

    assert share_of_light("light") > 0.8
    assert 0.002 < share_of_light("dark") < 0.1  # Its text is light.


def test_filters_last_over_a_reload_and_the_best_score_stands_out(page):
    page.select_option("#model", "counter")
    page.select_option("#mistake", "any")
    count = page.inner_text("#count")
    page.reload()
    page.wait_for_selector("article")
    assert [page.input_value("#model"), page.input_value("#mistake"), page.inner_text("#count")] == [
        "counter",
        "any",
        count,
    ]
    assert page.locator("tr", has=page.locator(".best")).first.inner_text().count("yes")

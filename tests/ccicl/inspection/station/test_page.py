"""The station's page, in Chromium with no network."""

import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.chromium import PROGRAM, chromium
from tests.ccicl.inspection.station.conftest import send

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not PROGRAM, reason="needs Chromium")]
expect.set_options(timeout=60_000)
HOSTILE = "<b id=x>.png"


@pytest.fixture
def page(station):
    with chromium(may_reach=station.base_url.host) as browser:
        page, errors = browser.new_page(viewport={"width": 768, "height": 1024}), []
        page.on("pageerror", errors.append)
        page.goto(str(station.base_url))
        yield page
    assert errors == []


def test_pictures_arrive_and_the_queue_is_worked_by_keyboard(station, page):
    shutil.copy("new/stain/stain3.png", HOSTILE)
    page.set_input_files("#files", [HOSTILE, "strict.criterion"])
    expect(page.locator("#message")).to_contain_text("strict.criterion: not an image")
    expect(page.locator("#recent button b")).to_have_text(["Reject", "OK"])
    expect(page.locator("#recent figcaption")).to_contain_text(HOSTILE)
    expect(page.locator("#recent .box")).to_be_visible()

    for colour in ("white", "snow"):
        Image.new("RGB", (256, 256), colour).save(f"{colour}.png")
        send(station, f"{colour}.png")
    expect(page.locator("#waiting")).to_have_text("2")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.keyboard.press("v")
    expect(page.locator("#case")).to_contain_text("white.png", use_inner_text=True)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#case")).to_contain_text("snow.png")
    page.keyboard.press("r")
    expect(page.locator("#effect")).to_have_text("Of 2 other recent pictures, none would get another verdict.")
    page.keyboard.press("Enter")
    expect(page.locator("#confirm")).to_be_hidden()
    expect(page.locator("#message")).to_contain_text("Saved strict v2: snow.png is a reject example.")
    expect(page.locator("#waiting")).to_have_text("1")
    expect(page.locator("#case")).to_contain_text("white.png")
    page.keyboard.press("u")
    expect(page.locator("#waiting")).to_have_text("2")
    expect(page.locator("#counts")).to_contain_text("strict v3")

    page.goto(f"{station.base_url}docs")
    expect(page.get_by_text("/v1/judge")).to_be_visible()


def test_a_correction_first_shows_which_verdicts_it_turns(station, page):
    for path in ("new/crack/crack3.png", "new/stain/stain3.png", "new/stain/stain4.png"):
        send(station, path)
    Image.open("new/stain/stain3.png").save("again.jpg", quality=95)
    send(station, "again.jpg")
    page.locator("figure", has_text="again.jpg").get_by_role("button").click()
    page.get_by_role("button", name="It is OK").click()
    expect(page.locator("#turned")).to_contain_text("Becomes OKnew/stain/stain3.png")
    expect(page.locator("#turned")).not_to_contain_text("crack")
    page.keyboard.press("Escape")
    assert send(station, "new/stain/stain3.png").json()["criterion"] == "strict v1"

"""The station's page, in real browsers: at a desktop's width and a tablet's."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from benchmarks.chromium import PROGRAM, chromium
from ccicl.__main__ import main
from ccicl.inspection.station.station import RECENT
from tests.ccicl.inspection.station.conftest import CRACK, STAIN, examples, marks, send, serving

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
HOSTILE = "<b id=x>.png"
# No browser lets a program drag a real folder, so this builds what a drop of one gives.
DROP_FOLDER = """(bytes) => {
  const content = new Blob([new Uint8Array(bytes)]);
  const file = (fullPath) => ({ isFile: true, name: "a", fullPath, file: (give) => give(content) });
  const batches = [[file("/lot/1.png")], [file("/lot/2.png")], []];
  const folder = { createReader: () => ({ readEntries: (give) => give(batches.shift()) }) };
  const items = [{ kind: "file", webkitGetAsEntry: () => folder, getAsFile() {} }];
  return document.ondrop({ preventDefault() {}, dataTransfer: { items } });
}"""


@contextmanager
def firefox(may_reach):
    nowhere = {"network.dns.disabled": True, "network.dns.localDomains": may_reach}
    with (
        sync_playwright() as playwright,
        playwright.firefox.launch(
            channel="moz-firefox", executable_path=FIREFOX, firefox_user_prefs=nowhere
        ) as browser,
    ):
        yield browser


@pytest.fixture(
    params=[
        pytest.param((chromium, 1280), id="desktop", marks=pytest.mark.skipif(not PROGRAM, reason="needs Chromium")),
        pytest.param((chromium, 768), id="tablet", marks=pytest.mark.skipif(not PROGRAM, reason="needs Chromium")),
        pytest.param((firefox, 1024), id="firefox", marks=pytest.mark.skipif(not FIREFOX, reason="needs Firefox")),
    ]
)
def page(station, request):
    start, width = request.param
    with start(may_reach=station.base_url.host) as browser:
        page, errors = browser.new_page(viewport={"width": width, "height": 1024}), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(str(station.base_url))
        expect(page.locator("#health")).to_have_text("No picture has come yet.")
        yield page
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert errors == []


def blank(station, *colours, size=(256, 256)):
    for colour in colours:
        Image.new("RGB", size, colour).save(f"{colour}.png")
        send(station, f"{colour}.png")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def says(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text)


def test_parts_arrive_without_moving_anything_and_trouble_shows(station, page):
    shutil.copy(STAIN, HOSTILE)
    page.set_input_files("#files", ["strict.criterion", HOSTILE])
    says(page, "#message", "Judged 1 of 2")
    expect(page.locator("#recent b")).to_have_text(["Reject", "OK"])
    says(page, "#recent figcaption", HOSTILE)
    expect(page.locator("#recent .box").first).to_be_visible()
    page.evaluate(DROP_FOLDER, list(Path(STAIN).read_bytes()))
    says(page, "#message", "Judged 2 of 2")
    expect(page.locator("#recent figure")).to_have_count(3)
    says(page, "#refused", "strict.criterion: not an image")
    says(page, "#health", "Is the camera frozen?")

    (link := page.locator("#recent figure", has_text="2.png").locator(".verdict").first).focus()
    place = link.bounding_box()
    for _ in range(RECENT - 1):
        send(station, CRACK)
    expect(page.locator("#recent")).not_to_contain_text("1.png")
    expect(page.locator("#recent figure")).to_have_count(RECENT)
    expect(link).to_be_focused()
    assert link.bounding_box() == place

    says(page, "#health", "The camera is silent")
    page.evaluate("() => { window.fetch = (url, { signal }) => new Promise((_, fail) => signal.onabort = fail) }")
    says(page, "#health", "The station does not answer")
    assert link.bounding_box() == place


def test_the_queue_is_worked_by_keyboard_and_only_the_named_correction_is_undone(station, page):
    before = examples()
    blank(station, "white", "snow", "black", "gray")
    expect(page.locator("#waiting")).to_have_text("4")
    press(page, "v")
    says(page, "#facts", "white.png")
    press(page, "ArrowRight")
    says(page, "#facts", "snow.png")
    press(page, "r", "Enter", "Escape")  # before the preview has come, and while it saves
    says(page, "#message", "snow.png: marked Reject.")
    says(page, "#facts", "black.png")
    assert examples() == before

    press(page, "o", "t")
    expect(page.locator("#teach")).to_be_disabled()
    page.get_by_label("unlike every example").check()
    press(page, "t")
    says(page, "#message", "black.png: taught as OK, in strict v2.")
    assert examples() == before | {"black.png": "ok"}
    press(page, "u", "u")
    says(page, "#message", "black.png: the correction is undone.")
    assert (examples(), marks(station)) == (before, ["", "reject", "", ""])

    expect(page.locator("#waiting")).to_have_text("3")
    press(page, "d")
    page.get_by_label("same reason").check()
    press(page, "Enter")
    says(page, "#message", "gray.png: dismissed, with 2 more.")
    says(page, "#empty", "Nothing waits")

    page.get_by_role("link", name="Corrections").click()
    says(page, "#made tr:has-text('black.png')", "Undone by 127.0.0.1")
    page.locator("#made tr", has_text="snow.png").get_by_role("button").click()
    says(page, "#made tr:has-text('snow.png')", "Undone")
    assert marks(station) == ["dismissed", "", "dismissed", "dismissed"]


def test_teaching_shows_what_it_turns_takes_a_box_and_survives_a_lost_reply(station, page):
    Image.open(STAIN).save("again.jpg", quality=95)
    for path in (CRACK, STAIN, "again.jpg"):
        send(station, path)
    page.get_by_label("Your name").fill("Ada")
    (card := page.locator("#recent figure", has_text="again.jpg")).locator(".verdict").first.click()
    says(page, "#facts", "Verdict of strict v1")
    says(page, "#example", "Closest example: Reject")
    region = page.locator("#viewer .box").first.bounding_box()
    press(page, "b")
    page.mouse.move(region["x"], region["y"])
    page.mouse.down()
    page.mouse.move(region["x"] + region["width"], region["y"] + region["height"], steps=3)
    page.mouse.up()
    press(page, "o")
    says(page, "#turned", f"Becomes OK{STAIN}")
    expect(page.locator("#turned")).not_to_contain_text("crack")

    page.evaluate("""() => {
      const real = fetch;
      window.fetch = async (url, options) => {
        const reply = await real(url, options);
        if (options.method !== "PUT") return reply;
        window.fetch = real;
        throw new TypeError("lost");
      };
    }""")
    press(page, "t")
    says(page, "#message", "again.jpg: taught as OK, in strict v2.")
    assert examples(lambda entry: bool(entry.mask))["again.jpg"]
    assert station.get("/page/corrections").json()[0]["who"] == "Ada"
    press(page, "l")
    expect(card).to_contain_text("Taught as OK")
    assert main(["criterion", "restore", "strict.criterion", "1"]) == 0
    expect(card).not_to_contain_text("Taught")


def test_a_part_is_found_by_its_serial_and_a_strip_is_readable(station, page):
    send(station, STAIN, serial="4711")
    blank(station, "grey", size=(4096, 256))
    page.get_by_role("link", name="History").click()
    expect(page.locator("#found tr")).to_have_count(2)
    page.get_by_label("Name, serial or lot").fill("4711")
    press(page, "Enter")
    expect(page.locator("#found tr")).to_have_count(1)
    page.reload()
    expect(page.locator("#found a")).to_have_text([f"{STAIN}serial: 4711"])
    assert len(station.get(page.locator("#csv").get_attribute("href")).text.splitlines()) == 2

    page.get_by_role("link", name="Review").click()
    says(page, "#facts", "grey.png")
    assert (picture := page.locator("#viewer img")).bounding_box()["height"] == pytest.approx(200, abs=2)
    press(page, "+")
    assert picture.bounding_box()["height"] == pytest.approx(400, abs=2)


@pytest.mark.skipif(not PROGRAM, reason="needs Chromium")
def test_a_person_signs_in_with_the_key(criteria, monkeypatch):
    monkeypatch.setenv("CCICL_STATION_KEY", "secret-key")
    with serving() as client, chromium(may_reach=client.base_url.host) as browser:
        page = browser.new_page(http_credentials={"username": "me", "password": "secret-key"})
        page.goto(str(client.base_url))
        page.set_input_files("#files", STAIN)
        expect(page.locator("#recent img")).to_have_js_property("naturalWidth", 256)
        page.goto(f"{client.base_url}docs")
        expect(page.get_by_text("/v1/judge")).to_be_visible()

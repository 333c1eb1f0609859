import base64
import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ccicl.__main__ import main
from ccicl.draft.asking import Choice
from ccicl.draft.clips import ranges, windows
from ccicl.draft.tiers import ranked
from data_prep import build
from data_prep.specs.criteria import Kind, Tier
from data_prep.specs.spec_file import load_spec
from tests.support import ccbench
from tests.support.clips import BITS, write_video
from tests.support.fake_server import completion, with_logprobs
from tests.support.trees import SPEC, build_parts, origins, write_image


@pytest.fixture
def draft(cwd, server, monkeypatch, capsys):

    def run(*words, endpoint=server.url):
        server.requests.clear()
        return main(["draft", *words, "--endpoint", endpoint]), capsys.readouterr().err

    return run


def text_of(body):
    return "".join(part.get("text", "") for part in body["messages"][0]["content"])


def pictures_of(body):
    urls = (part["image_url"]["url"] for part in body["messages"][0]["content"] if "image_url" in part)
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]


def table(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8-sig").splitlines()))


def test_tiers_are_the_models_and_a_build_says_so_until_they_are_reviewed(draft, source, server):
    letters = {"good": "A", "stain": "D", "scratch": "B", "crack": "C"}  # not what the names suggest
    server.respond = lambda body: completion(letters[re.search(r'how severe is "(\w+)"', text_of(body))[1]])
    assert draft("tiers", "images")[0] == 0
    assert [len(pictures_of(body)) for body in server.requests] == [2] * 8
    spec = load_spec("images.yaml")
    assert [(tier, sub.name) for tier, sub in spec.categories["nut"].subcategories()] == list(
        zip(Tier, ["good", "scratch", "crack", "stain"], strict=True)
    )
    assert spec.credit == "The tiers were drafted by base (model-labelled)."
    assert (
        "its tiers are model-labelled" in build("images.yaml", root="images", out="out", image_size=32)["warnings"][0]
    )


def test_a_table_is_read_in_the_encoding_given(draft, source, server):
    kinds = {"good": "dobrý", "scratch": "škrábanec", "crack": "díra v těle"}
    lines = [f"{path},{word}\n" for kind, word in kinds.items() for path in Path("images/nut", kind).iterdir()]
    Path("nuts.csv").write_text("".join(["path,label\n", *lines]), "cp1250")
    server.respond = lambda body: completion("B")
    code, said = draft("tiers", "nuts.csv", "--encoding", "cp1250")
    assert code == 0
    assert "díra v těle" in Path("nuts.yaml").read_text()
    assert "--encoding cp1250" in said


@given(
    st.dictionaries(
        st.sampled_from(["good", "ok", "crack", "stain", "a", "b", "c"]),
        st.builds(Choice, st.none() | st.integers(0, 3)),
        min_size=3,
    )
)
def test_whatever_a_model_says_the_tiers_make_a_spec_and_each_departure_is_remarked(choices):
    placed = ranked(choices)
    assert {Kind.of(one.tier) for one in placed.values()} == set(Kind)
    for name, choice in choices.items():
        assert placed[name].remark or placed[name].tier is list(Tier)[choice.place]


def test_chances_rank_classes_that_got_the_same_answer():
    choices = {name: Choice(1, [0.1, 0.9 - severe, 0, severe]) for name, severe in (("x", 0.2), ("y", 0.4), ("z", 0))}
    assert {name: one.tier for name, one in ranked(choices).items()} == {"z": "normal", "x": "minor", "y": "severe"}


@given(st.floats(0.1, 100), st.integers(1, 10), st.randoms())
def test_ranges_cover_exactly_the_windows_with_an_anomaly(seconds, length, rng):
    spans = windows(seconds, length)
    assert spans[0][0] == 0
    assert spans[-1][1] == pytest.approx(seconds)
    assert all(end - start <= length + 1e-4 for start, end in spans)
    spans = [span for span in spans if rng.random() < 0.9]
    choices = [Choice(rng.choice([None, 0, 1, 1, 2])) for _ in spans]
    found = ranges(spans, choices)
    for (start, end), choice in zip(spans, choices, strict=True):
        assert [place for (a, b), place, _ in found if a <= start and end <= b] == [choice.place] * bool(choice.place)
    flagged = sum(end - start for (start, end), choice in zip(spans, choices, strict=True) if choice.place)
    assert sum(end - start for (start, end), _, _ in found) == pytest.approx(flagged)


def test_clips_are_where_the_model_sees_something_and_official_labels_stay(draft, server):
    for name in ("Robbery001_x264", "Robbery002_x264", "Normal_Videos_003_x264", "Burglary004_x264", "yard", "=door"):
        write_video(f"videos/{name}.mp4", frames=40 if name == "=door" else 160)
    write_video("videos/Test/D001_01.avi", frames=100)
    np.savez("videos/NWPU_Campus_gt.npz", D001_01=np.repeat([0, 1, 0], [50, 30, 20]))
    Path("videos/Temporal_Anomaly_Annotation.txt").write_text("Robbery002_x264.mp4 Robbery 5 25 -1 -1\n")
    Path("videos/broken.mp4").write_text("not a video")

    def respond(body):
        first = pictures_of(body)[0].convert("L")
        number = sum((first.getpixel((4 * bit + 2, 8)) > 127) << bit for bit in range(BITS))
        letter = "B" if 40 <= number < 120 else "A"
        return with_logprobs(completion(letter), {letter: -0.105, "AB"[letter == "A"]: -2.303})

    server.respond = respond
    status, said = draft("clips", "videos")
    assert status == 0, said
    assert [[*row.values()] for row in table("clips.csv")] == [
        [f"./{path}", "video", name, start, end, sure, "model-labelled: base"]
        for path, name, start, end, sure in [
            ("=door.mp4", "good", "0.00", "4.00", "0.90"),
            ("Robbery001_x264.mp4", "robbery", "4.00", "12.00", "0.90"),
            ("Test/D001_01.avi", "jaywalking", "5.00", "8.00", "0.90"),
            ("yard.mp4", "jaywalking", "4.00", "12.00", "0.90"),
        ]
    ]
    assert "Burglary004_x264.mp4: left out, as its class is not in the spec" in said
    assert "broken.mp4: not a video" in said
    assert "Robbery" not in "".join(map(text_of, server.requests))


@pytest.mark.slow
def test_a_drafted_clip_table_builds(draft, server):
    Path("clips.yaml").write_text(SPEC)
    for category in ("bolt", "nut"):
        for name in ("good", "stain", "scratch", "crack"):
            for number in range(2):
                write_video(f"videos/{category}/{name}/{category}-{name}{number}.mp4")
    server.respond = lambda body: completion("B")
    status, said = draft("clips", "videos", "--spec", "clips.yaml")
    assert status == 0
    assert len(server.requests) == 12
    assert "gave the same letter every time" in said
    manifest = build("clips.yaml", root="videos", clips="clips.csv", out="out", episodes=2, image_size=32)
    assert manifest["warnings"] == [
        "clips.csv: 16 rows are model-labelled. Review each, and then clear its labelled_by."
    ]


def test_drafted_views_reach_the_build_and_unclear_images_are_left_out(draft, source, server):
    Image.new("RGB", (8, 8), "white").save("images/nut/good/white.png")
    server.respond = lambda body: completion("C" if pictures_of(body)[0].width == 8 else "Top.")
    status, said = draft("views", "images", "--views", "top, side")
    assert status == 0
    assert "32 top, 1 unclear" in said
    assert any("33 rows are model-labelled" in line for line in build_parts(views="views.csv")["warnings"])
    assert {line["view"] for line in origins().values()} == {"top"}
    assert not any("white" in line["path"] for line in origins().values())


@pytest.mark.slow
def test_views_of_parquet_shards_are_found_again_by_the_build(draft, server):
    ccbench.write_shards("shards", ccbench.scans(3, ["lung"]))
    server.respond = lambda body: completion("B")
    assert draft("views", "shards", "--spec", "medical")[0] == 0
    manifest = build("medical", root="shards", views="views.csv", out="out", image_size=32)
    assert any("18 rows are model-labelled" in line for line in manifest["warnings"])
    assert {line["view"] for line in origins("out").values()} == {"coronal"}


def test_a_failed_request_writes_no_draft_and_the_same_command_asks_only_that(draft, source, server):
    server.respond = lambda body: (400, {"error": "no"}) if '"crack"?' in text_of(body) else completion("B")
    status, said = draft("tiers", "images", "--pictures", "0")
    assert status == 1
    assert "2 questions got no reply" in said
    assert not Path("images.yaml").exists()
    server.respond = lambda body: completion("D")
    assert draft("tiers", "images", "--pictures", "0")[0] == 0
    assert len(server.requests) == 2


def test_a_dry_run_prices_the_questions_without_a_key(draft, source, hosted, server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    status, said = draft("views", "images", "--dry-run", endpoint="openai")
    assert status == 0
    assert server.requests == []
    assert not Path("views.csv").exists()
    assert re.search(r"32 requests with 32 images, .* about \$", said)


def test_names_reach_the_model_and_the_spec_as_text(draft, server):
    names = ["good", "<image>", "a: [b] # c"]
    for name in names:
        write_image(Path("photos", name, "0.png"))
    server.models = [{"id": "odd\nmodel: x"}]
    server.respond = lambda body: completion("B")
    assert draft("tiers", "photos")[0] == 0
    assert {sub.name for _, _, sub in load_spec("photos.yaml").subcategories()} == set(names)
    assert "<image>" not in json.dumps(server.requests)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["tiers", "images", "--out", "parts.yaml"], "parts.yaml: is there already, and stays"),
        (["views", "images", "--out", "views.xlsx"], "views.xlsx: this draft is a .csv file"),
        (["views", "images", "--views", "top"], "name 2 to 25 different views"),
        (["views", "images", "--views", "top,=1+1"], "a spreadsheet would take '=1+1' for a formula"),
        (["views", "nowhere"], "nowhere: no such folder"),
        (["clips", "images"], "images: holds no video"),
        (["tiers", "images", "--concurrency", "0"], "--concurrency must be from 1"),
    ],
)
def test_bad_input_is_refused_before_anything_is_asked(draft, source, server, words, message):
    status, said = draft(*words)
    assert status == 1, said
    assert message in said, said
    assert server.requests == [], said


def test_a_model_that_never_chooses_writes_nothing(draft, source, server):
    server.respond = lambda body: completion("I would rather not say.")
    status, said = draft("tiers", "images")
    assert status == 1
    assert "none of its 8 replies chose an option" in said
    assert not Path("images.yaml").exists()

"""`ccicl judge`, with the real DINOv2-small. A stand-in server shows what an endpoint is sent."""

import base64
import html
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ccicl import Criterion, judge
from ccicl.__main__ import main
from ccicl.inspection.flags import presentation_of
from ccicl_core.engines.adapter_record import AdapterRecord, BaseRecord, DataRecord, Limits
from data_prep import DataError, build
from tests.ccicl.inspection.conftest import table
from tests.support import plates
from tests.support.clips import write_video
from tests.support.fake_server import completion, with_logprobs
from tests.support.trees import build_parts, origins, rows_of

slow = pytest.mark.slow


@pytest.fixture
def run(plate_folders, capsys):
    """Runs the command on ok/, reject/ and new/, and gives its status and messages."""

    def run(*flags, files=("new",)):
        return main(["judge", "--ok", "ok", "--reject", "reject", *files, *map(str, flags)]), capsys.readouterr().err

    return run


def rejected():
    return {Path(row["path"]).parent.name for row in table() if row["verdict"] == "reject"}


def sent(body):
    """The prompt as a row has it, and the images."""
    parts = body["messages"][0]["content"]
    images = [base64.b64decode(part["image_url"]["url"].partition(",")[2]) for part in parts if "image_url" in part]
    return "".join(part.get("text", "<image>") for part in parts), images


@slow
@pytest.mark.parametrize("flags", [[], ["--method", "nearest-shot"]])
def test_moving_examples_changes_the_criterion(run, flags):
    status, said = run(*flags)
    assert status == 0
    assert rejected() == {"stain", "scratch", "crack"}
    assert len(table()) == 8
    assert "3 of 3 OK examples and 9 of 9 reject examples come out right" in said
    assert "nothing about other kinds of defect than their own (crack, scratch, stain)" in said
    assert "Warning" not in said
    for row in table():
        assert list(row) == [
            "path",
            "verdict",
            "score",
            "closest",
            "review",
            "kind",
            "box",
            "criterion",
            "time",
            "regions",
        ]
        assert row["kind"] == Path(row["path"]).parent.name
        assert bool(row["box"]) == (not flags)
        assert Path(row["closest"]).parts[:2] == (row["verdict"], Path(row["path"]).parent.name)
        assert (float(row["score"]) > 0.5) == (row["verdict"] == "reject")
    page = Path("verdicts.html").read_text()
    in_order = sorted(table(), key=lambda row: page.index(f"<br>{row['path']}"))
    certainties = [abs(float(row["score"]) - 0.5) for row in in_order]
    assert certainties == sorted(certainties)

    before = table()[0]["criterion"]
    shutil.move("reject/stain", "ok")
    assert run(*flags)[0] == 0
    assert table()[0]["criterion"] != before
    assert rejected() == {"scratch", "crack"}


@slow
def test_the_function_gives_what_the_command_writes_and_writes_nothing_unasked(run):
    before = set(Path().iterdir())
    judgement = judge(["new"], ok="ok", reject=Path("reject"))
    assert set(Path().iterdir()) == before
    assert run("--out", "deep/verdicts.jsonl")[0] == 0
    lines = list(map(json.loads, Path("deep/verdicts.jsonl").read_text().splitlines()))
    assert [list(line.values())[:-2] for line in lines] == [
        [str(one.path), one.verdict, one.score, str(one.closest), one.review, one.kind, list(one.box), one.criterion]
        for one in judgement.verdicts
    ]
    assert judgement.accuracy.percent == 100
    assert judgement.unjudged == {}


@slow
def test_ok_examples_alone_are_enough_and_the_box_is_in_the_pictures_own_pixels(run):
    for path in Path().rglob("*.png"):
        wide = Image.new("RGB", (700, 300), "#203040")
        wide.paste(Image.open(path), (400, 20))
        wide.save(path)
    marked = Image.open("new/good/good3.png")
    marked.paste("red", (540, 110, 556, 126))
    marked.save("marked.png")
    judgement = judge(["marked.png", "new/good/good4.png"], ok="ok", crop="350,0,700,300")
    assert [one.verdict for one in judgement.verdicts] == ["reject", "ok"]
    assert judgement.accuracy is None
    found = judgement.verdicts[0]
    assert found.box == pytest.approx((540, 110, 556, 126), abs=14)
    row, column = np.unravel_index(found.map.argmax(), found.map.shape)
    assert (column / found.map.shape[1], row / found.map.shape[0]) == pytest.approx((198 / 350, 118 / 300), abs=0.06)


@slow
def test_bad_files_are_named_and_do_not_stop_the_rest(run):
    Path("new/cut.png").write_bytes(Path("new/good/good3.png").read_bytes()[:2000])
    for name in ("new/phone.heic", "new/notes.txt", "ok/broken.jpg"):
        Path(name).write_text("not a picture")
    write_video("new/clip.mp4")
    status, said = run(files=["new", "gone.png"])
    assert status == 1
    assert len(table()) == 8
    for name in ("new/cut.png", "new/phone.heic", "new/clip.mp4", "gone.png"):
        assert f"{name}: " in said
        assert f"<li>{name}: " in Path("verdicts.html").read_text()
    assert "ok/broken.jpg: not an image, or a damaged one; left out of the examples" in said
    assert "new/notes.txt: is left out" in said
    assert run(files=["new/cut.png"])[0] == 1
    assert len(table()) == 8


@slow
def test_a_picture_unlike_every_example_is_named_and_comes_first(run):
    Image.new("RGB", (256, 256), "pink").save("new/zz.png")
    for method in ("defect-match", "nearest-shot"):
        run("--no-self-check", "--method", method)
        assert table()[-1]["review"] == "unlike every example"
    assert "Warning: new/zz.png is unlike every example, so its verdict may mean nothing.\n" in run()[1]
    assert (
        Path("verdicts.html").read_text().partition('id="verdicts"')[2].partition("</mark><br>")[0].count("<figure")
        == 1
    )
    assert "ok/good/good0.png is one of the examples, and is judged by itself (likewise 11 more)" in run(files=["."])[1]


@slow
def test_corrected_verdicts_are_not_overwritten(run):
    assert run()[0] == 0
    assert run("--out", "verdicts.jsonl")[0] == 0
    assert run()[0] == 0
    Path("verdicts.csv").write_text(corrected := Path("verdicts.csv").read_text().replace(",reject,", ",ok,", 1))
    assert "verdicts.csv: has been edited, so it stays" in run()[1]
    assert Path("verdicts.csv").read_text() == corrected


@slow
def test_released_verdicts_are_replaced(run):
    Path("verdicts.csv").write_text("path,verdict,score,closest\r\na.png,ok,0.1000,b.png\r\n")
    assert run()[0] == 0
    assert [table(copy)[0]["path"] for copy in Path().glob("verdicts-*.csv")] == ["a.png"]
    assert len(table()) == 8


@slow
def test_sorting_copies_each_picture_once_and_loses_none(run):
    Image.new("RGB", (256, 256), "white").save("new/white.png")
    shutil.copy("new/crack/crack4.png", "new/good/crack3.png")
    for _ in range(2):
        assert run("--sort", "new/sorted", "--no-self-check")[0] == 0
        assert len(table()) == 10
        assert [path.name for path in Path("new/sorted/review").iterdir()] == ["white.png"]
        assert len(list(Path("new/sorted/ok").iterdir())) == 2
        assert len(list(Path("new/sorted/reject").iterdir())) == 7
    shutil.move("reject/stain", "ok")
    assert run("--sort", "new/sorted")[0] == 0
    assert list(Path("new/sorted").glob("*/stain3.png")) == [Path("new/sorted/ok/stain3.png")]


@slow
def test_names_stay_text(run):
    Path("ok/good").rename("ok/=cmd()")
    names = ["=1+1.png", '<img src=x onerror="a()">.png', "a,b\udcff.png"]
    for name in names:
        shutil.copy("new/good/good3.png", name)
    assert run(files=names)[0] == 0
    assert [row["path"] for row in table()] == ["./=1+1.png", *names[1:]]
    assert table()[0]["kind"] == "'=cmd()"
    page = Path("verdicts.html").read_text()
    assert "<img" not in page
    assert names[1] in html.unescape(page)


@slow
def test_an_image_in_both_folders_is_named_in_whatever_format(run):
    Image.open("reject/stain/stain0.png").save("ok/again.bmp")
    status, said = run()
    assert status == 1
    assert "ok/again.bmp: is also reject/stain/stain0.png" in said
    assert not Path("verdicts.csv").exists()
    assert "reject/crack/crack0.png: is reached through both" in run("--ok", "reject/crack")[1]


@slow
def test_folders_that_mean_nothing_get_a_warning_as_copies_and_groups_are_left_out_whole(run):
    for side in ("ok", "reject"):
        shutil.rmtree(side)
        Path(side).mkdir()
        for number, kind in enumerate(plates.KINDS[1:]):
            for suffix in ("png", "jpg"):
                plates.draw_plate(kind, side).save(f"{side}/{side}{number}_.{suffix}", quality=95)
    assert "no better than guessing" in run()[1]
    assert "no better than guessing" in Path("verdicts.html").read_text()
    assert "the accuracy is unknown" in run("--group", "^[a-z]+")[1]


@slow
def test_an_endpoint_gets_the_prompt_and_pictures_of_training_with_relevant_balanced_shots(run, server):
    shutil.copytree("ok", "all")
    for folder in ("reject", "new"):
        shutil.copytree(folder, "all", dirs_exist_ok=True)
    Path("plates.yaml").write_text(plates.SPEC.replace("Is there an anomaly in the image?", "Is it scrap?"))
    build("plates.yaml", root="all", out="built", image_size=200, crop="10%,10%,90%,90%")
    kinds = {Path(path).read_bytes(): line["subcategory"] for path, line in origins("built").items()}

    def respond(body):
        answer = "No" if kinds[sent(body)[1][-1]] == "good" else "Yes"
        return with_logprobs(completion(answer), {answer: -0.2, "Yes" if answer == "No" else "No": -1.7})

    server.respond = respond
    assert run("--endpoint", server.url, "--like", "built")[0] == 0
    assert len(server.requests) == 8 + 12
    assert {(row["verdict"], row["score"]) for row in table()} == {("reject", "0.8176"), ("ok", "0.1824")}
    assert rejected() == {"stain", "scratch", "crack"}
    ending = rows_of("built")[0].prompt.rpartition("\n\n")[2]
    shown_its_like = 0
    for prompt, images in map(sent, server.requests):
        *shots, query = (kinds[image] for image in images)
        labels = ["No" if shot == "good" else "Yes" for shot in shots]
        assert prompt == "".join(f"<image>\nIs it scrap?\nAnswer: {label}\n\n" for label in labels) + ending
        assert sorted(labels) == ["No", "No", "Yes", "Yes"]
        assert len(set(images)) == 5
        shown_its_like += query in shots
    assert shown_its_like >= 18  # Two rejects at random would give 13.
    assert run("--endpoint", server.url, "--like", "built")[0] == 0
    assert len(server.requests) == 20


@slow
def test_a_model_that_passes_everything_is_no_better_than_guessing_and_an_unclear_reply_is_no_verdict(run, server):
    server.respond = lambda body: completion("No")
    assert "no better than guessing" in run("--endpoint", server.url)[1]
    server.respond = lambda body: completion("Not sure")
    judgement = judge("new", ok="ok", reject="reject", endpoint=server.url, self_check=False)
    assert judgement.verdicts == []
    assert judgement.accuracy is None
    assert judgement.unjudged[Path("new/good/good3.png")].endswith("its reply reads 'Not sure'")


@slow
@pytest.mark.parametrize(("rejects", "labels"), [(2, ["No", "Yes", "Yes"]), (3, ["No", "Yes"])])
def test_only_the_papers_three_examples_are_shown_with_unequal_labels(run, server, rejects, labels):
    reject = sorted(Path("reject/crack").iterdir())[:rejects]
    judge("new/good/good3.png", ok="ok/good/good0.png", reject=reject, endpoint=server.url)
    assert [sorted(re.findall(r"Answer: (\w+)", sent(body)[0])) for body in server.requests] == [labels]


@slow
def test_a_run_that_the_endpoint_ends_is_resumed(run, server):
    server.respond = lambda body: completion("No") if len(server.requests) <= 15 else (401, {"error": "bad key"})
    assert run("--endpoint", server.url, "--concurrency", 1)[0] == 1
    assert not Path("verdicts.csv").exists()
    server.requests.clear()
    assert run("--endpoint", server.url)[0] == 0
    assert len(server.requests) == 5
    assert len(table()) == 8
    assert run("--out", "again.csv", files=["."])[0] == 0
    assert len(table("again.csv")) == 20


@slow
def test_clips_are_judged_by_clips(cwd, server):
    for path in ("ok/a.mp4", "reject/b.mp4"):
        write_video(path)
    write_video("new/b.mp4", frames=19)
    with pytest.raises(DataError, match="videos have no default method"):
        judge("new", ok="ok", reject="reject")
    Criterion.fit(ok="ok", reject="reject", method="nearest-shot").save("clips.criterion")
    (verdict,) = judge("new", criterion="clips.criterion", out="clips.csv").verdicts
    assert verdict.verdict == "reject"
    assert verdict.closest == Path("reject/b.mp4")
    with pytest.raises(DataError, match="defect-match judges images only"):
        judge("new", ok="ok", reject="reject", method="defect-match")
    judge("new", ok="ok", reject="reject", endpoint=server.url)
    prompt, images = sent(server.requests[0])
    assert len(images) == 48
    assert "in this video?" in prompt


@slow
def test_like_asks_a_runs_adapter_in_the_shape_that_it_was_trained_in(source, server):
    build_parts(out="run/data")
    build_parts(out="run/data-tuned", recipe="tuned")
    server.models = [{"id": name, "root": name} for name in ("base", "tuned")]
    examples = {"ok": "images/nut/good", "reject": "images/nut/crack", "self_check": False}
    judge("images/nut/stain/nut0_stain.png", **examples, endpoint=server.url, model="tuned", like="run")
    messages = server.requests[0]["messages"]
    assert [message["role"] for message in messages] == ["user", "assistant"] * 4 + ["user"]
    assert sorted(message["content"] for message in messages[1::2]) == ["No", "No", "Yes", "Yes"]


def test_like_follows_an_adapter_to_the_data_that_it_was_trained_on(source):
    sha256 = build_parts(crop="0,0,2,2")["hashes"]["train.jsonl"]
    data = DataRecord(
        path="data/parts/train.jsonl", sha256=sha256, rows=1, image_size=32, prompt="", prompt_style=None, longest_row=1
    )
    base, limits = BaseRecord(model="smolvlm", weights="", fingerprint=None), Limits(images=4, tokens=1)
    record = AdapterRecord(base=base, data=data, limits=limits, ranks=1, total_batch=1, steps=1, versions={})
    Path("adapter").mkdir()
    Path("adapter/ccicl.json").write_text(record.model_dump_json())
    assert presentation_of(Path("adapter"), None).items() >= {"image_size": 32, "crop": "0,0,2,2"}.items()
    build_parts()
    with pytest.raises(DataError, match=r"is gone or has changed\. Instead of --like, give --image-size 32"):
        presentation_of(Path("adapter"), None)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--ok", "empty"], "empty: is empty of images and videos"),
        (["--reject", "rejetc"], "rejetc: there is no such folder (--reject)"),
        (["--out", "verdicts.xlsx"], "a .csv or a .jsonl file"),
        (["--out", "mine.csv"], "mine.csv: not earlier verdicts, so it stays"),
        (["--out", "page.csv"], "page.html: not an earlier contact sheet, so it stays"),
        (["--out", "mine.csv/below.csv"], "mine.csv is not a folder that you can write to"),
        (["--sort", "."], "the copies would become examples"),
        (["--criterion", "a.criterion"], "--ok is set by the criterion"),
        (["--watch", "--out", "mine.csv"], "mine.csv: not earlier verdicts, so it stays"),
        (["--group", "("], "--group (: not a regular expression"),
        (["--crop", "1,2"], "--crop 1,2: expected"),
        (["--image-size", "3"], "image_size: "),
        (["--masks", "empty", "--method", "nearest-shot"], "--masks is for a method that finds defects' regions"),
        (["--ignore", "mine.csv"], "mine.csv: not an image"),
        (["--threshold", "1.5"], "--threshold must be above 0 and below 1"),
        (["--like", "ok"], "ok: not built data"),
        (["--method", "nearest-shot", "--endpoint", "SERVER"], "runs here, so it takes no --endpoint"),
        (["--model", "mct"], "--model is for a model behind an --endpoint"),
        (["--endpoint", "openai"], "needs a key; set OPENAI_API_KEY"),
        (["--endpoint", "SERVER", "--shots", "1"], "--shots must be from 2 to 16"),
        (["--endpoint", "SERVER", "--question", "<image>?"], "--question: the engines would take <image>"),
        (["--endpoint", "SERVER"], "serves base, mct; choose one with --model"),
    ],
)
def test_bad_input_is_refused_before_any_work(run, server, monkeypatch, flags, message):
    monkeypatch.setattr("ccicl.inspection.criterion.Changes.add_files", None)
    server.models.append({"id": "mct"})
    Path("empty").mkdir()
    Path("mine.csv").write_text("path,verdict,score,closest,my notes\n")
    Path("page.html").write_text("mine")
    status, said = run(*(server.url if flag == "SERVER" else flag for flag in flags))
    assert status == 1, said
    assert message in said, said


@slow
def test_a_picture_that_was_not_really_seen_does_not_pass(run):
    good = Image.open("new/good/good3.png")
    good.save("pages.tif", append_images=[Image.open("new/crack/crack3.png")])
    good.resize((100, 100)).save("small.png")
    Image.fromarray(np.asarray(good.convert("L"), np.uint16) * 257).save("deep.png")
    judgement = judge(["pages.tif", "small.png", "deep.png"], ok="ok")
    assert "several pages" in judgement.unjudged[Path("pages.tif")]
    assert [verdict.review for verdict in judgement.verdicts] == [
        "has a size of 100 x 100 px, and the examples of 256 x 256",
        "has more than 8 bits, unlike the examples",
    ]

"""The report's tables and files, from simulated models whose scores are known."""

import csv
import io
import json
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image

from ccicl.__main__ import main
from ccicl.report.folder import FileNames, write_files
from ccicl.report.opening import findings
from ccicl.report.page.episodes import episode_blocks, mistake
from ccicl.report.page.thumbnails import Gallery
from ccicl.report.reading.entries import distinct
from ccicl.report.reading.runs import read_runs
from ccicl.report.tables.formats import (
    LATEX_PACKAGES,
    as_markdown,
    csv_lines,
    latex_text,
    markdown_text,
    without_controls,
)
from ccicl.report.tables.score_table import score_table
from ccicl_core.engines.models import load_model
from data_prep import DataError
from eval_client import evaluate
from eval_client.scoring.scores import Outcome
from tests.support import simulated
from tests.support.adapters import write_adapter
from tests.support.fake_server import completion
from tests.support.trees import build_parts, snapshot

TEXT = st.text("ab1 .:/w\n\t\0\\`*_[]()<>|~&$#!@=+-%^{}\"'é漢\u202e", max_size=30)


@pytest.fixture
def ccicl(cwd, monkeypatch, capsys):
    return lambda *words: (main(words), "".join(capsys.readouterr()))


@pytest.fixture
def table1(ccicl, source, server, monkeypatch):
    """Runs a shipped plan on stand-ins, and gives its study."""
    monkeypatch.setattr("ccicl.cli.report.write_beside", lambda folder: None)
    simulated.serve(server, "reader", "counter", "mumbler")
    models = {"qwen25": "reader", "qwen3": "counter", "gpt-4o": "mumbler"}
    swaps = {
        "models": {role: {"endpoint": server.url, "model": name} for role, name in models.items()},
        "data": {"industrial": {"spec": "parts.yaml", "root": "images"}},
        "without": ["qwen25_32b", "internvl35", "llava_ov15", "video", "gemini", "nearest-shot"],
    }
    Path("swaps.yaml").write_text(yaml.safe_dump(swaps))

    def run(plan="table1", *flags):
        ccicl("reproduce", plan, "--swap", "swaps.yaml", "--image-size", "32", *flags)
        return read_runs([Path("runs")])[0]

    return run


def lines_of(table):
    return [(line.kind, [value.text for value in line.values]) for line in table.lines]


def test_ours_stand_beside_the_published_figures_with_the_blind_ones_and_what_falls_short(table1):
    study = table1()
    table = score_table(study)
    assert [(kind, values[1:4]) for kind, values in lines_of(table)] == [
        ("ours", ["0.00", "0.00", "0.00"]),
        ("published", ["29.74", "82.46", "58.00"]),
        ("ours", ["100.00", "100.00", "100.00"]),
        ("published", ["13.79", "39.74", "27.70"]),
        ("ours", ["100.00", "0.00", "50.00"]),
        ("published", ["11.21", "83.02", "49.70"]),
        ("heading", []),
        ("blind", ["100.00", "0.00", "50.00"]),
        ("blind", ["0.00", "50.00", "25.00"]),
        ("blind", ["0.00", "50.00", "25.00"]),
    ]
    text = as_markdown(table)
    assert "| **100.00** (80.6\u2013100.0) | yes (p = 0.008) |" in text
    for note in (
        "parts (for industrial) falls short of the paper, with 16 of its 1,000 test episodes.",
        "32 of 32 replies gave no answer",
        "Not run: data/raw/medical: no such folder",
        "are not ours",
        "Stand-ins: ",
    ):
        assert note in text
    published = [one for one in table.records if one["source"] == "published"]
    assert {(one["model"], one["data"], one["low"]) for one in published if one["percent"] == 27.7} == {
        ("Qwen2.5-VL-7B-Instruct", "industrial", None)
    }
    opening = " ".join(findings([study], distinct([study])))
    assert re.search(r"best Overall is 100.0 in 16 episodes, by reader.*the best blind policy's 50.0\? Yes", opening)
    assert "it probably reads the examples. Of the other models, none is shown to read the examples." in opening
    assert "3 of 6 cells are missing or partial" in opening


@pytest.mark.slow
def test_a_slip_in_print_is_flagged_at_its_cell_and_three_criteria_as_our_departure(table1):
    table = score_table(table1("table11", "--no-controls"))
    notes = dict(table.notes)
    (slip,) = [value for line in table.lines for value in line.values if value.text == "38.19"]
    assert notes[slip.mark] == "A slip in the paper? This CS and CI give an Overall of 31.57."
    assert any(note.startswith("Three criteria depart") for _, note in table.notes)


@pytest.mark.slow
def test_a_plain_log_is_traced_to_its_data_its_controls_and_an_adapters_base(built, server, cwd):
    adapter = write_adapter("output/mct", load_model("qwen25")).resolve()
    build_parts(out="data/crossed", control="crossed")
    build_parts(out="data/six", shots=6)
    simulated.serve(server)
    base, respond = load_model("qwen25").weights, server.respond
    server.models = [
        {"id": base, "owned_by": "vllm", "root": base},
        {"id": "mct", "owned_by": "vllm", "root": str(adapter)},
    ]
    server.respond = lambda body: respond(body | {"model": "reader"}) if body["model"] == "mct" else completion("No")
    evaluate(server.url, data=["data/parts", "data/crossed", "data/six"])
    Path("moved").mkdir()
    for name in ("data", "results"):
        shutil.move(name, "moved")

    (study,) = read_runs([Path("moved/results")])
    assert [(entry.label, entry.data_label, len(entry.controls)) for entry in study.entries] == [
        (f"Qwen2.5-VL-7B-Instruct{adapter}", f"parts{variant}", int(not variant))
        for adapter in ("", " + MCT")
        for variant in ("", ", 6 shots")
    ]
    assert all(entry.manifest for entry in study.entries)
    assert ("change", ["\u0394 against base, paired", "+100.00*", "+50.00", "+75.00*", "", ""]) in lines_of(
        score_table(study)
    )


@pytest.mark.slow
def test_other_rows_or_weights_under_one_name_are_kept_apart(built, server):
    build_parts(out="data/other", seed=1)
    build_parts(out="data/crossed", seed=1, control="crossed")
    evaluate(server.url, data=["data/parts", "data/other", "data/crossed"], out="runs/a")
    server.models, server.respond = [{"id": "base", "root": "newer"}], lambda body: completion("No")
    evaluate(server.url, data="data/parts", out="runs/b")
    scored = distinct(read_runs([Path("runs")]))
    assert sorted((entry.label, entry.data_label, len(entry.controls)) for entry, _ in scored) == [
        ("base (runs/a)", "parts (data/other)", 1),
        ("base (runs/a)", "parts (data/parts)", 0),
        ("base (runs/b)", "parts (data/parts)", 0),
    ]


@pytest.mark.parametrize(
    ("truths", "predictions", "kind"),
    [
        ("YN", "YN", "right"),
        ("YN", "YY", "strict"),
        ("YN", "NN", "lenient"),
        ("YN", "NY", "reversed"),
        ("YYN", "YNN", "reversed"),
        ("YY", "YN", "unsteady"),
        ("YY", "NN", "missed"),
        ("NN", "YY", "alarm"),
        ("NN", "N?", "unreadable"),
    ],
)
def test_each_episode_has_one_kind_of_mistake(truths, predictions, kind):
    words = {"Y": "Yes", "N": "No"}
    assert mistake(Outcome(tuple(map(words.get, truths)), tuple(map(words.get, predictions)))) == kind


@given(TEXT)
def test_text_stays_text_in_a_markdown_table(text):
    table = f"| x |\n|---|\n| {markdown_text(text.strip())} |"
    cells = [token for token in MarkdownIt().enable(["table", "strikethrough"]).parse(table) if token.type == "inline"]
    shown = ["\n" if (one.type, one.content) == ("html_inline", "<br>") else one.content for one in cells[1].children]
    assert all(one.type == "text" or one.content == "<br>" for one in cells[1].children)
    assert len(cells) == 2
    assert "".join(shown) == without_controls(text.strip())


@given(TEXT)
def test_text_brings_no_command_of_its_own_into_latex(text):
    left = re.sub(r"\\(text[a-z]+|newline)\{\}|\\[&%$#_{}]|\{[\[\]*]\}", "", latex_text(text))
    assert not re.search(r"[\\{}$&#%_^~\n]|[^\0-\xff]", left)


@given(TEXT)
def test_no_cell_of_a_csv_file_is_a_formula(text):
    _, (cell, number) = csv.reader(io.StringIO("".join(csv_lines([{"text": text, "change": -1.5}])), newline=""))
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))
    assert cell in (without_controls(text), f"'{without_controls(text)}")
    assert number == "-1.5"


@pytest.mark.slow
def test_long_replies_and_pictures_shrink_to_their_room(source, server):
    for path in Path("images").rglob("*.png"):
        Image.frombytes("L", (64, 64), random.Random(str(path)).randbytes(4096)).save(path)
    build_parts(image_size=256)
    rng = random.Random(0)
    server.respond = lambda body: completion(f"{rng.randbytes(1500).hex()}\nFinal answer: No")
    evaluate(server.url)
    scored, gallery = distinct(read_runs([Path("results")])), Gallery()
    assert episode_blocks(scored, Gallery(), 10**6).cut_to is None
    blocks = episode_blocks(scored, gallery, 20_000)
    assert blocks.cut_to == 500
    assert blocks.size <= 20_000
    thumbnails = gallery.encode(100_000)
    assert len(thumbnails.contents) == 16
    assert 48 < thumbnails.side < 256
    assert sum(map(len, thumbnails.contents.values())) <= 100_000
    shutil.rmtree("data")
    assert gallery.encode(100_000).missing == 16


def test_a_report_replaces_only_its_own_files(cwd):
    write_files(cwd, {"report.html": [b"1"], "tables/old.md": [b"1"]})
    Path("tables/mine.md").write_text("mine")
    write_files(cwd, {"report.html": [b"2"]})
    kept = snapshot(cwd)
    assert {str(path) for path in kept} == {".report.json", "report.html", "tables/mine.md"}
    with pytest.raises(DataError, match=r"mine\.md: not from an earlier report"):
        write_files(cwd, {"report.html": [b"3"], "tables/mine.md": [b"3"]})
    assert snapshot(cwd) == kept
    names = FileNames()
    assert [names.of(title) for title in ("../A b", "a/b", "漢")] == ["a-b", "a-b-2", "unnamed"]


@pytest.mark.parametrize(("run", "message"), [("nowhere", "no such folder"), ("images", "holds no answers.jsonl")])
def test_a_folder_without_a_log_is_refused(ccicl, source, run, message):
    status, said = ccicl("report", run)
    assert status == 1
    assert f"{run}: {message}" in said


@pytest.mark.slow
def test_a_record_that_cannot_be_read_is_named_and_its_answers_are_still_shown(table1, capsys):
    table1("table1", "--no-controls")
    record = Path("runs/paper/plans/table1.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format": 2}))
    (manifest,) = Path("runs").rglob("manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"counts": {"test": {}}}))
    (study,) = read_runs([Path("runs")])
    assert study.is_left_over is True
    assert [entry.manifest for entry in study.entries] == [None] * 3
    assert re.search(r"table1\.json: .*upgrade ccicl", capsys.readouterr().err)


@pytest.mark.slow
def test_a_plan_run_again_at_another_size_hides_none_of_its_earlier_answers(table1):
    table1("table1", "--no-controls", "--episodes", "4")
    table1("table1", "--no-controls", "--without", "gpt-4o")
    plan, others = read_runs([Path("runs")])
    sizes = [value.small for value in score_table(plan).header[0] if value.small]
    assert sizes == ["4 episodes", "16 episodes"]
    assert len(others.entries) == 2


@pytest.mark.slow
def test_one_plan_in_two_runs_keeps_both_results(table1, server):
    table1("table1", "--no-controls", "--out", "runs/a")
    server.models = [card | {"root": "newer"} for card in server.models]
    table1("table1", "--no-controls", "--out", "runs/b")
    labels = [entry.label for entry, _ in distinct(read_runs([Path("runs")]))]
    assert [re.search(r"runs/\w", label)[0] for label in labels] == ["runs/a"] * 3 + ["runs/b"] * 3


@pytest.mark.slow
def test_a_users_own_data_under_the_papers_name_gets_no_published_figure(ccicl, source, hosted, monkeypatch):
    monkeypatch.setattr("ccicl.cli.report.write_beside", lambda folder: None)
    Path("medical.yaml").write_text(source[0].read_text().replace("name: parts", "name: medical"))
    Path("own.yaml").write_text("{models: [gpt-4o], data: [{spec: medical.yaml, root: images}], image_size: 32}")
    ccicl("reproduce", "own.yaml", "--yes", "--without", "nearest-shot", "--no-controls")
    evaluate("openai", data=list(Path("runs/paper/data").iterdir()), out="runs/plain")
    tables = [as_markdown(score_table(study)) for study in read_runs([Path("runs")])]
    assert [("gpt-4o" in text, "paper" in text or "published" in text) for text in tables] == [(True, False)] * 2


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_tables_compile_with_a_hostile_reply_in_them(ccicl, table1, server):
    table1()
    respond = server.respond
    server.respond = lambda body: respond(body | {"model": "hostile"})
    table1("figure6")
    assert ccicl("report", "runs/paper", "--out", "report")[0] == 0
    tables = "".join(path.read_text() for path in Path("report/tables").glob("*.tex"))
    assert r"\textbackslash{}input\{/etc/passwd\}" in tables
    preamble = rf"\documentclass{{article}}{LATEX_PACKAGES}"
    Path("all.tex").write_text(f"{preamble}\\begin{{document}}\n{tables}\\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "-interaction=batchmode", "all.tex"], check=True)


@pytest.mark.slow
def test_the_report_opens_with_an_episode_only_where_it_may_show_pictures(ccicl, source, server):
    build_parts()
    evaluate(server.url)
    picture = Path("results/report/figures/episode.png")
    assert ccicl("report", "results")[0] == 0
    assert Image.open(picture).width > Image.open(picture).height
    assert "figures/episode.png" in Path("results/report/report.md").read_text()
    assert ccicl("report", "results", "--no-pictures")[0] == 0
    assert not picture.exists()
    for shown in Path("data").rglob("*.jpg"):
        shown.unlink()
    assert ccicl("report", "results")[0] == 0
    assert not picture.exists()


def test_an_edited_file_stays_and_the_new_one_goes_beside_it(cwd):
    write_files(cwd, {"tables/a.tex": [b"first"], "old.md": [b"first"]})
    for name in ("tables/a.tex", "old.md"):
        Path(name).write_text("mine")
    for content in (b"second", b"third"):
        assert write_files(cwd, {"tables/a.tex": [content]})["tables/a.tex"].read_bytes() == content
    assert Path("tables/a.tex").read_text() == Path("old.md").read_text() == "mine"
    assert sorted(path.name for path in Path("tables").iterdir()) == ["a-new.tex", "a.tex"]


@pytest.mark.slow
def test_edited_rows_are_not_reported_as_the_data_set_in_any_form(ccicl, built, server):
    rows = built / "test.jsonl"
    rows.write_text("".join(rows.read_text().splitlines(keepends=True)[:12]))
    evaluate(server.url, data=rows)
    assert ccicl("report", "results", "--no-pictures")[0] == 0
    assert "On parts, edited, the best Overall" in Path("results/report/report.md").read_text()
    for name in ("report.html", "tables/scores.tex", "tables/scores.csv"):
        assert "parts, edited" in Path("results/report", name).read_text()

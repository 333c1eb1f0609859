"""Real files of the paper's sources. They may not be shipped; docs/development.md says how to supply them."""

import base64
import json
import os
from collections import Counter
from pathlib import Path
from statistics import fmean

import pytest
from PIL import Image

from ccicl import judge
from ccicl_core.commands import PACKAGES
from data_prep import build
from tests.support.clips import frame_number, write_video
from tests.support.mmbench import write_tsv
from tests.support.trees import origins, rows_of

SAMPLES = Path(os.environ.get("CCICL_SAMPLES") or PACKAGES.parent / "shared" / "data").absolute()
pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("cwd"),
    pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs files of MVTec AD and other data sets in CCICL_SAMPLES"),
]


def test_a_few_real_mvtec_images_build_what_they_can(capsys):
    build("industrial", root=SAMPLES / "mvtec_sample", out="out")
    assert {row.meta.subcategory for row in rows_of("out")} == {"broken_large", "broken_small"}
    assert {Path(line["path"]).parts[-3] for line in origins("out").values()} == {"test"}
    said = " ".join(capsys.readouterr().err.split())
    assert "test grid broken 7 1 0" in said
    assert "0 training and 2 test episodes in out, of 219 and 1,000 wanted" in said


def test_ucf_crimes_own_annotations_give_130_of_the_420_test_episodes():
    annotations = (SAMPLES / "ucf_crime" / "Temporal_Anomaly_Annotation.txt").read_text()
    ranges = {}
    for name, label, *frames in map(str.split, annotations.splitlines()):
        ranges[name] = [(int(start), int(end)) for start, end in (frames[:2], frames[2:]) if start != "-1"]
        used = label in (
            "Arrest",
            "Arson",
            "Explosion",
            "RoadAccidents",
            "Robbery",
            "Shooting",
            "Stealing",
            "Vandalism",
        )
        write_video(f"ucf/Videos/{label}/{name}", ranges[name][-1][1] - 1 if used else 4, 30, key_every=250)
    Path("ucf/Temporal_Anomaly_Annotation.txt").write_text(annotations)

    manifest = build("video", root="ucf", out="out", image_size=64)
    queries = Counter(row.meta.subcategory for row in rows_of("out") if row.meta.criterion == "A")
    expected = {
        "good": 60,
        "arrest": 5,
        "vandalism": 8,
        "stealing": 7,
        "robbery": 5,
        "road_accidents": 23,
        "explosion": 22,
    }
    assert queries == expected
    assert manifest["counts"]["train"]["episodes"] == 0
    assert "video: no train episodes, because that split has no in-between sample" in manifest["warnings"]
    for media, line in origins("out").items():
        shown = [frame_number(Image.open(media.replace("-00.", f"-{number}."))) for number in ("00", "15")]
        if line["subcategory"] != "good":
            ends = [
                [start + (end - start) / 32, end - (end - start) / 32] for start, end in ranges[Path(line["path"]).name]
            ]
            assert any(shown == pytest.approx(pair, abs=2) for pair in ends)


def test_real_mmbench_questions_keep_their_text_and_their_right_option_in_every_turn():
    folder = SAMPLES / "mmbench_sample"
    questions = [json.loads(line) for line in (folder / "questions.jsonl").read_text().splitlines()]
    table = [
        {"index": number, **{key: question.get(key) for key in ("question", "hint", *"ABCD", "answer")}}
        | {"image": base64.b64encode((folder / question["image"]).read_bytes()).decode()}
        for number, question in enumerate(questions)
    ]
    assert build("mmbench", root=write_tsv(table), out="out")["counts"]["test"]["episodes"] == 20
    for row in rows_of("out"):
        question = questions[int(row.meta.episode)]
        assert f"\n{row.answer}. {question[question['answer']].strip()}\n" in row.prompt
        assert Image.open(row.images[0]).size == Image.open(folder / question["image"]).size
    assert len(rows_of("out")) == sum(bool(question.get(letter)) for question in questions for letter in "ABCD")


def test_bottles_pass_or_fail_as_the_customer_says_and_an_unknown_defect_fails():
    bottles = {folder.name: sorted(folder.iterdir()) for folder in (SAMPLES / "mvtec/bottle/test").iterdir()}

    def rejected(tolerated, rejects):
        """The kinds of which most are."""
        ok, reject = ([path for kind in kinds for path in bottles[kind][:3]] for kinds in (tolerated, rejects))
        new = [path for paths in bottles.values() for path in paths[-6:]]
        verdicts = judge(new, ok=[*bottles["good"][:10], *ok], reject=reject, self_check=False).verdicts
        counts = Counter(one.path.parent.name for one in verdicts if one.verdict == "reject")
        assert counts["broken_large"] == counts["broken_small"] == 6
        return {kind for kind in bottles if counts[kind] > 3}

    broken = {"broken_large", "broken_small"}
    assert rejected([], []) == rejected([], ["broken_large"]) == {*broken, "contamination"}
    assert rejected(["contamination"], broken) == broken


@pytest.mark.parametrize("limit", [pytest.param(24, id="some"), pytest.param(64, id="all", marks=pytest.mark.matrix)])
def test_moving_a_diseases_examples_to_ok_flips_its_verdicts_and_no_others(limit):
    leaves = {folder.name: sorted(folder.iterdir())[:limit] for folder in sorted((SAMPLES / "leaves/grape").iterdir())}

    def verdicts(*passed):
        ok, reject = (
            [path for name in leaves if (name in passed) == side for path in leaves[name][:8]] for side in (True, False)
        )
        new = [path for paths in leaves.values() for path in paths[8:]]
        judgement = judge(new, ok=ok, reject=reject, method="nearest-shot", self_check=False)
        return {one.path: one.verdict for one in judgement.verdicts}

    before = verdicts("healthy")
    for disease in ("black_rot", "esca", "leaf_blight")[: 3 if limit == 64 else 1]:
        after = verdicts("healthy", disease)
        flipped = fmean((before[path], after[path]) == ("reject", "ok") for path in leaves[disease][8:])
        stayed = fmean(before[path] == after[path] for path in before if path.parent.name != disease)
        print(f"{disease}: {flipped:.1%} flip, and {stayed:.1%} of the others stay")
        assert flipped >= 0.8
        assert stayed >= 0.9

"""What the controls are taken to show, for models whose ways are known."""

import contextlib
import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from ccicl.cli.compare import _by_file
from data_prep.episodes.baselines import majority_label
from eval_client import compare, show
from eval_client.log.answer_log import Subject, open_log
from eval_client.questions.reply import Reply
from eval_client.questions.row_file import load_rows
from eval_client.questions.sample import sample
from eval_client.scoring.control_findings import Finding, control_findings
from eval_client.scoring.results import logged_result
from tests.support.fake_server import completion
from tests.support.trees import build_parts, origins, write_source

pytestmark = pytest.mark.slow

CONTROLS = (None, "crossed", "blank-shots", "blank-query", "flipped-labels", "shuffled-labels")
MIDDLE = ("stain", "scratch")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """48 episodes of each control, and what each image shows. A blank one shows nothing."""
    folder = tmp_path_factory.mktemp("controls")
    with contextlib.chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setenv("CCICL_CACHE", "cache")
        write_source(folder, per_folder=24)
        for control in CONTROLS:
            build_parts(out=folder / str(control), control=control, episodes=48)
    kinds = {
        Path(path).name: line["subcategory"] for one in CONTROLS for path, line in origins(folder / str(one)).items()
    }
    return {control: load_rows(folder / str(control)) for control in CONTROLS}, kinds


def luck(row, purpose):
    return random.Random(f"{purpose} {row.meta.control} {row.meta.episode} {row.meta.criterion}")


def copying(shots, labels, wanted):
    return next((label for shot, label in zip(shots, labels, strict=True) if shot in wanted), labels[0])


# Each gets what the shots and the query show, the labels, and the row.
MODELS = {
    "oracle": lambda shots, query, labels, row: row.answer,
    "matcher": lambda shots, query, labels, row: copying(shots, labels, {query} - {None}),
    "matcher that else counts": lambda shots, query, labels, row: (
        copying(shots, labels, [query]) if query in shots else majority_label(row)
    ),
    "majority voter": lambda shots, query, labels, row: majority_label(row),
    "counter that knows the query": lambda shots, query, labels, row: (
        {"good": "No", "crack": "Yes"}.get(query) or majority_label(row)
    ),
    "counter that grey shots upset": lambda shots, query, labels, row: (
        MODELS["counter that knows the query"](shots, query, labels, row) if shots[0] else "No"
    ),
    "matcher that slips": lambda shots, query, labels, row: MODELS[
        "matcher" if luck(row, "slip").random() < 0.5 else "coin"
    ](shots, query, labels, row),
    "ignores the query": lambda shots, query, labels, row: copying(shots, labels, MIDDLE),
    "copies the first label": lambda shots, query, labels, row: labels[0],
    "always No": lambda shots, query, labels, row: "No",
    "coin": lambda shots, query, labels, row: luck(row, "coin").choice(["Yes", "No"]),
    "takes both in-between kinds for one": lambda shots, query, labels, row: copying(
        shots, labels, MIDDLE if query in MIDDLE else [query]
    ),
}


def results_of(files, out, name, controls=CONTROLS[:3], limit=None):
    rows_of, kinds = files
    subject, results = Subject(name, ""), []
    with open_log(out) as log:
        for rows in (sample(rows_of[control], limit) for control in controls):
            for question in rows.questions:
                *shots, query = (kinds.get(Path(path).name) for path in question.images)
                labels = [shot.label for shot in question.row.meta.shots]
                log.add(subject, rows.path, question, Reply(MODELS[name](shots, query, labels, question.row)))
            results.append(logged_result(log, subject, rows))
    return results


@pytest.mark.parametrize(
    ("name", "with_crossed", "with_shuffled", "with_blank_alone"),
    [
        ("oracle", "reads", "counts", "counts"),  # Without crossed rows it is a counter that knows the query.
        ("matcher", "reads", "reads", "probably"),
        ("matcher that else counts", "reads", "reads", "probably"),
        ("matcher that slips", "partly", "too_few", "too_few"),
        ("majority voter", "counts", "counts", "counts"),
        ("counter that knows the query", "counts", "counts", "counts"),
        ("counter that grey shots upset", "counts", "counts", "probably"),
        ("ignores the query", "does_not", "does_not", "does_not"),
        ("copies the first label", "does_not", "does_not", "does_not"),
        ("always No", "does_not", "does_not", "does_not"),
        ("coin", "does_not", "does_not", "does_not"),
        ("takes both in-between kinds for one", "partly", "reads", "probably"),
    ],
)
def test_each_way_of_answering_gets_its_finding(files, tmp_path, name, with_crossed, with_shuffled, with_blank_alone):
    plain, crossed, blank, shuffled = results_of(files, tmp_path, name, [*CONTROLS[:3], "shuffled-labels"])
    found = [one for more in ([crossed], [shuffled], []) for one in control_findings([plain, blank, *more])]
    assert [one.as_json()["finding"] for one in found] == [with_crossed, with_shuffled, with_blank_alone]
    assert all(one.sentence.startswith(f"{name} {one.finding}: ") and "95% interval" in one.sentence for one in found)


def test_a_matcher_that_scores_under_50_still_reads_in_part_if_it_gets_whole_twins_right(files, tmp_path):
    (result,) = results_of(files, tmp_path, "oracle", ["crossed"])
    outcomes = [
        one if place < 16 else replace(one, predictions=("No", "No")) for place, one in enumerate(result.outcomes)
    ]
    (found,) = control_findings([replace(result, outcomes=outcomes)])
    assert found.finding == Finding.PARTLY
    assert "both right in 8 of 24 pairs" in found.sentence


def test_a_sample_of_crossed_rows_keeps_twins_together(files, tmp_path):
    (result,) = results_of(files, tmp_path, "ignores the query", ["crossed"], limit=33)
    assert len(result.outcomes) == 32
    assert result.scores.overall == 50
    assert [one.finding for one in control_findings([result])] == [Finding.DOES_NOT]


def test_ccicl_compare_sets_a_control_against_the_same_control_where_it_can(files, tmp_path):
    firsts = results_of(files, tmp_path, "matcher")
    plain, _, blank = seconds = results_of(files, tmp_path, "coin")
    variant = replace(plain, rows="other", data=Path("other"))

    def controls(*sides):
        return [(one.control, other.control) for one, other in _by_file(*sides)]

    assert (
        controls(firsts, seconds) == controls(firsts, [variant, *seconds[1:]]) == [(one, one) for one in CONTROLS[:3]]
    )
    assert controls(firsts, [variant]) == [(None, None)]
    assert controls(firsts[:1], [blank]) == [(None, "blank-shots")]


@pytest.mark.parametrize(
    ("name", "score"), [("oracle", 100), ("ignores the query", 50), ("majority voter", 0), ("always No", 0)]
)
def test_crossed_scores_are_exact_and_stand_beside_their_own_baseline(files, tmp_path, name, score):
    (result,) = results_of(files, tmp_path, name, ["crossed"])
    assert result.scores.overall == score
    assert [(name, scores.overall) for name, scores in result.baselines.items() if scores.overall] == [
        ("ignoring the query", 50)
    ]


@pytest.mark.parametrize(("name", "limit"), [("oracle", 8), ("majority voter", 8), ("ignores the query", 20)])
def test_a_few_episodes_tell_nothing(files, tmp_path, name, limit):
    assert [one.finding for one in control_findings(results_of(files, tmp_path, name, limit=limit))] == [
        Finding.TOO_FEW
    ]


def test_controls_pair_up_with_the_plain_rows_and_normal_stays_normal(files, tmp_path):
    plain, blank, flipped = results_of(files, tmp_path, "matcher", [None, "blank-query", "flipped-labels"])
    assert [compare(plain, other).differences.overall.total for other in (blank, flipped)] == [48, 48]
    assert flipped.scores.overall == 100
    (habit,) = results_of(files, tmp_path, "always No", ["flipped-labels"])
    assert habit.shares.ci_normal.percent == 0
    assert habit.shares.ci_severe.percent == 100


def test_a_control_is_not_read_against_another_variants_rows(files, tmp_path, capsys):
    plain, blank = results_of(files, tmp_path, "matcher", [None, "blank-shots"])
    with contextlib.chdir(plain.data.parents[1]), pytest.MonkeyPatch.context() as patch:
        patch.setenv("CCICL_CACHE", "cache")
        build_parts(out=tmp_path / "six", shots=6, episodes=48)
    (six,) = results_of(({None: load_rows(tmp_path / "six")}, files[1]), tmp_path, "matcher", [None])
    assert [one.files for one in control_findings([six, blank, plain])] == [(plain.data, blank.data)]
    show([six, blank])
    assert "What the controls show" not in capsys.readouterr().out


def test_the_command_prints_the_finding_also_offline(files, cwd, server, evaluate):
    def count(body):
        text = json.dumps([part.get("text") for part in body["messages"][0]["content"]])
        return completion("Yes" if text.count("Answer: Yes") > text.count("Answer: No") else "No")

    server.respond = count
    status, results, said = evaluate(
        "--data", *(files[0][one].path for one in CONTROLS[:3]), "--limit", 16, "--details"
    )
    assert status == 0
    assert [one["control"] for one in results] == list(CONTROLS[:3])
    sentence = "base counts labels: with the shots blanked its CS is 100.0 (95% interval 67.6 to 100.0), and on 16"
    assert sentence in said
    assert sentence in evaluate(endpoint=None)[2]

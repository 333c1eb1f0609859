"""From logged replies to the table and its plain words."""

import pytest

from data_prep.episodes.baselines import majority_label
from eval_client.chat.client import Reply
from eval_client.log.answer_log import Subject, open_log
from eval_client.output.sentences import plain_words
from eval_client.output.tables import print_results
from eval_client.questions.row_file import load_rows
from eval_client.scoring.results import logged_result
from eval_client.scoring.scores import Scores


def result_of(policy, built, name="m"):
    rows, subject = load_rows(built), Subject(name, "test")
    with open_log(built / "out") as log:
        for question in rows.questions:
            if (text := policy(question.row)) is not None:
                log.add(subject, rows.path, question, Reply(text))
        return logged_result(log, subject, rows)


def flips_the_wrong_way(row):
    return {"A": "No", "B": "Yes"}[row.meta.criterion] if row.meta.tier in ("minor", "moderate") else row.answer


@pytest.mark.parametrize(
    ("policy", "expected", "words"),
    [
        (lambda row: row.answer, (100, 100, 100), "gets 8 more of the 16 episodes right than the best blind policy"),
        (flips_the_wrong_way, (0, 100, 50), "does no better overall than a policy that sees no image"),
        (majority_label, (100, 0, 50), "gave the examples' majority label on 32 of 32 rows"),
        (lambda row: "No.", (0, 50, 25), "answered No on 32 of 32 rows"),
        (lambda row: "Not sure", (0, 0, 0), "32 of its 32 replies gave no Yes or No"),
    ],
)
def test_each_kind_of_model_gets_its_scores_and_its_plain_words(built, policy, expected, words):
    result = result_of(policy, built)
    assert result.scores == Scores(*expected, n_sensitive=8, n_invariant=8)
    assert words in plain_words(result)
    assert result.baselines == {
        "majority label": Scores(100, 0, 50, 8, 8),
        "always Yes": Scores(0, 50, 25, 8, 8),
        "always No": Scores(0, 50, 25, 8, 8),
    }


def test_an_episode_with_a_missing_reply_is_not_scored(built):
    result = result_of(
        lambda row: None if (row.meta.tier, row.meta.criterion) == ("severe", "B") else row.answer, built
    )
    assert result.scores == Scores(100, 100, 100, 8, 4)
    assert result.failed == 4
    assert "scores are partial" in plain_words(result)


def test_the_table_shows_the_baselines_and_keeps_a_models_name_as_text(built, capsys):
    print_results([result_of(majority_label, built, "[red]m:smile:\x1b[2J")])
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "[red]m:smile:?[2J 100.00 0.00 50.00" in lines
    assert "blind: always No 0.00 50.00 25.00" in lines


def test_a_model_that_counts_labels_half_the_time_is_told_from_one_that_reads_half_the_time(built):
    def half_the_time(policy):
        return lambda row: policy(row) if row.meta.episode.endswith(("0", "1")) else "Yes"

    counter = result_of(half_the_time(majority_label), built, "counter")
    reader = result_of(half_the_time(lambda row: row.answer), built, "reader")
    assert counter.scores.cs == reader.scores.cs == 50
    assert "majority label in 4 of 8 invariant episodes" in plain_words(counter)
    assert "counting" not in plain_words(reader)


def test_a_low_cs_is_not_put_down_to_counting(built):
    def seldom(row):
        return majority_label(row) if row.meta.episode.endswith(("stain/000", "good/000")) else "No"

    result = result_of(seldom, built)
    assert result.scores.cs == 12.5
    assert "counting" not in plain_words(result)

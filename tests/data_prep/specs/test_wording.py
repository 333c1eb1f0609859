"""A spec's own wording, from the rows to the report. tests/released shows that other specs' rows are unchanged."""

from pathlib import Path

import pytest

from ccicl.report.reading.runs import read_runs
from ccicl.report.tables.formats import as_markdown
from ccicl.report.tables.score_table import score_table
from data_prep import DataError, build
from eval_client import rescore
from tests.support.fake_server import completion
from tests.support.trees import SPEC, rows_of

pytestmark = pytest.mark.slow

WORDING = """
wording:
  name: inspector
  system: You inspect parts. Say {yes} or {no}.
  shot: "Example: {image} {answer}"
  query: "Now: {image} {question}"
  yes_word: Reject
  no_word: Accept
"""


def build_worded(wording=WORDING):
    Path("worded.yaml").write_text(SPEC + wording)
    return build("worded.yaml", root="images", out="data/worded", image_size=32)


def test_a_wording_changes_the_words_and_not_the_episodes(built):
    build_worded()
    words = {"Yes": "Reject", "No": "Accept"}
    for usual, row in zip(rows_of(split="train"), rows_of("data/worded", "train"), strict=True):
        shots = "".join(f"Example: <image> {words[shot.label]}\n\n" for shot in usual.meta.shots)
        assert [(one["role"], one["content"]) for one in row.model_dump()["messages"]] == [
            ("system", "You inspect parts. Say Reject or Accept."),
            ("user", f"{shots}Now: <image> Is there an anomaly in the image?"),
            ("assistant", words[usual.messages[-1].content]),
        ]
        assert [Path(image).name for image in row.images] == [Path(image).name for image in usual.images]


def test_a_server_gets_the_system_message_and_the_report_has_both_wordings_in_one_table(built, server, evaluate):
    build_worded()
    server.respond = lambda body: completion("Reject." if body["messages"][0]["role"] == "system" else "No")
    _, results, _ = evaluate()
    assert [(one["unparsed"], one["failed"]) for one in results] == [(0, 0), (0, 0)]
    assert [one.answer_pairs for one in rescore()] == [{("No", "No"): 8}, {("Yes", "Yes"): 8}]
    (study,) = read_runs([Path("results")])
    assert len(study.entries) == 2
    assert "inspector" in as_markdown(score_table(study))


@pytest.mark.parametrize(
    ("wording", "said"),
    [
        ("{shot: '{image}'}", "shot must hold {answer} exactly once"),
        ("{query: '{image} {answer}'}", "query cannot hold {answer}"),
        ("{system: 'See <image>'}", "write {image} in a shot or query"),
        ("{yes_word: OK, no_word: ok}", "must differ"),
    ],
)
def test_a_bad_wording_is_refused_with_the_cause(source, wording, said):
    with pytest.raises(DataError, match=said):
        build_worded(f"wording: {wording}\n")

"""MMBench and MMStar, from their files to their accuracy."""

import json
import re

import pytest

from data_prep import DataError, build
from eval_client.__main__ import main
from eval_client.questions.parse import parse_choice
from tests.support.ccbench import png, write_shards
from tests.support.fake_server import completion
from tests.support.mmbench import mmbench, write_tsv
from tests.support.trees import rows_of, what_models_see

pytestmark = pytest.mark.usefixtures("cwd")


def test_mmbench_gives_the_same_turns_from_tsv_and_from_parquet_with_or_without_them():
    build("mmbench", root=write_tsv(mmbench()), out="out")
    rows, clean = rows_of("out"), what_models_see("out")
    assert [(row.meta.episode, row.answer) for row in rows] == list(zip("111122777", "ADCBBACBA", strict=True))
    assert (
        rows[4].prompt
        == "<image>\nLook.\nQuestion 2?\nA. wrong\nB. right\nAnswer with the letter of the right option only."
    )
    assert "B. None\n" in rows[0].prompt
    for turned in (True, False):
        table = [
            {name.replace("l2", "L2"): value or "nan" for name, value in row.items()}
            | {"image": {"bytes": png(str(row["index"] % 10**6)), "path": None}}
            for row in mmbench(turned)
        ]
        write_shards(f"parquet{turned}", table, 2)
        build("mmbench", root=f"parquet{turned}", out="out")
        assert what_models_see("out") == clean


def test_turns_that_do_not_fit_together_are_named():
    rows = mmbench()
    rows[5]["answer"] = "B"
    differ, few = sorted(build("mmbench", root=write_tsv(rows[:-1]), out="out")["warnings"][:2], key=len, reverse=True)
    assert "turns differ" in differ
    assert "in every place" in few


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"answer": ""}, "has no answers"),
        ({"answer": "D"}, r"line \d+: its answer is not the letter of one of its options"),
        ({"index": 5}, "has the same index as"),
        ({"image": 99}, "nor in a row with the index '99'"),
        ({"image": "QUJD" * 20}, "line 2: not an image"),
    ],
)
def test_a_bad_file_is_refused_by_line(change, cause):
    with pytest.raises(DataError, match=f"set.tsv.*{cause}"):
        build("mmbench", root=write_tsv([row | change for row in mmbench()]), out="out")


def test_the_client_scores_mmbench_circularly_and_mmstar_plainly(server, capsys):
    def respond(body):
        """Right, but for one turn of one question."""
        text = body["messages"][0]["content"][1]["text"]
        return completion("A" if "C. right" in text and "7?" in text else re.search(r"(\w)[.:] right", text)[1] + ".")

    build("mmbench", root=write_tsv(mmbench()), out="data/mmbench")
    stars = [
        {"index": n, "question": "Which?\nOptions: A: wrong, B: right", "image": png(str(n)), "answer": answer}
        | {"category": "math", "l2_category": "geometry", "meta_info": {"source": "x"}}
        for n, answer in enumerate("BBBA")
    ]
    write_shards("mmstar", stars, 1)
    build("mmstar", root="mmstar", out="data/mmstar")
    server.respond = respond
    assert main(["--endpoint", server.url, "--json"]) == 0
    printed = capsys.readouterr()
    assert [(result["overall"], result["cs"]) for result in json.loads(printed.out)] == [(200 / 3, None), (75, None)]
    assert len(server.requests) == 9 + 4
    assert re.findall(r"blind: always A +([\d.]+)", printed.err) == ["0.00", "25.00"]


@pytest.mark.parametrize(
    ("letter", "replies"),
    [
        (
            "B",
            [
                "B",
                "b",
                "B.",
                "(B)",
                "**B**",
                "B. A dog",
                "B) dog",
                "Answer: B",
                "The answer is (B).",
                "Option B is right",
            ],
        ),
        ("B", ["<think>A, or C?</think>B", "A dog sits there.\nFinal answer: B"]),
        (
            "B",
            [
                "It barks, so B.",
                "[B]",
                "B: dog",
                "\\boxed{B}",
                "<answer>B</answer>",
                "answer: b",
                "The correct option is B, a dog.",
            ],
        ),
        ("B", ["A. cat: no\nB. dog: yes\n\nAnswer: B", "It barks.\n\n**B**", "I choose B.", "B because it barks"]),
        ("B", ["Option A is tempting, but B is right.", "A is unlikely. B is best.", "I would choose B."]),
        (
            "B",
            ["B\n\nWhy:\nA. cat is wrong\nC. bird too", "It barks.\n\n**B. A dog**", "The answer is B since it barks"],
        ),
        (None, ["A.I. cannot view images.", "(A) or (B)", "A. cat\nB. dog", "A is wrong", "Not sure"]),
        (None, ["", "A dog", "A or B", "A, B", "E", "I cannot tell.", "Answer: A dog", "A. The answer is B."]),
    ],
)
def test_a_letter_is_read_only_where_it_is_the_answer(letter, replies):
    assert {reply: parse_choice(reply, "ABCD") for reply in replies} == dict.fromkeys(replies, letter)

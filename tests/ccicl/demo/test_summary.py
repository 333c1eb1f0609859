import pytest

from ccicl.demo.summary import sentences
from eval_client.log.answer_log import Subject, open_log
from eval_client.questions.reply import Reply
from eval_client.questions.row_file import load_rows
from eval_client.questions.sample import sample
from eval_client.scoring.results import logged_result
from tests.support.trees import build_parts, write_source

REPLIES = {"refuser": lambda question: "No", "oracle": lambda question: question.truth}


@pytest.mark.parametrize(
    ("names", "episodes", "said"),
    [
        (["refuser", "oracle"], 16, "gets 100% of these monocrystalline ones right: 50 points above a blind guess."),
        (["oracle"], 4, "points above a blind guess, though so few cells cannot rule out chance."),
        (["oracle", "refuser"], 16, "gets 25% of these monocrystalline ones right: no better than a blind guess."),
    ],
)
def test_a_lead_is_claimed_only_as_far_as_the_episodes_show_it(cwd, names, episodes, said):
    write_source(cwd, per_folder=8)
    build_parts(out=cwd / "data", episodes=16)
    rows, results = sample(load_rows(cwd / "data"), episodes), {}
    with open_log(cwd / "out") as log:
        for name in names:
            for question in rows.questions:
                log.add(Subject(name, ""), rows.path, question, Reply(REPLIES[name](question)))
            results[name] = [logged_result(log, Subject(name, ""), rows)]
    assert sentences(results)[-1].endswith(said)

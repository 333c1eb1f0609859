"""The log keeps every answer, and never mixes two models'."""

import errno
import hashlib
import json
import os
import shutil
from pathlib import Path

import pytest

from ccicl_core.chat.probe import distance
from data_prep.rows import read_rows
from eval_client.chat.probing import rounding_step
from eval_client.log.answer_log import open_log
from eval_client.questions.row_file import load_rows
from tests.support.fake_server import FakeServer, completion
from tests.support.trees import build_parts

LOG = Path("results/answers.jsonl")
ROWS = "data/parts/test.jsonl"
RETRAINED = {"Yes": -0.31, "No": -1.37}
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("built")]


@pytest.mark.parametrize(("cut", "tail", "asked_again"), [(0, b"", 0), (1, b"", 0), (40, b"", 1), (0, b"\0" * 99, 0)])
def test_a_resume_survives_a_torn_last_line(server, evaluate, cut, tail, asked_again):
    _, first, _ = evaluate()
    LOG.write_bytes(LOG.read_bytes()[: LOG.stat().st_size - cut] + tail)
    assert evaluate()[1] == first
    assert len(server.requests) == asked_again
    assert len([json.loads(line) for line in LOG.read_text().splitlines()]) == 32
    assert LOG.read_text().endswith("\n")


def test_a_full_disk_stops_the_run_and_a_resume_completes_it(server, evaluate, monkeypatch):
    write, room = os.write, 5000

    def fill(descriptor, content):
        nonlocal room
        if b'"reply"' not in content and room > 0:
            return write(descriptor, content)
        if room <= 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        room -= (written := write(descriptor, content[:room]))
        return written

    with monkeypatch.context() as patch:
        patch.setattr("eval_client.journal.os.write", fill)
        status, (result,), messages = evaluate("--concurrency", 1)
    assert status == 1
    assert LOG.stat().st_size == 5000
    assert f"{LOG}: cannot write: No space left" in messages
    status, resumed, _ = evaluate()
    assert status == 0
    assert len(server.requests) == result["failed"]
    assert resumed == evaluate("--out", "clean")[1]


def test_answers_are_not_reused_for_other_weights_settings_endpoints_or_images(server, evaluate):
    def asked(*flags):
        return evaluate(*flags) and len(server.requests)

    assert asked() == 32
    assert asked() == 0
    assert asked("--max-tokens", 9) == 32
    assert asked("--temperature", 1) == 32
    assert asked() == 0
    server.models[0]["root"] = "retrained"
    assert asked() == 32
    server.models.append({"id": "mct", "root": "trained-at-another-size", "parent": "base"})
    assert asked("--model", "base") == 32
    rows = list(read_rows(Path(ROWS)))
    with Path(rows[0].images[0]).open("ab") as image:
        image.write(b"changed")
    assert asked("--model", "base") == sum(rows[0].images[0] in row.images for row in rows)
    with FakeServer() as other:
        other.models = server.models
        assert evaluate("--model", "base", endpoint=other.url)[0] == 0
        assert len(other.requests) == 32


def test_an_adapter_retrained_in_the_same_place_is_asked_afresh_and_the_old_one_keeps_its_answers(server, evaluate):
    first, original = evaluate("--details")[1], server.weights
    server.weights, server.respond = RETRAINED, lambda body: completion("No")
    _, second, messages = evaluate("--details")
    assert len(server.requests) == 32
    assert "other weights and is asked afresh" in messages
    assert second != first
    assert evaluate("--details", endpoint=None)[1] == second
    assert evaluate("--details", "--model", "base~1", endpoint=None)[1] == [{**first[0], "model": "base~1"}]

    server.weights = {token: value + 1e-5 for token, value in original.items()}
    assert evaluate("--details")[1] == first
    assert server.requests == []
    assert evaluate("--details", endpoint=None)[1] == first


def test_each_probe_has_a_salt_against_the_prefix_cache(server, evaluate):
    evaluate()
    assert len({probe["cache_salt"] for probe in server.probes}) == len(server.probes) > 1


def test_weights_that_change_during_a_run_spoil_its_answers_unless_the_user_vouches_for_them(server, evaluate):
    original = server.weights
    server.respond = lambda body: (setattr(server, "weights", RETRAINED), completion("Yes"))[1]
    status, _, messages = evaluate()
    assert status == 1
    assert "changed while it was being asked" in messages
    assert "may be mixed" in evaluate(endpoint=None)[2]
    shutil.copytree("results", "vouched")
    assert evaluate("--no-probe", "--out", "vouched")[0] == 0
    assert server.requests == []
    server.weights, server.respond = original, lambda body: completion("Yes")
    assert evaluate()[0] == 0
    assert len(server.requests) == 32


def test_a_server_without_log_probabilities_is_used_with_a_note_but_cannot_take_over_a_probed_log(server, evaluate):
    evaluate()
    server.respond_to_probe = lambda body: completion("Yes")
    assert "cannot check the weights of base" in evaluate()[2]
    status, _, messages = evaluate("--out", "other")
    assert status == 0
    assert "a resume cannot tell" in messages
    assert evaluate("--out", "other")[0] == 0
    assert server.requests == []


def test_the_tolerance_follows_the_rounding_of_16_bit_logits():
    logits = [21.5, 20.375, 17.0, 15.9375, 15.5, 14.0625]
    assert rounding_step({str(logit): logit - 21.8123 for logit in logits}) == 0.0625
    assert rounding_step({str(logit): logit * 1.0137 - 22.8123 for logit in logits}) == 0
    assert distance({"Yes": -1, "No": -2}, {"No": -1, "Yes": -2}) == 1


def test_a_folder_that_was_moved_keeps_its_images_and_its_answers(server, evaluate):
    evaluate()
    Path("data/parts").rename("moved")
    assert evaluate("--data", "moved/test.jsonl")[0] == 0
    assert server.requests == []


def test_two_runs_cannot_share_a_log_and_a_foreign_or_newer_file_is_left_alone(evaluate):
    evaluate()
    with open_log(LOG.parent):
        assert "another run is using it" in evaluate()[2]
        assert evaluate(endpoint=None)[0] == 0
    for text, message in {"my notes": "line 1: not an answer", '{"format":2}\n': "upgrade ccicl"}.items():
        LOG.write_text(text)
        assert message in evaluate()[2]
        assert LOG.read_text() == text


def test_a_log_is_scored_again_with_no_server_and_no_data(server, evaluate):
    Path("parts.yaml").write_text(Path("parts.yaml").read_text().replace("], moderate: [", ", "))
    build_parts(criteria=3)
    server.models.append({"id": "mct"})
    live = evaluate("--details")[1]
    evaluate("--limit", 4)
    shutil.rmtree("data")
    Path("results").rename("elsewhere")
    assert evaluate("--details", "--out", "elsewhere", endpoint=None)[:2] == (0, live)
    assert "has no model 'mtc'; it has base, mct" in evaluate("--out", "elsewhere", "--model", "mtc", endpoint=None)[2]
    assert "there is no such log" in evaluate(endpoint=None)[2]


def test_a_sample_is_scored_again_as_it_was_drawn(server, evaluate):
    server.respond = lambda body: completion("Yes" if len(server.requests) % 3 else "No")
    larger, smaller = (evaluate("--details", "--limit", limit)[1] for limit in (11, 5))
    assert evaluate("--details", endpoint=None)[1] == larger
    assert evaluate("--details", "--limit", 5, endpoint=None)[1] == smaller


def test_a_log_of_the_first_release_is_scored_and_resumed_only_on_the_users_word(server, evaluate):
    identity = f'{server.url} None base {{"max_tokens": 32, "temperature": 0}}'
    LOG.parent.mkdir()
    with LOG.open("w") as log:
        for question in load_rows(Path(ROWS)).questions[:30]:
            hashes = [hashlib.sha256(Path(image).read_bytes()).hexdigest() for image in question.images]
            digest = hashlib.sha256(json.dumps([question.row.prompt, *hashes]).encode()).hexdigest()
            line = {
                "format": 1,
                "key": hashlib.sha256(json.dumps(["base", identity, digest]).encode()).hexdigest()[:32],
            }
            line |= {"model": "base", "identity": identity, "data": ROWS, "episode": question.row.meta.episode}
            line |= {"criterion": question.row.meta.criterion, "truth": question.row.answer}
            line |= {"reply": question.row.answer, "refused": False, "cut_off": False, "reply_model": "base"}
            print(json.dumps(line), file=log)
    status, (result,), _ = evaluate(endpoint=None)
    assert status == 1
    assert result["overall"] == 100
    assert result["failed"] == 2
    assert evaluate("--no-probe")[0] == 0
    assert len(server.requests) == 2
    assert "have no probe" in evaluate()[2]
    assert len(server.requests) == 32
    server.weights = RETRAINED
    assert evaluate()[0] == 0
    assert len(server.requests) == 32

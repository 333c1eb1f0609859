"""Holds a server against what training computes, on an image row, a row of 64 frames and a row in turns."""

import contextlib
import json
from dataclasses import dataclass, replace
from pathlib import Path

from ccicl_core.engines.environments import TRAIN
from data_prep import build
from eval_client.questions.images import read_image
from eval_client.questions.question import Question, digest_of
from eval_client.questions.row_file import load_rows
from tests.real_engines import harness
from tests.support.clips import build_clips

TINY_TOLERANCE = 1e-4  # Two layers round less than SmolVLM's thirty.


@dataclass
class Case:
    name: str
    question: Question
    ids: list[int]
    adapter: dict
    base: dict


def _with_images(question, images):
    hashes = (read_image(str(image))[1] for image in images)
    digest = digest_of(question.prompt, hashes, question.system, question.earlier_turns)
    return replace(question, images=tuple(map(str, images)), digest=digest)


def reference(config, adapter, checkout, rows=("image", "video", "turns")):
    with contextlib.chdir(checkout):
        build_clips("data/clips")
        build("solar", out="data/turns", episodes=1, image_size=112, turns=True, prompt="cot")
        files = {"image": "data/solar", "video": "data/clips", "turns": "data/turns"}
        questions = {name: load_rows(Path(file)).questions[0] for name, file in files.items()}
        questions = {
            name: _with_images(q, [Path(path).resolve() for path in q.images]) for name, q in questions.items()
        }
    assert [len(question.images) for question in questions.values()] == [4, 64, 4]
    questions = {name: questions[name] for name in rows}
    asked = [question.row.model_dump(include={"messages", "images"}) for question in questions.values()]
    (checkout / "asked.json").write_text(json.dumps(asked))
    script = Path(__file__).with_name("reference.py")
    command = [TRAIN.build().with_name("python"), script, config, adapter, "asked.json", "reference.json"]
    status, log = harness.run(command, checkout)
    assert status == 0, log[-5000:]
    results = json.loads((checkout / "reference.json").read_text())
    return [Case(name, question, **result) for (name, question), result in zip(questions.items(), results, strict=True)]


def _ask(url, model, question, **extra):
    """The prompt's ids, the token that was chosen, and the log-probabilities. Each engine has its own field for ids."""
    reply = harness.complete(url, model, question, return_token_ids=True, return_details=True, **extra)
    (choice,) = reply["choices"]
    # swift deploy has none to give for InternVL, whose prompt it has turned into embeddings by then.
    is_counted = "InternVL" in reply["model"] and reply["prompt_token_ids"] is None
    return (
        reply["usage"]["prompt_tokens"] if is_counted else reply["prompt_token_ids"],
        choice["token_ids"][0],
        harness.top_log_probabilities(reply),
    )


def check(url, base, cases, label, tolerance=TINY_TOLERANCE):
    for case in cases:
        ids, token, served = _ask(url, "mct", case.question)
        _, _, without = _ask(url, base, case.question)
        first, *middle, last = case.question.images
        swapped_ids, _, swapped = _ask(url, "mct", _with_images(case.question, [last, *middle, first]))
        gaps = {
            "adapter against peft": harness.distance(served, case.adapter["log_probabilities"]),
            "base against transformers": harness.distance(without, case.base["log_probabilities"]),
            "adapter's effect": harness.distance(served, without),
            "two images swapped": harness.distance(swapped, case.adapter["log_probabilities"]),
        }
        print(
            f"{label}, {case.name} row of {len(case.ids)} tokens:",
            *(f"{name} {gap:.5f};" for name, gap in gaps.items()),
        )
        assert ids == swapped_ids == (len(case.ids) if isinstance(ids, int) else case.ids)
        assert max(gaps["adapter against peft"], gaps["base against transformers"]) < tolerance
        assert gaps["adapter's effect"] > 10 * tolerance
        assert gaps["two images swapped"] > 10 * tolerance
        assert token == case.adapter["token"]


def check_that_no_penalty_applies(url, case, weights):
    """Asking for the model's own penalty does change the reply, so it would show."""
    models_own = json.loads((weights / "generation_config.json").read_text())["repetition_penalty"]
    unasked, none, own = (
        harness.complete(url, "mct", case.question, max_tokens=4, **penalty)["choices"][0]["message"]["content"]
        for penalty in ({}, {"repetition_penalty": 1.0}, {"repetition_penalty": models_own})
    )
    assert unasked == none != own

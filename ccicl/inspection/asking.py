"""Puts cases to a backend, in the prompt that models are trained on."""

import math
from collections.abc import Mapping, Sequence

from ccicl.inspection.by_likeness import Case
from ccicl.inspection.decisions import Attempt, NoVerdict
from ccicl.inspection.examples import SIDES, Example, Side
from ccicl_core.grouping import seeded
from ccicl_core.terminal import printable
from data_prep.episodes.prompt import prompt_text
from data_prep.specs.criteria import Label
from eval_client.backends.one_model import OneModel
from eval_client.questions.question import Question, digest_of
from eval_client.questions.reply import Reply

LABELS: dict[Side, Label] = {"ok": "No", "reject": "Yes"}


async def decide(model: OneModel, cases: Sequence[Case], question: str, shots: int | None) -> list[Attempt]:
    """`shots` is None to show every example."""
    return list(map(_decision, cases, await model.ask([_question(case, question, shots) for case in cases])))


def _pick_shots(case: Case, count: int | None) -> list[Example]:
    """The nearest examples, as many of each side, so that counting labels earns nothing."""
    sides = [[example for _, example in case.near[side]] for side in SIDES]
    each = None if count is None else min(count // 2, *map(len, sides))
    # The order must not tell the side or the distance, and must stay when only a label changes.
    shots = sorted((shot for some in sides for shot in some[:each]), key=lambda shot: shot.picture.digest)
    seeded(0, "shots", case.picture.digest).shuffle(shots)
    return shots


def _question(case: Case, question: str, count: int | None) -> Question:
    shots = _pick_shots(case, count)
    labelled = [(shot.side, LABELS[shot.side]) for shot in shots]
    prompt = prompt_text(question, labelled, len(case.picture.frames))
    files, hashes = zip(
        *(frame for one in (*(shot.picture for shot in shots), case.picture) for frame in one.frames), strict=True
    )
    return Question(
        prompt=prompt,
        images=tuple(map(str, files)),
        digest=digest_of(prompt, hashes),
        shot_labels=tuple(label for _, label in labelled),
        frames=len(case.picture.frames),
        episode=printable(str(case.picture.path)),
        criterion="your examples",
    )


def _decision(case: Case, reply: Reply | None) -> Attempt:
    if reply is None:
        return NoVerdict("the endpoint gave no reply; the same command asks again", has_reply=False)
    if (answer := reply.answer(None)) is None:
        how = "was ended by the token cap (--max-tokens)" if reply.cut_off else f"reads {reply.text[:80]!r}"
        return NoVerdict(f"the model gave no Yes or No; its reply {how}", has_reply=True)
    return case.decided("reject" if answer == "Yes" else "ok", _chance_of_yes(reply.logprobs or {answer: 0}))


def _chance_of_yes(logprobs: Mapping[str, float]) -> float:
    """An answer that is not among the likeliest tokens counts as impossible."""
    yes, no = (math.exp(logprobs.get(answer, -math.inf)) for answer in ("Yes", "No"))
    return yes / (yes + no)

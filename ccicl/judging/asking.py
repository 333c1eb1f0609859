"""Puts cases to a model behind an endpoint, as rows like those that it was trained on."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from ccicl.judging.decisions import Decision, NoVerdict, Outcome
from ccicl.judging.examples import SIDES, Case, Example, Side
from data_prep.criteria import Label
from data_prep.prompt import prompt_text
from data_prep.rows import Message, Meta, Row, Shot
from data_prep.samples import seeded
from eval_client.asking import ask_all
from eval_client.endpoints import Endpoint
from eval_client.forecasts import forecast_of, sums
from eval_client.job import Job
from eval_client.log import open_log
from eval_client.prices import Pricing
from eval_client.questions import Question, RowFile, digest_of
from eval_client.replies import Reply
from eval_client.subjects import Listed, identify
from eval_client.terminal import printable, say

LABELS: dict[Side, Label] = {"ok": "No", "reject": "Yes"}


@dataclass(frozen=True)
class Asker:
    job: Job
    endpoint: Endpoint
    model: Listed

    @classmethod
    async def reach(cls, job: Job) -> Self:
        job.check_key()
        return cls(job, *await job.one_model())

    async def decide(self, cases: Sequence[Case], question: str, shots: int | None) -> list[Outcome]:
        """`shots` is None to show every example. Replies are logged, and never asked for twice."""
        job, questions = self.job, [_question(case, question, shots) for case in cases]
        rows = RowFile(job.out, tuple((one,) for one in questions))
        with open_log(job.out) as log:
            (subject,) = await identify(self.endpoint, [self.model], log, probe=job.probe, timeout=job.timeout)
            if self.endpoint.is_hosted:
                forecast = forecast_of(Pricing(self.endpoint), log, subject, rows, rows, paid_for=())
                say(f"For {subject.name} at {self.endpoint.url}: {sums([forecast])}")
            await ask_all(self.endpoint, [subject], [rows], log, job.concurrency, timeout=job.timeout)
            return [_decision(case, log.get(subject, one)) for case, one in zip(cases, questions, strict=True)]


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
    meta = Meta(
        episode=printable(str(case.picture.path)),
        criterion="your examples",
        category="",
        subcategory="",
        shots=[Shot(subcategory=side, label=label) for side, label in labelled],
    )
    messages = [Message(role="user", content=prompt), Message(role="assistant", content="")]
    # A row is checked for its right answer, and these have none.
    row = Row.model_construct(messages=messages, images=[printable(str(file)) for file in files], meta=meta)
    return Question(row, files, digest_of(prompt, hashes))


def _decision(case: Case, reply: Reply | None) -> Outcome:
    if reply is None:
        return NoVerdict("the endpoint gave no reply; the same command asks again", has_reply=False)
    if (answer := reply.answer(None)) is None:
        how = "was ended by the token cap (--max-tokens)" if reply.cut_off else f"reads {reply.text[:80]!r}"
        return NoVerdict(f"the model gave no Yes or No; its reply {how}", has_reply=True)
    return Decision(case, "reject" if answer == "Yes" else "ok", _chance_of_yes(reply.logprobs or {answer: 0}))


def _chance_of_yes(logprobs: Mapping[str, float]) -> float:
    """An answer that is not among the likeliest tokens counts as impossible."""
    yes, no = (math.exp(logprobs.get(answer, -math.inf)) for answer in ("Yes", "No"))
    return yes / (yes + no)

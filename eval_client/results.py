"""Scores a model's logged replies, beside what the blind policies get on the same episodes."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from data_prep.rows import Row
from eval_client.baselines import BLIND_CHOICES, BLIND_POLICIES, Policy, majority_label
from eval_client.client import Reply
from eval_client.log import AnswerLog, Subject
from eval_client.parse import parse_answer, parse_choice
from eval_client.questions import Question, RowFile
from eval_client.scores import Outcome, Scores, accuracy, score


@dataclass(frozen=True)
class Result:
    model: str
    data: Path
    scores: Scores
    baselines: dict[str, Scores]  # on the episodes that were scored
    agreement: dict[str, int]  # how many replies equal each blind policy's answer
    misled: int  # invariant episodes that got the majority label under every criterion
    episodes: int  # that were scored
    is_multiple_choice: bool
    replies: int
    unparsed: int
    cut_off: int  # of the unparsed
    refused: int
    failed: int

    def as_json(self) -> dict[str, Any]:
        counts = {"unparsed": self.unparsed, "refused": self.refused, "failed": self.failed}
        return {"model": self.model, "data": str(self.data), **asdict(self.scores), **counts}


def _read(reply: Reply, row: Row) -> str | None:
    if reply.refused:
        return None
    return parse_choice(reply.text, row.meta.choices) if row.meta.choices else parse_answer(reply.text)


def logged_result(log: AnswerLog, subject: Subject, rows: RowFile) -> Result:
    """An unparsed or refused reply is wrong. A failed request is no answer, so its episode is not scored."""
    replies = [(question, reply) for question in rows.questions if (reply := log.get(subject, question))]
    labels = {question.digest: _read(reply, question.row) for question, reply in replies}
    policies = BLIND_CHOICES if rows.is_multiple_choice else BLIND_POLICIES
    whole = [episode for episode in rows.episodes if all(question.digest in labels for question in episode)]

    def scores(predict: Callable[[Question], str | None]) -> Scores:
        return (accuracy if rows.is_multiple_choice else score)(
            Outcome(tuple(question.row.answer for question in episode), tuple(map(predict, episode)))
            for episode in whole
        )

    def blind_scores(policy: Policy) -> Scores:
        return scores(lambda question: policy(question.row))

    return Result(
        model=subject.name,
        data=rows.path,
        scores=scores(lambda question: labels[question.digest]),
        baselines={name: blind_scores(policy) for name, policy in policies.items()},
        agreement={
            name: sum(labels[question.digest] == policy(question.row) for question, _ in replies)
            for name, policy in policies.items()
        },
        misled=sum(
            len({question.row.answer for question in episode}) == 1
            and all(labels[question.digest] == majority_label(question.row) for question in episode)
            for episode in whole
        ),
        episodes=len(whole),
        is_multiple_choice=rows.is_multiple_choice,
        replies=len(replies),
        unparsed=sum(labels[question.digest] is None and not reply.refused for question, reply in replies),
        cut_off=sum(labels[question.digest] is None and reply.cut_off for question, reply in replies),
        refused=sum(reply.refused for _, reply in replies),
        failed=len(rows.questions) - len(replies),
    )

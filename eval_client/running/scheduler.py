"""Asks every question that the log has no answer to."""

import time
from collections.abc import Container, Mapping, Sequence

from ccicl_core.terminal import progress, say
from eval_client.chat.client import connect
from eval_client.chat.endpoints import Endpoint
from eval_client.chat.identity import check_unchanged
from eval_client.cost.budget import Budget
from eval_client.cost.prices import Pricing
from eval_client.log.answer_log import AnswerLog, Subject, announce, unanswered
from eval_client.questions.question import Question, QuestionSet
from eval_client.running.failure_summary import FailureSummary
from eval_client.running.order import by_shared_pictures
from eval_client.running.replica import Replica
from eval_client.running.reply_checks import ReplyChecks
from eval_client.running.rounds import GIVE_UP_AFTER, Round, Session

TURN_PICTURES = 28  # vLLM has room for 32 of Qwen2.5-VL's at 448 px on an H100.
TURN_SECONDS = 5  # In a shorter turn, the wait for its last reply would weigh too much.


async def ask_all(
    endpoint: Endpoint,
    subjects: Sequence[Subject],
    files: Sequence[QuestionSet],
    log: AnswerLog,
    concurrency: int | None = None,
    *,
    timeout: float | None = None,
    budget: Budget | None = None,
) -> None:
    """Requests for two models never overlap.

    A plain `swift deploy` could then answer with the wrong adapter, and vLLM on a CPU would apply one to the base.
    """
    async with connect(endpoint) as clients:
        replicas = [Replica(client, concurrency, timeout) for client in clients]
        session = Session(replicas, subjects, log, budget or Budget(Pricing(endpoint)), ReplyChecks(log))
        if endpoint.is_hosted and len(subjects) > 1:
            for subject in subjects:
                await _ask_one_row(session, subject, files)
        takes_turns = len(replicas) == 1 and all(subject.is_on_vllm for subject in subjects)
        for together in [subjects] if takes_turns else [[subject] for subject in subjects]:
            before = log.counts.copy()
            for rows in files:
                await _ask_file(session, together, rows)
            for subject in (subject for subject in together if log.counts[subject] > before[subject]):
                await check_unchanged([replica.client for replica in replicas if replica.is_up], subject, log, timeout)


async def _ask_one_row(session: Session, subject: Subject, files: Sequence[QuestionSet]) -> None:
    """A misspelt second name must not wait for hours to be noticed."""
    for rows in files:
        if pending := unanswered(session.log, subject, rows):
            return await Round(session, subject, rows.path, FailureSummary(subject.name)).ask(pending[:1])


async def _ask_file(session: Session, subjects: Sequence[Subject], rows: QuestionSet) -> None:
    pending = {subject: dict.fromkeys(left) for subject in subjects if (left := announce(session.log, subject, rows))}
    if not pending:
        return
    for replica in session.replicas:
        replica.throttle.forget_times()
    total = len(subjects) * len(rows.questions)
    with progress("Rows answered", total, total - sum(map(len, pending.values()))) as advance:
        rounds = [Round(session, subject, rows.path, FailureSummary(subject.name), advance) for subject in pending]
        # A run that may stop at its limit on cost keeps its order, which makes any start of it a fair sample.
        may_reorder = subjects[0].is_on_vllm and session.budget.limit is None
        await _take_turns(rounds, _by_pictures(rows) if may_reorder else rows.episodes, pending)
        for this in rounds:
            await _finish(this)


def _by_pictures(rows: QuestionSet) -> list[Sequence[Question]]:
    firsts = (episode[0] for episode in rows.episodes)
    pictures = [first.images[:: first.frames] for first in firsts]
    return [rows.episodes[place] for place in by_shared_pictures(pictures)]


async def _take_turns(
    rounds: Sequence[Round], episodes: Sequence[Sequence[Question]], pending: Mapping[Subject, Container[Question]]
) -> None:
    """Each model gets a few episodes in turn, whose images the server then encodes once for all.

    Turns grow only while they would leave the server idle. With long replies, or rows that fail, one turn takes all.
    """
    first, throttle = episodes[0][0], rounds[0].session.replicas[0].throttle
    least = max(1, TURN_PICTURES // max(1, len(first.images) // first.frames))
    done, count = 0, least
    while done < len(episodes):
        if len(rounds) == 1 or first.reply_tokens or any(this.is_failing for this in rounds):
            count = len(episodes)
        turn, began = episodes[done : done + count], time.monotonic()
        for this in rounds:
            if not done:
                throttle.expect_slower()
            await this.ask(question for episode in turn for question in episode if question in pending[this.subject])
        done += count
        seconds = (time.monotonic() - began) / len(rounds)
        if seconds < TURN_SECONDS:
            count *= 2
        elif seconds > 2 * TURN_SECONDS:  # The quick turn was a rare one, all of whose images the server still had.
            count = max(least, count // 2)


async def _finish(this: Round) -> None:
    """Rows that met only passing faults get another round, for as long as each round answers some."""
    while this.unlucky and this.answered and not this.gave_up:
        again = [question for question, _ in this.unlucky]
        this = Round(this.session, this.subject, this.data, this.failures, this.advance)
        await this.ask(again)
    for question, error in this.unlucky:
        this.failures.add(question, error)
    if this.gave_up:
        say(f"{GIVE_UP_AFTER} rows in a row failed, so the rest of {this.data} is not put to {this.subject.name}.")
    this.failures.sum_up()

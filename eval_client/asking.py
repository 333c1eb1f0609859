"""Asks every question that the log has no answer to."""

import time
from collections.abc import Container, Mapping, Sequence

from eval_client.budget import Budget
from eval_client.client import connect
from eval_client.endpoints import Endpoint
from eval_client.failures import Failures
from eval_client.log import AnswerLog, Subject, unanswered
from eval_client.order import by_shared_pictures
from eval_client.oversight import Oversight
from eval_client.prices import Pricing
from eval_client.questions import Question, RowFile
from eval_client.replica import Replica
from eval_client.rounds import GIVE_UP_AFTER, Round, Run
from eval_client.subjects import check_unchanged
from eval_client.terminal import progress, say

TURN_PICTURES = 28  # vLLM has room for 32 of Qwen2.5-VL's at 448 px on an H100.
TURN_SECONDS = 5  # In a shorter turn, the wait for its last reply would weigh too much.


async def ask_all(
    endpoint: Endpoint,
    subjects: Sequence[Subject],
    files: Sequence[RowFile],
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
        run = Run(replicas, subjects, log, budget or Budget(Pricing(endpoint)), Oversight(log))
        if endpoint.is_hosted and len(subjects) > 1:
            for subject in subjects:
                await _ask_one_row(run, subject, files)
        takes_turns = len(replicas) == 1 and all(subject.is_on_vllm for subject in subjects)
        for together in [subjects] if takes_turns else [[subject] for subject in subjects]:
            before = log.counts.copy()
            for rows in files:
                await _ask_file(run, together, rows)
            for subject in (one for one in together if log.counts[one] > before[one]):
                await check_unchanged([one.client for one in replicas if one.is_up], subject, log, timeout)


def announce(log: AnswerLog, subject: Subject, rows: RowFile) -> list[Question]:
    """The questions that are left."""
    pending, total = unanswered(log, subject, rows), len(rows.questions)
    if pending:
        say(f"Asking {subject.name} {len(pending):,} of the {total:,} rows in {rows.path}")
    else:
        say(f"{subject.name} on {rows.path}: all {total:,} rows are in {log.path} already")
    return pending


async def _ask_one_row(run: Run, subject: Subject, files: Sequence[RowFile]) -> None:
    """A misspelt second name must not wait for hours to be noticed."""
    for rows in files:
        if pending := unanswered(run.log, subject, rows):
            return await Round(run, subject, rows.path, Failures(subject.name)).ask(pending[:1])


async def _ask_file(run: Run, subjects: Sequence[Subject], rows: RowFile) -> None:
    pending = {subject: dict.fromkeys(left) for subject in subjects if (left := announce(run.log, subject, rows))}
    if not pending:
        return
    for replica in run.replicas:
        replica.throttle.forget_times()
    total = len(subjects) * len(rows.questions)
    with progress("rows", total, total - sum(map(len, pending.values()))) as advance:
        rounds = [Round(run, subject, rows.path, Failures(subject.name), advance) for subject in pending]
        # A run that may stop at its limit on cost keeps its order, which makes any start of it a fair sample.
        may_reorder = subjects[0].is_on_vllm and run.budget.limit is None
        await _take_turns(rounds, _by_pictures(rows) if may_reorder else rows.episodes, pending)
        for this in rounds:
            await _finish(this)


def _by_pictures(rows: RowFile) -> list[Sequence[Question]]:
    firsts = (episode[0].row for episode in rows.episodes)
    pictures = [tuple(map(hash, row.images[:: row.meta.frames or 1])) for row in firsts]
    return [rows.episodes[place] for place in by_shared_pictures(pictures)]


async def _take_turns(
    rounds: Sequence[Round], episodes: Sequence[Sequence[Question]], pending: Mapping[Subject, Container[Question]]
) -> None:
    """Each model gets a few episodes in turn, whose images the server then encodes once for all.

    Turns grow only while they would leave the server idle. With long replies, or rows that fail, one turn takes all.
    """
    row, throttle = episodes[0][0].row, rounds[0].run.replicas[0].throttle
    least = max(1, TURN_PICTURES // max(1, len(row.images) // (row.meta.frames or 1)))
    done, count = 0, least
    while done < len(episodes):
        is_last = len(rounds) == 1 or row.meta.reply_tokens or any(this.is_failing for this in rounds)
        count = len(episodes) if is_last else max(count, throttle.limit // len(episodes[0]))
        turn, began = episodes[done : done + count], time.monotonic()
        for this in rounds:
            if not done:
                throttle.expect_slower()
            await this.ask(one for episode in turn for one in episode if one in pending[this.subject])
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
        this = Round(this.run, this.subject, this.data, this.failures, this.advance)
        await this.ask(again)
    for question, error in this.unlucky:
        this.failures.add(question, error)
    if this.gave_up:
        say(f"{GIVE_UP_AFTER} rows in a row failed, so the rest of {this.data} is not put to {this.subject.name}.")
    this.failures.sum_up()

"""Asks every question that the log has no answer to."""

from collections.abc import Container, Iterator, Mapping, Sequence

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
from eval_client.rounds import GIVE_UP_AFTER, Round, Run, Turn
from eval_client.subjects import check_unchanged
from eval_client.terminal import progress, say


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
    """vLLM gets each episode for all models at once, so that it encodes the images once.

    Any other server gets one model at a time: a plain `swift deploy` can answer with the wrong adapter when requests
    for two overlap.
    """
    async with connect(endpoint) as clients:
        replicas = [Replica(client, concurrency, timeout) for client in clients]
        run = Run(replicas, subjects, log, budget or Budget(Pricing(endpoint)), Oversight(log))
        if endpoint.is_hosted and len(subjects) > 1:
            for subject in subjects:
                await _ask_one_row(run, subject, files)
        for together in [subjects] if run.is_on_vllm else [[subject] for subject in subjects]:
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
            return await Round(run, rows.path, {subject: Failures(subject.name)}).ask([[(subject, pending[0])]])


async def _ask_file(run: Run, subjects: Sequence[Subject], rows: RowFile) -> None:
    """Rows that met only passing faults get another round, for as long as each round answers some."""
    pending = {subject: dict.fromkeys(announce(run.log, subject, rows)) for subject in subjects}
    if not (left := sum(map(len, pending.values()))):
        return
    for replica in run.replicas:
        replica.throttle.forget_times()
    failures, total = {subject: Failures(subject.name) for subject in subjects}, len(subjects) * len(rows.questions)
    episodes = _in_order(run, rows)
    with progress("rows", total, total - left) as advance:
        while pending:
            this = Round(run, rows.path, failures, advance)
            await this.ask(_turns(episodes, pending))
            pending = {}
            for subject, unlucky in this.unlucky.items():
                if subject in this.answered and subject not in this.given_up:
                    pending[subject] = dict.fromkeys(question for question, _ in unlucky)
                else:
                    for question, error in unlucky:
                        failures[subject].add(question, error)
            for name in (subject.name for subject in subjects if subject in this.given_up):
                say(f"{GIVE_UP_AFTER} rows in a row failed, so the rest of {rows.path} is not put to {name}.")
    for one in failures.values():
        one.sum_up()


def _in_order(run: Run, rows: RowFile) -> Sequence[Sequence[Question]]:
    """A run that may stop at its limit on cost keeps its order, which makes any start of it a fair sample."""
    if not run.is_on_vllm or run.budget.limit is not None:
        return rows.episodes
    firsts = (episode[0].row for episode in rows.episodes)
    pictures = [tuple(map(hash, row.images[:: row.meta.frames or 1])) for row in firsts]
    return [rows.episodes[place] for place in by_shared_pictures(pictures)]


def _turns(
    episodes: Sequence[Sequence[Question]], pending: Mapping[Subject, Container[Question]]
) -> Iterator[list[Turn]]:
    for episode in episodes:
        if turns := [(subject, one) for subject, some in pending.items() for one in episode if one in some]:
            yield turns

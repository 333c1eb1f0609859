"""Asks every question that the log has no answer to."""

import asyncio
import json
from collections.abc import Callable, Sequence

from eval_client.client import Client, connect
from eval_client.endpoints import Endpoint
from eval_client.errors import EvalError, RequestError, TransientError
from eval_client.log import AnswerLog, Subject
from eval_client.messages import chat_messages
from eval_client.questions import Question, RowFile
from eval_client.terminal import progress, say

DEFAULT_CONCURRENCY = 8
GIVE_UP_AFTER = 8  # rows in a row that failed all their attempts
CAUSES_SHOWN = 5


async def find_subjects(endpoint: Endpoint, names: Sequence[str]) -> list[Subject]:
    """The named models; with no names, a hosted API's default or all that a self-hosted server lists."""
    if endpoint.default_model:
        weights = dict.fromkeys(names or [endpoint.default_model], "hosted")
    else:
        async with connect(endpoint) as client:
            weights = await client.list_models()
    if not weights:
        raise EvalError(f"{endpoint.url} lists no models")
    if unknown := [name for name in names if name not in weights]:
        raise EvalError(f"{endpoint.url} has no model '{unknown[0]}'; it lists {', '.join(weights)}")
    settings = json.dumps(endpoint.settings, sort_keys=True)
    return [Subject(name, f"{endpoint.url} {weights[name]} {settings}") for name in dict.fromkeys(names or weights)]


def unanswered(log: AnswerLog, subject: Subject, rows: RowFile) -> list[Question]:
    """Where two criteria coincide, their rows are one question, and it is asked once."""
    return list(
        {question.digest: question for question in rows.questions if log.get(subject, question) is None}.values()
    )


async def ask_all(
    endpoint: Endpoint,
    subjects: Sequence[Subject],
    files: Sequence[RowFile],
    log: AnswerLog,
    concurrency: int = DEFAULT_CONCURRENCY,
) -> None:
    """One model at a time: a plain `swift deploy` can answer with the wrong adapter when requests for two overlap."""
    async with connect(endpoint) as client:
        for subject in subjects:
            for rows in files:
                await _ask_file(client, subject, rows, log, concurrency)


async def _ask_file(client: Client, subject: Subject, rows: RowFile, log: AnswerLog, concurrency: int) -> None:
    pending = unanswered(log, subject, rows)
    total = len(rows.questions)
    if not pending:
        say(f"{subject.name} on {rows.path}: all {total:,} rows are in {log.path} already")
        return
    say(f"Asking {subject.name} {len(pending):,} of the {total:,} rows in {rows.path}")
    queue = iter(pending)
    causes: set[str] = set()
    streak = 0

    async def work(advance: Callable[[int], None]) -> None:
        nonlocal streak
        for question in queue:
            try:
                messages = chat_messages(question.row.prompt, question.images)
                reply = await client.ask(subject.name, messages, question.row.meta.reply_tokens)
            except RequestError as error:
                if str(error) not in causes and len(causes) < CAUSES_SHOWN:
                    causes.add(str(error))
                    say(f"No answer to {question.row.meta.episode} under {question.row.meta.criterion}: {error}")
                streak += isinstance(error, TransientError)
                if streak >= GIVE_UP_AFTER:
                    raise EvalError(f"{client.endpoint.url} has stopped answering: {error}") from error
            else:
                streak = 0
                log.add(subject, rows.path, question, reply)
            advance(1)

    try:
        with progress("rows", total, total - len(pending)) as advance:
            async with asyncio.TaskGroup() as workers:
                for _ in range(min(concurrency, len(pending))):
                    workers.create_task(work(advance))
    except ExceptionGroup as group:
        raise group.exceptions[0] from None

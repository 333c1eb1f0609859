"""A receipt for each batch that is at the provider, kept until its replies are in the log."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ccicl_core.errors import EvalError
from eval_client.journal import Journal, LogRecord
from eval_client.log.answer_log import AnswerLog, Asked, Subject
from eval_client.questions.question import QuestionSet


class BatchRequest(BaseModel):
    asked: Asked
    choices: Sequence[str] | None = None
    words: tuple[str, str] | None = None
    settings: dict[str, Any] | None = None  # as they were sent


class Receipt(LogRecord):
    """It says all that the log needs, so any later command can collect the batch, whatever rows it is given."""

    url: str
    file: str
    batch: str | None = None  # None until the provider has confirmed it
    items: list[BatchRequest]

    @property
    def subject(self) -> Subject:
        return Subject(self.items[0].asked.model, self.items[0].asked.identity)

    def path(self, out: Path) -> Path:
        return out / "batches" / f"{hashlib.sha256(self.file.encode()).hexdigest()[:16]}.json"

    def store(self, out: Path) -> None:
        _journal(self.path(out)).write_whole([self])


def _journal(path: Path) -> Journal[Receipt]:
    return Journal(path, Receipt, "a batch's receipt")


def open_receipts(out: Path, url: str) -> list[Receipt]:
    paths = sorted((out / "batches").glob("*.json"))
    return [receipt for path in paths for receipt in _journal(path).read() if receipt.url == url]


def keys_in_batches(out: Path, url: str) -> set[str]:
    return {item.asked.key for receipt in open_receipts(out, url) for item in receipt.items}


def refuse_to_pay_twice(log: AnswerLog, url: str, subjects: Sequence[Subject], files: Sequence[QuestionSet]) -> None:
    keys = {key for key in keys_in_batches(log.out, url) if key not in log}
    if keys and any(
        subject.key(question) in keys for subject in subjects for rows in files for question in rows.questions
    ):
        raise EvalError(
            f"some of these rows are in a batch that is paid for ({log.out / 'batches'}); add --batch to collect it"
        )

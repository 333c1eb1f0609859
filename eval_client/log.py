"""The answer log: one line per reply, appended as it arrives. Scores come from the log alone."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from eval_client.client import Reply
from eval_client.errors import EvalError
from eval_client.questions import Question

LOG_FORMAT = 1
LOG_NAME = "answers.jsonl"


@dataclass(frozen=True)
class Subject:
    """A model under test. Its logged answers count again only for the same name and the same identity."""

    name: str
    identity: str  # the server, weights and settings, as far as they are known

    def key(self, question: Question) -> str:
        return hashlib.sha256(json.dumps([self.name, self.identity, question.digest]).encode()).hexdigest()[:32]


class _Line(BaseModel):
    format: int
    key: str
    model: str
    identity: str
    data: str
    episode: str
    criterion: str
    truth: str
    reply: str
    refused: bool
    cut_off: bool
    reply_model: str | None


class AnswerLog:
    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path = path
        self._file = file
        self._replies: dict[str, Reply] = {}
        file.seek(0)
        for number, text in enumerate(file, 1):
            try:
                line = _Line.model_validate_json(text)
            except ValidationError as error:
                if not text.endswith(b"\n") and b'{"format":'.startswith(text[:10]):
                    file.truncate(file.tell() - len(text))  # cut off by a kill or a full disk; it is asked again
                    break
                raise EvalError(f"{path}, line {number}: not an answer; remove it, or choose another --out") from error
            if line.format != LOG_FORMAT:
                raise EvalError(f"{path}, line {number}: this release reads format {LOG_FORMAT}; upgrade ccicl")
            self._replies[line.key] = Reply(line.reply, line.refused, line.cut_off, line.reply_model)
            if not text.endswith(b"\n"):
                file.write(b"\n")
                break

    def get(self, subject: Subject, question: Question) -> Reply | None:
        return self._replies.get(subject.key(question))

    def add(self, subject: Subject, data: Path, question: Question, reply: Reply) -> None:
        line = _Line(
            format=LOG_FORMAT,
            key=subject.key(question),
            model=subject.name,
            identity=subject.identity,
            data=str(data),
            episode=question.row.meta.episode,
            criterion=question.row.meta.criterion,
            truth=question.row.answer,
            reply=reply.text.encode(errors="replace").decode(),  # JSON can carry half of a surrogate pair
            refused=reply.refused,
            cut_off=reply.cut_off,
            reply_model=reply.model,
        )
        try:
            self._file.write(f"{line.model_dump_json()}\n".encode())
            self._file.flush()
        except OSError as error:
            raise EvalError(f"{self.path}: cannot write: {error.strerror}") from error
        self._replies[line.key] = reply


@contextmanager
def open_log(out: Path) -> Iterator[AnswerLog]:
    if out.exists() and not out.is_dir():
        raise EvalError(f"{out}: not a folder; choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    path = out / LOG_NAME
    try:
        with FileLock(out / ".answers.lock", blocking=False), path.open("a+b") as file:
            yield AnswerLog(path, file)
    except Timeout as error:
        raise EvalError(f"{path}: another run is writing to it; wait, or choose another --out") from error

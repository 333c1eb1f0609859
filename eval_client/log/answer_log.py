"""The answer log: one line per reply, appended as it arrives. Scores come from the log's folder alone."""

import functools
import hashlib
import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from ccicl_core.chat.probe import Probe
from ccicl_core.errors import EvalError
from ccicl_core.files import locked, with_slashes
from ccicl_core.terminal import printable, say
from eval_client.journal import Journal, LogRecord
from eval_client.log.retirements import Retirement, retirement_of
from eval_client.questions.question import Question, QuestionSet
from eval_client.questions.reply import Reply, names_the_same_model
from eval_client.questions.row_file import RowFile, store_rows

LOG_NAME = "answers.jsonl"


@dataclass(frozen=True)
class Subject:
    """A model under test. Its logged answers count again only for the same name and the same identity."""

    name: str
    identity: str  # the server, weights and settings, as far as they are known
    probe: Probe | None = field(default=None, compare=False)

    def key(self, question: Question) -> str:
        return hashlib.sha256(json.dumps([self.name, self.identity, question.digest]).encode()).hexdigest()[:32]

    @property
    def is_on_vllm(self) -> bool:
        return bool(re.match(r'\S+ vllm |\["vLLM"', self.identity))

    @property
    def retirement(self) -> Retirement | None:
        """None for a model on the user's own server, whatever it is called there."""
        return None if re.match(r"\[|py:|\S+ (vllm|swift)\b", self.identity) else retirement_of(self.name)

    def is_not(self, named: str | None) -> bool:
        """Whether a reply names another model. `swift deploy` names the base model whichever adapter answered."""
        is_on_swift = re.match(r'\S+ swift\b|\["swift', self.identity)
        return bool(named and not is_on_swift and not names_the_same_model(self.name, named))


_is_stray = functools.lru_cache(maxsize=100)(Subject.is_not)


class Asked(LogRecord):
    """All that a line says before the reply has come."""

    key: str
    model: str
    identity: str
    data: str
    episode: str
    criterion: str
    truth: str
    images: list[str] | None = None
    meta: dict[str, Any] | None = Field(default=None, exclude_if=lambda meta: meta is None)  # the user's own keys

    @classmethod
    def of(cls, subject: Subject, data: Path, question: Question) -> Self:
        return cls(
            key=subject.key(question),
            model=subject.name,
            identity=subject.identity,
            data=data.as_posix(),
            episode=question.episode,
            criterion=question.criterion,
            truth=question.truth,
            images=[printable(with_slashes(image)) for image in question.images],
            meta=dict(question.own_meta) if question.own_meta else None,
        )


class _AnswerLine(Asked):
    reply: str
    refused: bool
    cut_off: bool
    reply_model: str | None
    reasoning: str | None = None
    logprobs: dict[str, float] | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    cache_write_tokens: int | None = None
    doubt: str | None = None


class EvaluationRecord(LogRecord):
    """A model was put to a file's rows, of which the folder holds a copy."""

    model: str
    identity: str
    data: str
    rows: str = Field(pattern="^[0-9a-f]+$")
    episodes: list[str] | None = None  # those that were sampled, if not all
    doubt: str | None = Field(default=None, exclude_if=lambda doubt: doubt is None)  # about the rows


class WeightsRecord(LogRecord):
    """What a self-hosted model's identity stands for. A later line for the same identity replaces an earlier one."""

    model: str
    identity: str
    servers: list[str]  # each replica's URL, what it says of the weights, and the settings
    probe: Probe | None
    changed: bool = False  # while the model was being asked
    unchecked: bool = False  # It was asked, and no probe has been compared since.
    same_as: str | None = None  # the base model, if this is an adapter that the probes cannot tell from it


class AnswerLog:
    """As read from `out`, which need not exist. `open_log` gives one that can be written to."""

    def __init__(self, out: Path, *, keep_reasoning: bool = False) -> None:
        _check_folder(out)
        self._keeps_reasoning = keep_reasoning  # It can be long, and no score needs it.
        self.out, self.path = out, out / LOG_NAME
        self._answers = Journal(self.path, _AnswerLine, "an answer")
        self._evaluations = Journal(out / "evaluations.jsonl", EvaluationRecord, "an evaluation")
        self._probes = Journal(out / "probes.jsonl", WeightsRecord, "a probe")
        self._stored: set[str] = set()
        self._replies: dict[str, Reply] = {}
        self.strays: dict[Subject, dict[str, str]] = defaultdict(dict)  # by key, the other model that a reply names
        self.counts: Counter[Subject] = Counter()
        self.sources: dict[tuple[Subject, str], None] = {}  # each subject with a data file, in the log's order
        for line in self._answers.read():
            self._remember(line)
        self.evaluations = list(self._evaluations.read())
        self.weights = {Subject(record.model, record.identity): record for record in self._probes.read()}

    def get(self, subject: Subject, question: Question) -> Reply | None:
        return self._replies.get(subject.key(question))

    def __contains__(self, key: str) -> bool:
        return key in self._replies

    def add(self, subject: Subject, data: Path, question: Question, reply: Reply) -> None:
        self.append(Asked.of(subject, data, question), reply)

    def append(self, asked: Asked, reply: Reply) -> None:
        fields = asdict(reply)
        line = _AnswerLine(**vars(asked), reply=fields.pop("text"), reply_model=fields.pop("model"), **fields)
        self._answers.append(line)
        self._remember(line)

    def pass_over(self, keys: Iterable[str]) -> None:
        """Their rows count as unanswered. The lines stay in the file."""
        for key in keys:
            self._replies.pop(key, None)

    def sync(self) -> None:
        self._answers.sync()

    def rows_path(self, fingerprint: str) -> Path:
        return self.out / "rows" / f"{fingerprint}.jsonl"

    def add_evaluation(self, subject: Subject, rows: RowFile, sample: RowFile | None = None) -> None:
        if rows.fingerprint not in self._stored:  # Even if it is there, as it may be damaged.
            store_rows(rows, self.rows_path(rows.fingerprint))
            self._stored.add(rows.fingerprint)
        record = EvaluationRecord(
            model=subject.name,
            identity=subject.identity,
            data=rows.path.as_posix(),
            rows=rows.fingerprint,
            doubt=rows.doubt,
        )
        record.episodes = sample.names if sample and len(sample.episodes) < len(rows.episodes) else None
        earlier = [other for other in self.evaluations if (other.model, other.data) == (record.model, record.data)]
        if earlier[-1:] != [record]:
            self._evaluations.append(record)
            self.evaluations.append(record)

    def add_weights(self, weights: WeightsRecord) -> None:
        subject = Subject(weights.model, weights.identity)
        if self.weights.get(subject) != weights:
            self._probes.append(weights)
            self.weights[subject] = weights

    def mark(self, subject: Subject, **doubts: bool) -> None:
        """Sets `changed` or `unchecked`, if the subject's weights are on record."""
        if known := self.weights.get(subject):
            self.add_weights(known.model_copy(update=doubts))

    @contextmanager
    def writing(self) -> Iterator[Self]:
        with ExitStack() as stack:
            for journal in (self._answers, self._evaluations, self._probes):
                stack.callback(journal.close)
                journal.open()
            yield self

    def _remember(self, line: _AnswerLine) -> None:
        subject = Subject(line.model, line.identity)
        self.counts[subject] += 1
        self.sources[subject, line.data] = None
        if line.reply_model and _is_stray(subject, line.reply_model):
            self.strays[subject][line.key] = sys.intern(line.reply_model)
        elif line.key in self._replies:
            self.strays[subject].pop(line.key, None)
        reasoning = line.reasoning if self._keeps_reasoning else None
        said = line.reply, line.refused, line.cut_off, line.reply_model, reasoning, line.logprobs
        counted = line.input_tokens, line.output_tokens, line.cost, line.cache_write_tokens
        self._replies[line.key] = Reply(*said, *counted, line.doubt and sys.intern(line.doubt))


@contextmanager
def open_log(out: Path) -> Iterator[AnswerLog]:
    _check_folder(out)
    with locked(out / ".answers.lock", EvalError), AnswerLog(out).writing() as log:
        yield log


def _check_folder(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise EvalError(f"{out}: not a folder; choose another --out")


def unanswered(log: AnswerLog, subject: Subject, rows: QuestionSet) -> list[Question]:
    """Where two criteria coincide, their rows are one question, and it is asked once."""
    return list({question.digest: question for question in rows.questions if subject.key(question) not in log}.values())


def announce(log: AnswerLog, subject: Subject, rows: QuestionSet) -> list[Question]:
    """Gives the unanswered questions, and tells the user how many there are."""
    pending, total = unanswered(log, subject, rows), len(rows.questions)
    if pending:
        say(f"Asking {subject.name} {len(pending):,} of the {total:,} rows in {rows.path}")
    else:
        say(f"{subject.name} on {rows.path}: all {total:,} rows are in {log.path} already")
    return pending

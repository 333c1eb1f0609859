"""What a report is made of: each entry is one model on one file of rows, and a study is the entries of one table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ccicl.experiments.plans.plan import Tuning, Variant
from ccicl.experiments.record import Named
from ccicl_core.commands import FUNCTION
from ccicl_core.vision.methods import METHODS
from data_prep.manifest import Manifest
from eval_client.log.answer_log import AnswerLog, Subject
from eval_client.questions.question import Question
from eval_client.questions.reply import Reply
from eval_client.questions.row_file import RowFile
from eval_client.scoring.control_findings import ControlFinding, control_findings
from eval_client.scoring.results import Result, logged_result


@dataclass(frozen=True, eq=False)
class Answers:
    log: AnswerLog
    subject: Subject
    rows: RowFile
    folder: Path | None  # of the built data, if it is still there

    @cached_property
    def result(self) -> Result:
        return logged_result(self.log, self.subject, self.rows)

    def reply(self, question: Question) -> Reply | None:
        return self.log.get(self.subject, question)


@dataclass(frozen=True)
class Entry:
    model: Named
    data: Named
    variant: Variant
    adapter: Tuning | None = None
    trained_on: Named | None = None  # unknown for an adapter from plain swift
    answers: Answers | None = None
    controls: Sequence[Answers] = ()
    adapter_folder: Path | None = None
    manifest: Manifest | None = field(default=None, compare=False)
    error: str | None = None
    run: Path | None = None  # the log's folder

    @property
    def _own_form(self) -> list[str]:
        if not self.answers:
            return []
        row = self.answers.rows.episodes[0][0].row
        worded = [f"wording: {row.meta.wording.name}"] if row.meta.wording else []
        # An adapter whose recipe has turns is always asked in turns, and stands beside the others.
        in_turns = bool(row.earlier_turns) and not (self.adapter and self.adapter.recipe != "mct")
        return worded + ["zoomed"] * bool(row.meta.zoomed_query) + ["in turns"] * in_turns

    @property
    def wording(self) -> str | None:
        """The name of its rows' wording, and whether they are zoomed or in turns. None if they are as usual."""
        return ", ".join(self._own_form).removeprefix("wording: ") or None

    @property
    def form(self) -> tuple[Variant, str | None]:
        return self.variant, self.wording

    @property
    def form_words(self) -> list[str]:
        """How its rows differ from the paper's usual ones."""
        return [*self.variant.words, *self._own_form]

    @property
    def result(self) -> Result | None:
        """None until an episode is whole."""
        return self.answers.result if self.answers and self.answers.result.outcomes else None

    @property
    def is_method(self) -> bool:
        """Whether it is one of the methods that run without a language model."""
        return self.model.title in METHODS and not self.model.stands_for

    @property
    def is_function(self) -> bool:
        return bool(self.answers and self.answers.subject.identity.startswith(FUNCTION))

    @property
    def is_in_domain(self) -> bool:
        return self.trained_on is None or self.trained_on.role == self.data.role

    @property
    def adapter_name(self) -> str:
        if not self.adapter:
            return self.model.title if self.is_function else "Base"
        words = Variant(shots=self.adapter.shots, criteria=self.adapter.criteria).words
        return f"{self.adapter.name} ({', '.join(words)})" if words else self.adapter.name

    @property
    def setting(self) -> str:
        return f"{self.adapter_name} on {self.trained_on.label}" if self.trained_on else self.adapter_name

    @property
    def label(self) -> str:
        return f"{self.model.label} + {self.setting}" if self.adapter else self.model.label

    @property
    def data_label(self) -> str:
        return ", ".join([self.data.label, *self.form_words])

    @cached_property
    def reading(self) -> ControlFinding | None:
        found = control_findings([self.result, *(answers.result for answers in self.controls)]) if self.result else []
        return found[0] if found else None


@dataclass(frozen=True)
class Study:
    name: str
    title: str
    entries: Sequence[Entry]
    names_training: bool = True  # If not, an adapter's line holds for each data set the one that was trained on it.
    figure: str | None = None  # the kind of chart that it is about
    is_left_over: bool = False  # It holds what a log has beside its plans.
    repeats: tuple[str, str] | None = None  # the name and title of the plan, if this is one of its seeds


Scored = tuple[Entry, Result]


def distinct(studies: Iterable[Study]) -> list[Scored]:
    """Plans share cells. Of those with the same labels, the one with the most episodes stands. They come by model."""
    found: dict[tuple[str, str], Scored] = {}
    for entry in (entry for study in studies for entry in study.entries):
        earlier = found.get(key := (entry.label, entry.data_label))
        if entry.result and (not earlier or len(entry.result.outcomes) > len(earlier[1].outcomes)):
            found[key] = entry, entry.result
    models = list(dict.fromkeys(entry.model.label for entry, _ in found.values()))
    return sorted(found.values(), key=lambda pair: (pair[0].is_method, models.index(pair[0].model.label)))


def plain_ones(scored: Iterable[Scored]) -> list[Scored]:
    """Without the controls and the multiple-choice benchmarks."""
    return [(entry, result) for entry, result in scored if not result.control and not result.is_multiple_choice]


def fullest(scored: Iterable[Scored]) -> Scored:
    return max(scored, key=lambda pair: len(pair[1].outcomes))

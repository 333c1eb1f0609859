"""Speaks up while a run goes on, when its replies are not what the user is paying or waiting for."""

from collections import Counter
from dataclasses import dataclass, field

from ccicl_core.errors import EvalError
from ccicl_core.terminal import say
from eval_client.log.answer_log import AnswerLog, Subject
from eval_client.questions.question import Question
from eval_client.questions.reply import Reply

WARN_AFTER, STOP_AFTER = 20, 200  # of a model's first replies, if none of them gives an answer
NAMES_SHOWN = 20


@dataclass
class ReplyChecks:
    log: AnswerLog
    _named: set[tuple[Subject, str | None]] = field(default_factory=set)
    _unreadable: Counter[Subject] = field(default_factory=Counter)

    def note(self, subject: Subject, question: Question, reply: Reply) -> None:
        """Call this once the reply is in the log."""
        if (subject, reply.model) not in self._named and len(self._named) < NAMES_SHOWN and subject.is_not(reply.model):
            self._named.add((subject, reply.model))
            say(f"Warning: {subject.name} was asked for, and the reply names {reply.model}.")
        count = self.log.counts[subject]
        if count > STOP_AFTER or reply.answer(question.choices, question.words):
            return
        self._unreadable[subject] += 1
        if self._unreadable[subject] == count:
            last = "was ended by the token cap (--max-tokens)" if reply.cut_off else f"reads {reply.text[:80]!r}"
            problem = f"none of the first {count} replies of {subject.name} gives an answer; the last {last}."
            if count == WARN_AFTER:
                say(f"Warning: {problem}")
            if count == STOP_AFTER and reply.cost:
                raise EvalError(f"{problem} The same command goes on regardless.")

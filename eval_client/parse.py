"""Reads Yes or No, or an option's letter, from a reply. One that gives none, or several, is None: never a guess."""

import re
from collections.abc import Sequence

from data_prep.rows import Label

_THINKING = re.compile(r"\A.*</think>|<think>.*\Z", re.DOTALL)
_DRESS = re.compile(r"<\|?\w{1,30}\|?>|[*_`#\"'“”\[\]{}\r]")
_BOTH = re.compile(r"\b(?:yes|no)(?: ?/ ?|,? (?:or |and )?)(?:yes|no\b(?! \w))")
# A bare "no" must end its clause or deny a flaw, since "no idea" and "no way to tell" are not answers.
_DENIAL = r" (?:there\b|(?:\w+ )?(?:anomal|abnormal|defect|damage|flaw))"
_WORD = rf"(yes\b(?!\?)|no(?= {{0,4}}(?:$|[\n.,!:;(\u2013\u2014]|- )|{_DENIAL}))"
_STATED = rf"answer(?: is:?|:)\s{{0,4}}{_WORD}"

# In order of trust. The first that finds anything decides, and what it finds must agree.
_READINGS = [
    [rf"\bfinal {_STATED}"],
    [r"\A(yes|no)[.!]? *(?:\n|\Z)"],  # on a line of its own; a base model may go on to invent more examples
    [rf"\A{_WORD}", rf"\b{_STATED}", r"[.\n]\s{0,4}(yes|no)[.!]?\Z"],
]
# A capital A also starts sentences, so a letter counts only where it is set off from the words after it.
_LETTER = r"\(?([A-Z])(?!,? ?(?:or|and|/) ?\(?[A-Z]\b|, [A-Z]\b)(?=[.,:;)\n]| is\b| - | \(|\Z)"
_CHOSEN = rf"(?i:answer|option|choice)(?: is:?|:)\s{{0,4}}(?i:option )?{_LETTER}"
_CHOICE_READINGS = [
    [rf"(?i:\bfinal ){_CHOSEN}"],
    [r"\A\(?([A-Za-z])[.)]?\Z"],
    [rf"\A(?i:option )?{_LETTER}", rf"\b{_CHOSEN}"],
]


def parse_answer(reply: str) -> Label | None:
    text = _BOTH.sub("?", _DRESS.sub("", _THINKING.sub("", reply)).lower()).strip()
    word = _first_reading(text, _READINGS)
    return "Yes" if word == "yes" else "No" if word == "no" else None


def parse_choice(reply: str, letters: Sequence[str]) -> str | None:
    letter = (_first_reading(_DRESS.sub("", _THINKING.sub("", reply)).strip(), _CHOICE_READINGS) or "").upper()
    return letter if letter and letter in letters else None


def _first_reading(text: str, readings: Sequence[Sequence[str]]) -> str | None:
    for patterns in readings:
        if found := {word for pattern in patterns for word in re.findall(pattern, text)}:
            return None if len(found) > 1 else str(found.pop())
    return None

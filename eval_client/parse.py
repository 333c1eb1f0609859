"""Reads Yes or No from a reply. A reply that gives neither, or both, is None: it is never taken for No."""

import re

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


def parse_answer(reply: str) -> Label | None:
    text = _BOTH.sub("?", _DRESS.sub("", _THINKING.sub("", reply)).lower()).strip()
    for patterns in _READINGS:
        if words := {word for pattern in patterns for word in re.findall(pattern, text)}:
            return None if len(words) > 1 else "Yes" if words == {"yes"} else "No"
    return None

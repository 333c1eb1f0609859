"""Reads Yes or No from a reply. A reply that gives neither, or both, is None: it is never taken for No."""

import re

from data_prep.rows import Label

_THINKING = re.compile(r"\A.*</think>|<think>.*\Z", re.DOTALL)
_DRESS = re.compile(r"[*_`#>\"'“”\[\]()]")
_BOTH = re.compile(r"\b(?:yes|no)\s?(?:/|,?\s?(?:or|and)\b)\s?(?:yes|no)\b")
# A bare "no" must end its clause, since "no idea" and "no way to tell" are not answers.
_WORD = r"(yes\b|no(?=[ \t]*(?:$|\n|[.,!:;\u2013\u2014]|- )|\s(?:anomal|abnormal|there\b)))"
_STATED = re.compile(rf"\banswer(?: is)?\s{{0,4}}:?\s{{0,4}}{_WORD}")
_OPENING = re.compile(rf"\A{_WORD}")
_CLOSING = re.compile(r"[.\n]\s{0,4}(yes|no)[.!]?\Z")


def parse_answer(reply: str) -> Label | None:
    text = _BOTH.sub("?", _DRESS.sub("", _THINKING.sub("", reply)).lower()).strip()
    # A stated answer is the last word on the matter. Otherwise the opening and the closing must not disagree.
    words = set(_STATED.findall(text)[-1:] or _OPENING.findall(text) + _CLOSING.findall(text))
    if len(words) != 1:
        return None
    return "Yes" if words == {"yes"} else "No"

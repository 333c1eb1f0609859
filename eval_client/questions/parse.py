"""Reads Yes or No, or an option's letter, from a reply. One that gives none, or several, is None: never a guess.

An export carries this file to other harnesses, so it imports nothing of ours.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Label = Literal["Yes", "No"]
Words = tuple[str, str]  # for Yes and for No

_TAG = "(?:(?:seed:)?think|thinking|thoughts?|reasoning)"
_OPENS = rf"\[THINK]|(?i:[<\u25c1]{_TAG}[>\u25b7]|<\|(?:begin_of_thought|start_thinking)\|>|<\|channel\|>analysis)"
_CLOSES = rf"\[/THINK]|(?i:[<\u25c1]/{_TAG}[>\u25b7]|<\|(?:end_of_thought|end_thinking)\|>|<\|channel\|>final)"
_THINKING = re.compile(rf"(?:{_OPENS}).*?(?:{_CLOSES}|\Z)", re.DOTALL)
_THINKING_FROM_THE_START = re.compile(rf"\A.*(?:{_CLOSES})", re.DOTALL)  # The chat template wrote its opening tag.
_MARKED = re.compile(r"<answer>|\\boxed\b|<\|begin_of_box\|>|\bfinal_answer\"?:")
_DRESS = re.compile(
    r"</?\|?\w{1,30}\|?>|\\(?:text|math)(?:bf|rm)?\b|\\[()\[\]]|```\w*\n|(?m:^> ?)"
    r"|[*_`#$\"'“”\u2018\u2019\[\]{}\r\u2700-\u27bf\ufe0f]"
)
_WIDE = str.maketrans({"\uff1a": ":", "\u3002": ".", "\uff0c": ",", "\u00a0": " "})
_LEAD = r"(?:answer|verdict|conclusion)(?: (?:to|for) [\w ]{1,40}?)?(?: is:?| ?[:=\n-])\s{0,4}"
_FINAL = r"\bfinal (?:answer|verdict)(?: is:?| ?[:=-])?\s{0,4}"

# A Yes or No that is not the reply's own: an example's label, a supposition, or the prompt's "Yes or No".
_EXAMPLE = (
    r"(?:(?:example|shot|reference)s? \d{1,2}s?|(?:first|second|third|last) (?:examples?|shot|reference)"
    r"|(?:first|second|third) (?:image|picture))"
)
_NOT_ITS_OWN = re.compile(
    rf"\b(?:{_EXAMPLE}(?:: |:? \(?answer(?: is|:) )|(?:in|for) (?:the )?{_EXAMPLE},? the answer is "
    rf"|answer (?:to|for) (?:the )?{_EXAMPLE} is |(?:if|whether|cannot say that) the answer is )(?:yes|no)\b"
    rf"|\b{_EXAMPLE} (?:is|was|has) (?:\w{{1,20}} ?){{1,2}}: (?:yes|no)\b"
    rf"|\b(?:yes|no),? (?:for|in|to) (?:the )?(?:{_EXAMPLE}|examples|shots)"
    r"|\b(?:yes|no)(?: ?/ ?|,? (?:or |and )?)(?:(?:final )?answer: )?(?:yes|no\b(?! \w))"
)
# "No, I cannot help with that" refuses, while "No, I cannot see a crack" answers.
_DECLINES = re.compile(
    r"\Ano\W{1,3}[^.\n]{0,40}?\b(?:sorry|not sure|unsure|not certain|i(?:m| am)? (?:(?:dont|do not) (?:know|have)"
    r"|must decline|(?:cant|cannot|can not|wont|will not|unable to|not able to) "
    r"(?!(?:see|find|detect|spot|identify|discern|observe) (?!(?:\w+ )?(?:image|picture|photo)))))"
    r"|\A(?:i[ \w]{0,4} sorry\W{1,2}(?:but )?)?i (?:cant|cannot) (?:help|assist)\b(?s:.*)"
)
# A bare "no" must end its clause, since "no idea" and "no way to tell" are not answers.
_WORD = r"(yes\b(?!\?)|no(?= {0,4}(?:$|[\n.,!:;()\u2013\u2014]|- )| there\b| the\b| it (?:is|does|looks)\b))"
_NO_SOMETHING = r"no(?= (?!way|idea|clue|one|answer|comment|image|means|doubt))"
_FLAW = r"(?:(?:signs?|evidence) of )?(?:anomal|abnormal|defect|damage|flaw|disease|crack|scratch|issue)"
# "No anomaly" answers. "No major defects, but..." and "No defects at the top" have yet to.
_DENIAL = (
    rf"({_NO_SOMETHING})(?: {_FLAW}| \w+ {_FLAW})"
    r"(?!\w*\?|\w* \w\w the (?:top|bottom|left|right|upper|lower|first))"
)
_SOME_FLAWS = re.compile(rf"\bno (?!{_FLAW})\w+ {_FLAW}")
_UP_TO_A_HEDGE = re.compile(r"\A.*\b(?:but|however|though|although|except)\b", re.DOTALL)
# An opening denial may be about the examples, or be taken back by what follows.
_ELSEWHERE = re.compile(
    rf"\A[^.\n]*?\b(?:in|on|for|among) (?:\w{{1,20}} ){{0,3}}(?:{_EXAMPLE}|examples?|shots?|references?|images)\b"
)
_DENIED = re.compile(r"\b(?:no|not|\w{2,6}nt|cannot|without|free of|nor|unlike)\b(?:(?!\bbut\b)[^.;:\n])*")
_FOUND = re.compile(rf"\b(?:{_FLAW}|broken|hole|stain|dent|chip|tear|torn|missing|bent|but\b|however|except)")
_ONE_SENTENCE = re.compile(
    r"(?:there (?:is|are)|i see|the image (?:shows|has)) (no|an?) (?:(?:visible|obvious|clear|apparent) )?"
    r"(?:anomaly|anomalies|abnormality|abnormalities|defects?|damage)(?: present| visible)?(?: in th(?:e|is) \w+)?\.?"
)

# A capital A also starts sentences, so a letter counts only where it is set off from the words after it.
_IS_RIGHT = r" is (?:the )?(?:right|correct|best|answer)\b"
_LETTER = (
    r"\(?([A-Z])(?!\)?,? ?(?:or|and|/) ?\(?[A-Z]\b|, [A-Z]\b)"
    rf"(?=\.(?!I\.)|[,:;)\n]|{_IS_RIGHT}| - | \(| because\b| since\b| as (?:it|the|there|this|shown)\b|\Z)"
    r"(?![.:)]{0,2} (?:is|seems|would be|does|can) ?(?:not|nt|incorrect|wrong|false|unlikely)\b)"
)
_CHOSEN = r"(?i:(?:answer|option|choice)(?: is:?| would be|:)|i (?:would )?(?:choose|pick))\s{0,4}(?i:option )?"


@dataclass(frozen=True)
class _Readings:
    """Where a reply may give its answer, the most trusted first. Each pattern captures the answer alone."""

    final: str
    alone: str  # on the first line; a base model may go on to invent more examples, with their answers
    opening: str
    closing: str
    stated: str
    implied: str


_YES_OR_NO = _Readings(
    final=rf"{_FINAL}(?:{_WORD}|({_NO_SOMETHING}))",
    alone=r"\A(yes|no)[.!]? *(?:\n|\Z)",
    opening=rf"\A\(?(?:answer: ?|assistant: ?|- )?{_WORD}",
    closing=(
        rf"(?:[.?\n]\s{{0,4}}|\b(?:so|thus|therefore|hence|examples,|i (?:would )?say|answer would be)[,:]? |\b{_LEAD})"
        r"(yes|no)[.!]?\Z|[.\n]\s{1,4}(yes|no), (?:there|it|the|this)\b[^.\n]{0,200}\.?\Z"
    ),
    stated=rf"\b{_LEAD}(?:{_WORD}|{_DENIAL})",
    implied=rf"\A{_DENIAL}|: (yes|no)[.!]?(?=\n|\Z)",
)
_LETTERS = _Readings(
    final=rf"(?i:{_FINAL}(?:option )?){_LETTER}",
    alone=r"\A(?i:answer: ?)?\(?([A-Za-z])[.)]?\Z",
    # A reply that goes through the options one by one has not chosen the first.
    opening=(
        r"\A(?!(?i:option )?\(?A\b(?s:.*)(?:\n\(?B[.:)] \w|\(B\)|\b(?i:option) B\b|[.;] B[.:)] \w))"
        rf"(?i:option )?{_LETTER}"
    ),
    closing=rf"(?:\n\s{{0,4}}|\b(?i:(?:{_LEAD}|so,? )(?:option )?))\(?([A-Z])\)?\.?\Z"
    r"|(?i:\banswer(?: is:?|:) {0,4}\(?([a-z])\)?\.?\Z)",
    stated=rf"\b{_CHOSEN}{_LETTER}|\b([A-Z]){_IS_RIGHT}",
    implied=rf"(?m)^{_LETTER}[.)] \w(?![^\n]*(?:\([A-Z]\)|[.;] [A-Z][.:)] \w))",
)


def read_answer(
    reply: str, choices: Sequence[str] | None, words: Words | None = None, *, cut_off: bool = False
) -> str | None:
    if words:
        return parse_words(reply, words, cut_off=cut_off)
    return parse_choice(reply, choices, cut_off=cut_off) if choices else parse_answer(reply, cut_off=cut_off)


def parse_answer(reply: str, *, cut_off: bool = False) -> Label | None:
    text = _DECLINES.sub("?", _NOT_ITS_OWN.sub("?", _undressed(reply).lower()))
    text = _UP_TO_A_HEDGE.sub(lambda before: _SOME_FLAWS.sub("?", before[0]), text)
    if re.match(_DENIAL, text) and (_ELSEWHERE.match(text) or _FOUND.search(_DENIED.sub("", text))):
        text = f"? {text}"
    word = _read(text, _YES_OR_NO, cut_off)
    if not word and not cut_off and (sentence := _ONE_SENTENCE.fullmatch(text)):
        word = "no" if sentence[1] == "no" else "yes"
    return "Yes" if word == "yes" else "No" if word == "no" else None


def parse_choice(reply: str, letters: Sequence[str], *, cut_off: bool = False) -> str | None:
    letter = (_read(_undressed(reply), _LETTERS, cut_off) or "").upper()
    return letter if letter and letter in letters else None


def parse_words(reply: str, words: Words, *, cut_off: bool = False) -> Label | None:
    """For a spec's own answer words. Those may be common in a sentence, so one counts only where it stands apart."""
    text, (yes, no) = _undressed(reply).lower(), (word.lower() for word in words)
    either = "|".join(map(re.escape, sorted((yes, no), key=len, reverse=True)))
    word, never = rf"({either})(?=[.!,;:] |[.!]? *(?:\n|\Z))", "(?!)"
    is_torn = len(set(re.findall(rf"\b(?:{either})\b", text))) > 1
    readings = _Readings(
        final=rf"{_FINAL}{word}",
        alone=rf"\A(?:{_LEAD})?({either})[.!]? *(?:\n|\Z)",
        opening=never if is_torn else rf"\A(?:{_LEAD})?{word}",
        closing=never if is_torn else rf"(?:[.\n]\s{{1,4}}|\n|\b{_LEAD})({either})[.!]?\Z",
        stated=never,
        implied=never,
    )
    found = _read(text, readings, cut_off)
    return "Yes" if found == yes else "No" if found == no else None


def _undressed(reply: str) -> str:
    said = _THINKING_FROM_THE_START.sub("", _THINKING.sub("", reply))
    return _DRESS.sub("", _MARKED.sub(" final answer: ", said).replace("</answer>", "\n")).translate(_WIDE).strip()


def _read(text: str, readings: _Readings, cut_off: bool) -> str | None:
    def found(pattern: str, where: str = text) -> list[str]:
        return [match[match.lastindex or 0].lower() for match in re.finditer(pattern, where)]

    if found(readings.final):
        last = found(readings.final, text[max(0, text.lower().rfind("final answer:")) :])
        return last[0] if len(set(last)) == 1 else None  # A model may correct itself.
    if alone := found(readings.alone):
        return alone[0]
    if cut_off:  # Reasoning that the token cap ended has no conclusion, and often quotes an example's label.
        answers = found(readings.opening) or found(readings.implied, text.partition("\n")[0])
    else:
        answers = found(readings.opening) + (found(readings.closing) or found(readings.stated))
        answers = answers or found(readings.implied)
    return answers[0] if len(set(answers)) == 1 else None

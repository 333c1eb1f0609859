"""Reads a place in a video: seconds, or a clock time."""

import re
from collections.abc import Iterable

_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)")
_NUMBER = re.compile(r"\+?(\d{0,9}(?:[.,]\d+)?|\d{1,3}(?:,\d{3})+\.\d+|\d{1,3}(?:\.\d{3})+,\d+)(?:s|sec|seconds)?")
_SCIENTIFIC = re.compile(r"\d+(?:[.,]\d+)?[eE][-+]?\d{1,2}")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that these cells are certain to use for decimals."""
    numbers = (_digits(cell) for cell in cells)
    certain = (number for number in numbers if number and not _MAYBE_THOUSANDS.fullmatch(number))
    return {marks[-1] for number in certain if (marks := re.findall("[.,]", number))}


def parse_seconds(text: str, marks: set[str]) -> float:
    """`marks` are the table's decimal marks, which tell whether 1,250 is a little over one or over a thousand."""
    if clock := _CLOCK.fullmatch(text):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    if _SCIENTIFIC.fullmatch(text):
        return float(text.replace(",", "."))
    if not (number := _digits(text)):
        raise ValueError(f"'{text[:40]}' is neither seconds, such as 75.5, nor a clock time, such as 1:15.5")
    if (unclear := _MAYBE_THOUSANDS.fullmatch(number)) and marks != {unclear[1]}:
        whole = re.sub("[.,]", "", number)
        raise ValueError(f"'{text}' could be {whole} seconds or a thousandth of that; write {whole}, or {number}0")
    return float(re.sub(r"[.,](?=.*[.,])", "", number).replace(",", "."))


def _digits(text: str) -> str:
    number = _NUMBER.fullmatch(re.sub(r"[\s'\u2019]", "", text))
    return number[1] if number else ""

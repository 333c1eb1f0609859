"""The one error that bad input raises."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # --help starts without pydantic.
    from pydantic import AfterValidator, ValidationError


class DataError(Exception):
    """A spec, source or row file cannot be used. The message names the file and the cause."""


def in_plain_words(error: "ValidationError") -> list[str]:
    wording = {"extra_forbidden": "unknown key", "missing": "missing", "model_type": "expected keys and values"}
    lines = []
    for problem in error.errors():
        where = ".".join(str(part) for part in problem["loc"])
        cause = wording.get(problem["type"], problem["msg"].removeprefix("Value error, "))
        lines.append(f"{where}: {cause}" if where else cause)
    return lines


def known_format(current: int) -> "AfterValidator":
    """Refuses a stored format's version unless it is the one that this release reads."""
    from pydantic import AfterValidator

    def check(value: int) -> int:
        if value != current:
            raise ValueError(f"this release reads format {current}, not {value}; upgrade ccicl")
        return value

    return AfterValidator(check)

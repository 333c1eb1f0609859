"""What all stored formats share: a version number, and plain words for what is wrong with a file."""

from pathlib import Path
from typing import TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from ccicl_core.errors import CciclError, DataError

M = TypeVar("M", bound=BaseModel)
_UPGRADE = "upgrade ccicl"


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Strict(Frozen):
    """For what people type, where an unknown key is probably a typing mistake."""

    model_config = ConfigDict(extra="forbid")


def known_format(current: int) -> AfterValidator:
    """Checks a model's `format` field. Make that the first field, so that its problem is the one reported."""

    def check(value: int) -> int:
        if value != current:
            raise ValueError(f"this release reads format {current}, not {value}; {_UPGRADE}")
        return value

    return AfterValidator(check)


def in_plain_words(error: ValidationError) -> list[str]:
    wording = {"extra_forbidden": "unknown key", "missing": "missing", "model_type": "expected keys and values"}
    lines = []
    for problem in error.errors():
        where = ".".join(str(part) for part in problem["loc"])
        cause = wording.get(problem["type"], problem["msg"].removeprefix("Value error, "))
        lines.append(f"{where}: {cause}" if where else cause)
    return lines


def why_unreadable(error: BaseException, problem: str, advice: str = "") -> str:
    """A file from a later release is not damaged, so it gets no advice but to upgrade."""
    cause = in_plain_words(error)[0] if isinstance(error, ValidationError) else str(error)
    return cause.rpartition(": ")[2] if _UPGRADE in cause else f"{problem}: {cause}. {advice}".strip()


def read_json(path: Path, kind: type[M], problem: str, advice: str = "", raises: type[CciclError] = DataError) -> M:
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise raises(f"{path}: {why_unreadable(error, problem, advice)}") from error

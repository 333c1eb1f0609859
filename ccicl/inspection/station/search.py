"""What to look for among the stored verdicts."""

import json
import re
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

from ccicl_core.vision.pictures import Side

Mark = Literal["ok", "reject", "dismissed"]
Taught = Mapping[str, Mapping[str, Side]]  # for each criterion that is served: the pictures' labels, by digest
MOST = 1000  # verdicts in a page
AMONG = "IN (SELECT value FROM json_each(?))"  # a list, given as JSON


def _moment(text: Any, info: ValidationInfo) -> datetime:
    """A day stands for all of it, and a time without a zone is the station's. In a URL, a + arrives as a space."""
    moment = datetime.fromisoformat(re.sub(r"(?<=:\d\d) (?=\d)|(?<=\.\d{3}) ", "+", str(text)))
    is_end_of_day = info.field_name == "until" and len(str(text)) <= len("2000-01-01")
    try:
        return (moment + is_end_of_day * timedelta(days=1, milliseconds=-1)).astimezone()
    except (OverflowError, OSError) as error:
        raise ValueError("it is too far from today") from error


Moment = Annotated[datetime, BeforeValidator(_moment)]


class Search(BaseModel):
    """Any other key is one of the caller's own fields, which must have just that value."""

    model_config = ConfigDict(extra="allow")

    path: str | None = Field(None, description="any part of it")
    text: str | None = Field(None, description="any part of the path, or of the caller's own fields")
    criterion: str | None = Field(None, description="its name, with or without the version")
    verdict: Side | None = None
    mark: Mark | Literal["waiting"] | None = Field(None, description="what a person said, or that it waits for one")
    since: Moment | None = None
    until: Moment | None = None
    before: int | None = Field(None, ge=0, lt=2**62, description="an id; give the last of a page to get the next")
    limit: int = Field(100, ge=1, le=MOST, description="of a page. The CSV has no limit.")

    def as_sql(self, taught: Taught) -> tuple[str, list[object]]:
        """A condition on the table `lookup`, and its values."""
        conditions = list(self._conditions(taught))
        return " AND ".join(["1", *(f"({sql})" for sql, *_ in conditions)]), [
            v for _, *each in conditions for v in each
        ]

    def _conditions(self, taught: Taught) -> Iterator[tuple[Any, ...]]:
        if self.path:
            yield r"path LIKE ? ESCAPE '\'", _holding(self.path)
        if self.text:
            yield r"path LIKE ? ESCAPE '\' OR own LIKE ? ESCAPE '\'", _holding(self.text), _holding(_in_json(self.text))
        if self.criterion:
            yield "name = ? OR title = ?", self.criterion, self.criterion
        if self.verdict:
            yield "verdict = ?", self.verdict
        for sign, moment in ((">=", self.since), ("<=", self.until)):
            if moment:
                yield f"at {sign} julianday(?)", moment.isoformat()
        if self.before is not None:
            yield "id < ?", self.before
        for key, value in (self.model_extra or {}).items():
            yield "instr(own, ?)", f'"{_in_json(key)}":"{_in_json(str(value))}"'
        if self.mark == "waiting":
            yield is_waiting(taught)
        elif self.mark:
            sql, *values = _is_taught(
                {n: [d for d in labels if labels[d] == self.mark] for n, labels in taught.items()}
            )
            yield f"mark = ? OR (mark IS NULL AND ({sql}))", self.mark, *values


def is_waiting(taught: Taught) -> tuple[Any, ...]:
    """A condition and its values."""
    sql, *values = _is_taught({name: list(labels) for name, labels in taught.items()})
    return f"is_flagged AND mark IS NULL AND name {AMONG} AND NOT ({sql})", json.dumps(list(taught)), *values


def _is_taught(digests: Mapping[str, list[str]]) -> tuple[Any, ...]:
    values = [value for name, own in digests.items() if own for value in (name, json.dumps(own))]
    return " OR ".join(["0", *[f"(name = ? AND digest {AMONG})"] * (len(values) // 2)]), *values


def _holding(text: str) -> str:
    return "%" + re.sub(r"[\\%_]", r"\\\g<0>", text) + "%"


def _in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]

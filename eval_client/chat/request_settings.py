"""What a user may choose about each request. Commands, plans, criteria and `evaluate` all take these."""

import json
from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, JsonValue, ValidationError, field_validator, model_validator

from ccicl_core.formats import Frozen, in_plain_words

MAX_EXTRA_BYTES = 10_000
_HAVE_FLAGS = {"temperature", "reasoning_effort", "max_tokens", "max_completion_tokens"}
_OURS = {"model", "messages", "stream", "n", "logprobs", "top_logprobs"}


class RequestSettings(Frozen):
    temperature: float | None = 0  # None leaves the field out. So does 0, for a model that refuses it.
    reasoning_effort: str | None = Field(default=None, pattern=r"^\w{1,20}$")
    max_tokens: int | None = None
    extra_body: dict[str, JsonValue] | None = None

    @field_validator("temperature", mode="before")
    @classmethod
    def _read_none(cls, value: Any) -> Any:
        return None if str(value).lower() == "none" else value

    @model_validator(mode="after")
    def _check_request(self) -> Self:
        if not 0 <= (self.temperature or 0) <= 2:
            raise ValueError("--temperature must be from 0 to 2")
        if self.max_tokens is not None and not 1 <= self.max_tokens <= 10**9:
            raise ValueError(f"--max-tokens must be from 1 to {10**9:,}")
        if len(json.dumps(extra := self.extra_body or {})) > MAX_EXTRA_BYTES:
            raise ValueError(f"--extra-body is over the limit of {MAX_EXTRA_BYTES:,} bytes")
        if taken := sorted(extra.keys() & (_HAVE_FLAGS | _OURS)):
            cause = "it has a setting of its own" if taken[0] in _HAVE_FLAGS else "ccicl relies on its own value"
            raise ValueError(f"--extra-body cannot set {taken[0]}: {cause}")
        return self

    @staticmethod
    def among(values: Mapping[str, Any]) -> "RequestSettings":
        """From flags or keywords, of which the others are passed over. Raises ValueError."""
        try:
            return RequestSettings.model_validate(values)
        except ValidationError as error:
            raise ValueError(in_plain_words(error)[0]) from error

    @staticmethod
    def given(flags: Mapping[str, Any]) -> dict[str, Any]:
        """Only those among the flags, checked. Raises ValueError."""
        return RequestSettings.among(flags).model_dump(exclude_unset=True)

    @property
    def request(self) -> "RequestSettings":
        """Without the fields that a subclass adds."""
        return RequestSettings.among(vars(self))

    @property
    def changes(self) -> dict[str, Any]:
        """Those that differ from the defaults."""
        return self.request.model_dump(exclude_defaults=True)

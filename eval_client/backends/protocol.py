"""What every backend is given, and what it must do."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Protocol, Self

from eval_client.chat.request_settings import RequestSettings
from eval_client.cost.forecasts import Forecast
from eval_client.log.answer_log import AnswerLog, Subject
from eval_client.questions.question import QuestionSet

RANGES = {
    "limit": (1, 10**9),
    "concurrency": (1, 1000),
    "timeout": (0.01, 86_400),
    "max_cost": (0, 10**9),
}


@dataclass(frozen=True)
class BackendOptions:
    """Each is the flag of `python -m eval_client` with the same name."""

    endpoint: Sequence[str]
    models: Sequence[str] = ()
    concurrency: int | None = None
    timeout: float | None = None
    request: RequestSettings = field(default_factory=RequestSettings)
    provider: str | None = None
    max_cost: float | None = None
    price: tuple[float, float] | None = None
    batch: bool = False
    probe: bool = True
    predictions: Path | None = None
    function: Callable[..., Any] | None = None  # the one that a py: endpoint names, if the caller has it at hand

    @classmethod
    def among(cls, flags: Mapping[str, Any]) -> Self:
        """Other flags are passed over. Raises ValueError for one that is out of range."""
        own = {option.name: flags[option.name] for option in fields(cls) if option.name in flags}
        return cls(**own, request=RequestSettings.among(flags))

    def __post_init__(self) -> None:
        for name in RANGES:
            check_range(name, getattr(self, name, None))
        if self.price and not all(0 <= amount < math.inf for amount in self.price):
            raise ValueError("--price takes two amounts that are not negative")


def check_range(name: str, value: float | None) -> None:
    low, high = RANGES[name]
    if value is not None and not low <= value <= high:
        raise ValueError(f"--{name.replace('_', '-')} must be from {low:,} to {high:,}")


class Backend(Protocol):
    """A run calls `check_key`, `check_rows`, `models`, `identify` and `answer`, in that order."""

    reads_text: bool  # If not, it can only compare the query's picture with the shots' pictures.
    reads_clips: bool

    @property
    def address(self) -> str:
        """Its URL or name. The identity of its answers starts with this."""

    @property
    def is_hosted(self) -> bool:
        """Whether the images go to another company, and cost money."""

    @property
    def risk(self) -> str | None:
        """What it would do that only the user may ask for, and a file from someone else may not."""

    def check_key(self) -> None: ...

    def check_rows(self, files: Sequence[QuestionSet]) -> None:
        """Is given the whole files, of which only a sample may be asked. Raises if they are not for this backend."""

    async def may_upload(self) -> bool:
        """Like `is_hosted`, but true also for a URL that turns out to be a gateway."""

    async def models(self) -> list[str]:
        """The names of the models that will answer. Raises if they cannot be reached."""

    async def adapters(self) -> list[str]:
        """Those of them that the server says are adapters."""

    async def identify(self, log: AnswerLog) -> list[Subject]:
        """Says who each model is, which decides the logged answers that count as its own."""

    async def answer(self, subjects: Sequence[Subject], sets: Sequence[QuestionSet], log: AnswerLog) -> None:
        """Adds a reply to the log for each question that has none. One that fails is left without."""

    async def forecast(self, samples: Sequence[tuple[QuestionSet, QuestionSet]], log: AnswerLog) -> list[Forecast]:
        """The work left for each model and sample, which comes with the set that it was drawn from. It asks nothing."""

    def describe(self, forecasts: Sequence[Forecast]) -> str: ...

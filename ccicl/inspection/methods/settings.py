"""All that decides a verdict beside the examples, and the flags that it is made from."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from ccicl.inspection.examples import Found
from ccicl.inspection.methods.presentation import PresentationFlags
from ccicl.inspection.pictures import Reader
from ccicl_core.errors import DataError
from ccicl_core.formats import in_plain_words
from ccicl_core.images import Levels, levels_of_file, shared_levels
from ccicl_core.vision.defects.encoder import DefectEncoder
from ccicl_core.vision.embedder import Embedder
from ccicl_core.vision.patches import PatchEncoder
from data_prep.media.crop import Crop
from data_prep.media.rendering import Rendering
from data_prep.media.video import mostly_videos
from data_prep.specs.wording import USUAL, Wording
from eval_client.api import AnyPath, Names, as_names, wait_for
from eval_client.backends import BASELINE, DEFECT_MATCH, open_backend
from eval_client.backends.one_model import OneModel
from eval_client.backends.protocol import Backend, BackendOptions
from eval_client.chat.request_settings import RequestSettings

OWN_METHODS = (DEFECT_MATCH, BASELINE)  # These use all the examples at once, and are not asked prompts.
ENDPOINT = "endpoint"
MAX_SHOTS = 16
ZOOMED_FROM = 1024  # px, at which examples are kept if parts of them will be enlarged


class Settings(RequestSettings):
    """A criterion's file holds these."""

    method: Literal["defect-match", "nearest-shot", "endpoint"]
    of_clips: bool
    image_size: int = Field(ge=32, le=4096)
    crop: str | None
    group: re.Pattern[str] | None
    max_escapes: float | None  # in percent
    levels: Levels | None = Field(default=None, exclude_if=lambda levels: levels is None)  # of the first examples
    # The rest is for a model.
    question: str
    endpoint: tuple[str, ...]
    model: str | None
    shots: int | None
    concurrency: int | None
    wording: Wording = USUAL
    zoom: bool = Field(default=False, exclude_if=lambda zoom: not zoom)
    turns: bool = Field(default=False, exclude_if=lambda turns: not turns)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.shots is not None and not 2 <= self.shots <= MAX_SHOTS:
            raise ValueError(f"--shots must be from 2 to {MAX_SHOTS}")
        if self.max_escapes is not None and not 0 < self.max_escapes < 100:
            raise ValueError("--max-escapes must be a percentage above 0 and below 100")
        if self.zoom and self.of_clips:
            raise ValueError("--zoom is for images, and most examples are videos")
        self.backend()
        return self

    def backend(self, *, probe: bool = False) -> Backend:
        """It loads and sends nothing yet, so it is safe for whatever a file names."""
        models = [self.model] if self.model else []
        return open_backend(BackendOptions(self.endpoint, models, self.concurrency, request=self.request, probe=probe))

    def reader(self) -> Reader:
        side = max(self.image_size, ZOOMED_FROM) if self.zoom else self.image_size
        rendering = Rendering(side, Crop.parse(self.crop) if self.crop else None, levels=self.levels)
        return Reader(
            rendering, Embedder(DefectEncoder() if self.method == DEFECT_MATCH else PatchEncoder()), self.of_clips
        )

    def __str__(self) -> str:
        crop = f", cropped to {self.crop}" if self.crop else ""
        if self.method != ENDPOINT:
            return f"{self.method}{crop}"
        asked = f"is asked \u201c{self.question}\u201d at {self.image_size} px{crop}"
        asked += ", zoomed" * self.zoom + ", with a turn for each example" * self.turns
        asked += " in a wording of its own" * (self.wording != USUAL)
        asked += "".join(f", with {name} {json.dumps(value)}" for name, value in self.changes.items())
        return f"{self.model} at {', '.join(self.endpoint)}, which {asked}"


@dataclass(frozen=True, kw_only=True)
class Flags:
    """Those of `ccicl judge` and `ccicl criterion fit`."""

    method: str | None = None
    crop: str | None = None
    group: str | None = None
    max_escapes: float | None = None
    endpoint: Names = ()
    model: str | None = None
    like: AnyPath | None = None
    question: str | None = None
    image_size: int | None = None
    zoom: bool | None = None
    shots: int | None = None
    concurrency: int | None = None
    temperature: float | None = 0
    reasoning_effort: str | None = None
    max_tokens: int | None = None
    extra_body: dict[str, Any] | None = None

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> Self:
        return cls(**{one.name: values[one.name] for one in fields(cls) if one.name in values})

    @property
    def given(self) -> list[str]:
        return [one.name for one in fields(self) if getattr(self, one.name) not in (one.default, [])]

    def settled(self, examples: Found) -> Settings:
        """It decodes only pictures of more than 8 bits, and asks an endpoint only for its models' names."""
        if not examples["ok"]:
            raise DataError("--ok needs a folder of examples, unless there is a --criterion to judge by")
        of_clips = mostly_videos([*examples["ok"], *examples["reject"]])
        method = self._method(of_clips=of_clips, has_rejects=bool(examples["reject"]))
        shown = PresentationFlags(self.question, self.image_size, self.crop, self.zoom).over(
            Path(self.like) if self.like else None, self.model
        )
        known: dict[str, object] = {"method": method, "of_clips": of_clips, "wording": shown.wording or USUAL}
        known |= zip(("question", "image_size", "crop"), shown.settled(of_clips=of_clips), strict=True)
        known["zoom"] = bool(shown.zoom) and method == ENDPOINT
        known["turns"] = bool(shown.turns) and method == ENDPOINT
        known["levels"] = shared_levels(levels_of_file(path) for side in examples.values() for path in side)
        endpoint = as_names(self.endpoint) if method == ENDPOINT else ()
        try:
            settings = Settings.model_validate({**vars(self), **known, "group": self._pattern(), "endpoint": endpoint})
        except ValidationError as error:
            raise DataError(in_plain_words(error)[0]) from error
        if method != ENDPOINT:
            return settings
        settings.backend().check_key()
        return settings.model_copy(update={"model": wait_for(OneModel.reach(settings.backend(), Path())).name})

    def _pattern(self) -> re.Pattern[str] | None:
        try:
            return None if self.group is None else re.compile(self.group)
        except re.error as error:
            raise DataError(f"--group {self.group}: not a regular expression: {error}") from error

    def _method(self, *, of_clips: bool, has_rejects: bool) -> str:
        """One of OWN_METHODS may also be given as the endpoint."""
        if self.method not in (None, *OWN_METHODS):
            raise DataError(f"--method {self.method}: choose {' or '.join(OWN_METHODS)}")
        named = {name.lower() if name.lower() in OWN_METHODS else ENDPOINT for name in as_names(self.endpoint)}
        method, *others = sorted(named | {self.method} if self.method else named) or [
            BASELINE if of_clips else DEFECT_MATCH
        ]
        if others:
            raise DataError(f"--method {self.method or method} runs here, so it takes no --endpoint")
        for flag in ("model", "question", "shots", "zoom", "concurrency", *RequestSettings.model_fields):
            if method != ENDPOINT and flag in self.given:
                raise DataError(f"--{flag.replace('_', '-')} is for a model behind an --endpoint, and would be ignored")
        if method == DEFECT_MATCH and of_clips:
            raise DataError(f"{DEFECT_MATCH} judges images only, and most examples are videos; use --method {BASELINE}")
        if method != DEFECT_MATCH and not has_rejects:
            raise DataError(f"--reject needs a folder of examples; only {DEFECT_MATCH}, on images, can do without")
        return method

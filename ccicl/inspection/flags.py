"""Turns the flags of `ccicl judge` and `ccicl criterion fit` into settings."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from ccicl.inspection.intake import LabelledFiles
from ccicl.inspection.masks import as_png, read_mask
from ccicl.inspection.settings import ENDPOINT, Settings
from ccicl_core.engines.adapter_record import read_record
from ccicl_core.errors import DataError, EngineError
from ccicl_core.formats import in_plain_words
from ccicl_core.images import levels_of_file, shared_levels
from ccicl_core.video import mostly_videos
from ccicl_core.vision.methods import BASELINE, DEFAULT, METHODS
from data_prep.episodes.prompt import CLIP_QUESTION, IMAGE_QUESTION
from data_prep.manifest import MANIFEST, read_manifest
from data_prep.options import BuildOptions
from data_prep.specs.wording import QuestionText
from eval_client.api import AnyPath, Names, as_names, wait_for
from eval_client.backends.one_model import OneModel
from eval_client.chat.request_settings import RequestSettings
from eval_client.cost.allowance import Allowance

FOR_THIS_RUN = ("endpoint", "max_cost", "ask_first")  # A saved criterion takes these too.
FOR_A_MODEL = ("model", "question", "shots", "zoom", "concurrency", *RequestSettings.model_fields)


@dataclass(frozen=True, kw_only=True)
class Flags:
    method: str | None = None
    crop: str | None = None
    group: str | None = None
    max_escapes: float | None = None
    threshold: float | None = None
    masks: AnyPath | None = None
    ignore: AnyPath | None = None
    max_area: int | None = None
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
    max_cost: float | None = None
    ask_first: bool = False  # The commands do, unless they are given --yes.

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> Self:
        return cls(**{flag.name: values[flag.name] for flag in fields(cls) if flag.name in values})

    @property
    def given(self) -> dict[str, Any]:
        return {flag.name: value for flag in fields(self) if (value := vars(self)[flag.name]) not in (flag.default, [])}

    def settled(self, examples: LabelledFiles) -> Settings:
        """It decodes only pictures of more than 8 bits, and asks an endpoint only for its models' names."""
        if not examples["ok"]:
            raise DataError("--ok needs a folder of examples, unless there is a --criterion to judge by")
        files = [*examples["ok"], *examples["reject"]]
        of_clips = mostly_videos(files)
        method = self._method(of_clips=of_clips)
        values = (presentation_of(Path(self.like), self.model) if self.like else {}) | self.given
        options = BuildOptions.checked(image_size=values.get("image_size"), crop=values.get("crop"))
        values |= {
            "method": method,
            "of_clips": of_clips,
            "endpoint": as_names(self.endpoint) if method == ENDPOINT else (),
            "question": _question(values.get("question", CLIP_QUESTION if of_clips else IMAGE_QUESTION)),
            "image_size": options.long_side(of_clips=of_clips),
            "side": None if method == ENDPOINT else self.image_size,
            "ignored": self._ignored(),
            "allowance": Allowance(self.max_cost, self.ask_first),
            "group": self._pattern(),
            "levels": shared_levels(map(levels_of_file, files)),
        }
        try:
            settings = Settings.model_validate(values)
        except ValidationError as error:
            raise DataError(in_plain_words(error)[0]) from error
        if of_clips and not settings.new_method().reads_clips:
            raise DataError(f"{method} judges images only, and most examples are videos")
        unused = [flag for flag in ("masks", "max_area", "side") if values.get(flag)]
        if unused and not settings.new_method().finds_regions:
            flag = unused[0].replace("side", "image_size").replace("_", "-")
            raise DataError(
                f"--{flag} is for a method that finds defects' regions, and {self.model or method} would ignore it"
            )
        if not examples["reject"] and settings.new_method().needs_rejects:
            raise DataError(f"--reject needs a folder of examples, which {self.model or method} cannot do without")
        if not settings.endpoint:
            return settings
        (backend := settings.backend()).check_key()
        name = wait_for(OneModel.reach(backend, Path())).name
        if name in wait_for(backend.adapters()) and not (self.like or (self.question and self.image_size)):
            raise DataError(
                f"{name} is an adapter, and must be asked as it was trained. Give --like with its folder, its run or "
                "its data; or else --question and --image-size."
            )
        return settings.model_copy(update={"model": name})

    def _ignored(self) -> str | None:
        if not self.ignore:
            return None
        if (mask := read_mask(Path(self.ignore))).histogram()[0] in (0, mask.width * mask.height):
            raise DataError(f"{self.ignore}: must be white where pictures are to be ignored, and black elsewhere")
        return base64.b64encode(as_png(mask)).decode()

    def _pattern(self) -> re.Pattern[str] | None:
        try:
            return None if self.group is None else re.compile(self.group)
        except re.error as error:
            raise DataError(f"--group {self.group}: not a regular expression: {error}") from error

    def _method(self, *, of_clips: bool) -> str:
        """A method may also be given as the endpoint."""
        named = {name.lower() if name.lower() in METHODS else ENDPOINT for name in as_names(self.endpoint)}
        if of_clips and not (named or self.method):
            raise DataError(
                f"videos have no default method, as {BASELINE} ignores motion and was no better than chance on real "
                f"clips. Give a model with --endpoint, or --method {BASELINE} if single frames show the difference."
            )
        method, *others = sorted(named | {self.method} if self.method else named) or [DEFAULT]
        if others:
            raise DataError(f"--method {self.method or method} runs here, so it takes no --endpoint")
        if method != ENDPOINT and (unused := [flag for flag in FOR_A_MODEL if flag in self.given]):
            raise DataError(
                f"--{unused[0].replace('_', '-')} is for a model behind an --endpoint, and would be ignored"
            )
        return method


def _question(text: str) -> str:
    try:
        return TypeAdapter[str](QuestionText).validate_python(text.strip())
    except ValidationError as error:
        raise DataError(f"--question: {in_plain_words(error)[0]}") from error


def presentation_of(like: Path, model: str | None) -> dict[str, Any]:
    """How a model was shown pictures in built data, in the folder of `ccicl run`, or in an adapter's training."""
    try:
        record = read_record(like) or read_record(like / "adapter")
    except EngineError as error:
        raise DataError(str(error)) from error
    # A run keeps the rows of each recipe but MCT under its adapter's name.
    folders = [like, like / f"data-{model}", like / "data", *([Path(record.data.path).parent] if record else [])]
    for manifest in (read_manifest(folder) for folder in folders if (folder / MANIFEST).is_file()):
        if not record or record.data.sha256 in manifest.hashes.values():
            values = {name: manifest.spec.get(name) for name in ("question", "wording")}
            values |= manifest.options.model_dump(include={"crop", "zoom", "turns"})
            return {name: value for name, value in values.items() if value} | {"image_size": manifest.image_size}
    if record:
        raise DataError(
            f"{like}: its training data, {record.data.path}, is gone or has changed. Instead of --like, give "
            f"--image-size {record.data.image_size}, and its --question and --crop if it had its own."
        )
    raise DataError(f"{like}: not built data, the folder of `ccicl run`, or an adapter from `ccicl train`")

"""All that decides a verdict beside the examples. A criterion's file holds it."""

import base64
import io
import json
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from ccicl.inspection.intake import Intake
from ccicl.inspection.served_model import ModelSettings, ServedModel
from ccicl_core.errors import DataError
from ccicl_core.images import Levels, decode
from ccicl_core.vision.methods import METHODS, method_named
from ccicl_core.vision.methods.protocol import Method
from data_prep.media.crop import Crop
from data_prep.specs.wording import USUAL
from eval_client.cost.allowance import Allowance

ENDPOINT = "endpoint"  # the method's name, if a model is asked


class Settings(ModelSettings):
    method: str
    crop: str | None = None
    group: re.Pattern[str] | None = None
    max_escapes: float | None = None  # in percent
    threshold: float | None = None
    max_area: int | None = None  # in pixels, of a tolerated defect
    side: int | None = None  # as a method has it
    ignored: str | None = None  # a PNG, in base64
    levels: Levels | None = Field(default=None, exclude_if=lambda levels: levels is None)  # of the first examples

    @model_validator(mode="after")
    def _check_method(self) -> Self:
        if self.method not in ([ENDPOINT] if self.endpoint else METHODS):
            raise ValueError(f"--method {self.method}: choose {' or '.join(METHODS)}")
        if self.threshold is not None and (self.max_escapes or not 0 < self.threshold < 1):
            raise ValueError("--threshold must be above 0 and below 1, and cannot be given with --max-escapes")
        if self.max_area is not None and self.max_area < 1:
            raise ValueError("--max-area must be 1 pixel or more")
        _ = self.intake  # It parses the crop.
        if self.max_escapes is not None and not 0 < self.max_escapes < 100:
            raise ValueError("--max-escapes must be a percentage above 0 and below 100")
        return self

    def new_method(self) -> Method:
        method = ServedModel(self) if self.endpoint else method_named(self.method)
        method.side = self.side
        return method

    @property
    def intake(self) -> Intake:
        return _intake(self.of_clips, self.crop, self.levels, self.ignored)

    def allowed(self, endpoint: Sequence[str], allowance: Allowance, file: Path) -> Self:
        """A file may come from anyone, so it alone cannot run code, or send anything to another machine."""
        if not self.endpoint:
            if endpoint:
                raise DataError(f"{file}: judges with {self.method}, so it takes no --endpoint")
            return self
        settings = self.model_copy(update={"endpoint": tuple(endpoint) or self.endpoint, "allowance": allowance})
        if (backend := settings.backend()).risk and not endpoint:
            raise DataError(f"{file}: would {backend.risk}. To allow that, add --endpoint {self.endpoint[0]}")
        backend.check_key()
        return settings

    def __str__(self) -> str:
        crop = f", cropped to {self.crop}" if self.crop else ""
        crop += ", with a region ignored" * bool(self.ignored)
        crop += f", tolerating defects up to {self.max_area:,} px" if self.max_area else ""
        if not self.endpoint:
            return f"{self.method}{crop}"
        asked = f"is asked \u201c{self.question}\u201d at {self.image_size} px{crop}"
        asked += ", zoomed" * self.zoom + ", with a turn for each example" * self.turns
        asked += " in a wording of its own" * (self.wording != USUAL)
        asked += "".join(f", with {name} {json.dumps(value)}" for name, value in self.changes.items())
        return f"{self.model} at {', '.join(self.endpoint)}, which {asked}"


@lru_cache(16)
def _intake(of_clips: bool, crop: str | None, levels: Levels | None, ignored: str | None) -> Intake:
    mask = decode(io.BytesIO(base64.b64decode(ignored)), "the ignored region").image.convert("1") if ignored else None
    return Intake(of_clips, Crop.parse(crop) if crop else None, levels, mask)

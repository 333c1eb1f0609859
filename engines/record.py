"""ccicl.json, which `ccicl train` leaves beside an adapter's weights: what the adapter was trained on."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from engines.errors import EngineError

RECORD = "ccicl.json"
RECORD_FORMAT = 1


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Base(_Frozen):
    model: str  # ccicl's name for it
    weights: str
    fingerprint: str | None


class Data(_Frozen):
    path: str
    sha256: str  # of the file, as in its manifest
    rows: int
    image_size: int
    prompt: str  # the first row's
    prompt_style: str | None
    longest_row: int  # in tokens


class Limits(_Frozen):
    """What a server must allow in one request."""

    images: int
    tokens: int


class Record(_Frozen):
    format: int = RECORD_FORMAT
    base: Base
    data: Data
    limits: Limits  # for the data's training and test rows
    ranks: int
    total_batch: int
    steps: int
    versions: dict[str, str]


class _Versioned(BaseModel):
    format: int


def read_record(folder: Path) -> Record | None:
    """None for an adapter from plain swift, or from elsewhere."""
    path = folder / RECORD
    if not path.exists():
        return None
    try:
        if (found := _Versioned.model_validate_json(path.read_bytes()).format) != RECORD_FORMAT:
            raise EngineError(f"{path}: this release reads format {RECORD_FORMAT}, not {found}; upgrade ccicl")
        return Record.model_validate_json(path.read_bytes())
    except ValidationError as error:
        problem = error.errors()[0]
        cause = ": ".join([*map(str, problem["loc"]), problem["msg"]])
        raise EngineError(f"{path}: not the record that ccicl writes: {cause}") from error

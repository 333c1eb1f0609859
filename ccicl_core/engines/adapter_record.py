"""ccicl.json, which `ccicl train` leaves beside an adapter's weights: what the adapter was trained on."""

from pathlib import Path
from typing import Annotated

from ccicl_core.errors import EngineError
from ccicl_core.formats import Frozen, known_format, read_json

RECORD = "ccicl.json"
RECORD_FORMAT = 1


class BaseRecord(Frozen):
    model: str  # ccicl's name for it
    weights: str
    fingerprint: str | None


class DataRecord(Frozen):
    path: str
    sha256: str  # of the file, as in its manifest
    rows: int
    image_size: int
    prompt: str  # the first row's
    prompt_style: str | None
    longest_row: int  # in tokens


class Limits(Frozen):
    """What a server must allow in one request."""

    images: int
    tokens: int


class AdapterRecord(Frozen):
    format: Annotated[int, known_format(RECORD_FORMAT)] = RECORD_FORMAT
    base: BaseRecord
    data: DataRecord
    limits: Limits  # for the data's training and test rows
    ranks: int
    total_batch: int
    steps: int
    versions: dict[str, str]


def read_record(folder: Path) -> AdapterRecord | None:
    """None for an adapter from plain swift, or from elsewhere."""
    path = folder / RECORD
    return (
        read_json(path, AdapterRecord, "not the record that ccicl writes", raises=EngineError)
        if path.exists()
        else None
    )

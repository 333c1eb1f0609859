"""Reads a labelling tool's JSON, and checks its shape."""

import json
import re
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from ccicl_core.errors import DataError
from ccicl_core.formats import in_plain_words
from data_prep.files.text import read_text
from data_prep.problems import InputReport

T = TypeVar("T")
MAX_BYTES = 200_000_000
MAX_BRACKETS = 3_000_000  # Each list or object takes far more memory than its two bytes.
_SIGNS = re.compile(rb'"(annotations|categories|shapes)"\s*:\s*\[|"file_name"|"annotation_id"')
_OUTLINES, _NEVER_READ = {"segmentation", "bbox", "points"}, {"rle", "keypoints", "predictions", "drafts", "imageData"}


def may_hold_labels(file: Path) -> bool:
    """By its start, as a folder may hold thousands of other JSON files."""
    with file.open("rb") as content:
        return bool(_SIGNS.search(content.read(2**16).replace(b"\0", b"")))


def read(file: Path, report: InputReport, *, with_outlines: bool = False) -> Any:
    unread = _NEVER_READ | (set() if with_outlines else _OUTLINES)
    text = read_text(file, MAX_BYTES, report)
    if text.count("[") + text.count("{") > MAX_BRACKETS:
        raise DataError(f"{file}: over the limit of {MAX_BRACKETS:,} lists and objects")
    try:
        return json.loads(text, object_hook=lambda record: {key: record[key] for key in record if key not in unread})
    except RecursionError as error:
        raise DataError(f"{file}: is nested too deeply") from error
    except ValueError as error:
        raise DataError(f"{file}: not JSON, or cut off: {error}") from error


def shaped(content: Any, kind: TypeAdapter[T], file: Path, what: str) -> T:
    try:
        return kind.validate_python(content)
    except ValidationError as error:
        raise DataError(f"{file}: not {what}: {in_plain_words(error)[0]}") from error

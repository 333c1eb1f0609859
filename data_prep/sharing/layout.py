"""What an export holds: parquet files as Hugging Face's `datasets` reads them, and export.json."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from ccicl_core.files import as_jsonl
from ccicl_core.formats import Frozen, known_format
from data_prep.flag_values import Split
from data_prep.manifest import MEDIA, Manifest
from data_prep.rows import Row

RECORD, EXPORT_FORMAT = "export.json", 1
_NAMES = ("episode", "criterion", "category", "subcategory")
_TEXT = {"dtype": "string", "_type": "Value"}
Record = dict[str, Any]  # a row of parquet


class Export(Frozen):
    format: Annotated[int, known_format(EXPORT_FORMAT)] = EXPORT_FORMAT
    manifest: Manifest
    media_hashes: dict[str, str]  # as the build wrote them, so that an edit shows after an export too
    shards: dict[Split, dict[Annotated[str, Field(pattern=r"^data/[\w-]+\.parquet$")], str]]  # with their SHA-256


def schema() -> Any:
    import pyarrow as pa  # slow to import

    text = pa.string()
    columns = {
        "images": (pa.list_(pa.struct([("bytes", pa.binary()), ("path", text)])), [{"_type": "Image"}]),
        "messages": (pa.list_(pa.struct([("role", text), ("content", text)])), [{"role": _TEXT, "content": _TEXT}]),
        **dict.fromkeys(("answer", *_NAMES, "meta"), (text, _TEXT)),
    }
    features = {name: feature for name, (_, feature) in columns.items()}
    about = {"huggingface": json.dumps({"info": {"features": features}})}
    return pa.schema([(name, kind) for name, (kind, _) in columns.items()], about)


def as_record(row: Row, read: Callable[[str], bytes]) -> Record:
    return {
        "images": [{"bytes": read(image), "path": Path(image).name} for image in row.images],
        "messages": [message.model_dump() for message in row.messages],
        "answer": row.answer,
        **{name: getattr(row.meta, name) for name in _NAMES},
        "meta": row.meta.model_dump_json(exclude_unset=True),
    }


def as_row(record: Record) -> Row:
    images = [image["path"] for image in record["images"]]
    return Row(messages=record["messages"], images=images, meta=json.loads(record["meta"]))


def as_lines(rows: Iterable[Row]) -> bytes:
    """The file of rows, with paths that start at its own folder."""
    return as_jsonl(
        row.model_copy(update={"images": [f"{MEDIA}/{Path(image).name}" for image in row.images]}) for row in rows
    )

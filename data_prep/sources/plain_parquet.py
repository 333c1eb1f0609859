"""Parquet files with an image and a label in each row, as Hugging Face's `datasets` and pandas write them."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ccicl_core.errors import DataError
from ccicl_core.files import write_if_other
from ccicl_core.parallel import for_each, stop_if_cancelled
from data_prep.files.finder import Finder
from data_prep.files.parquet import Shard, extracted_name
from data_prep.files.tables import as_text, places_of
from data_prep.files.text import folded
from data_prep.problems import InputReport, likewise
from data_prep.sources import radimagenet
from data_prep.sources.items import NO_DEFECT, Item, named_by
from data_prep.sources.root import Root, extracted_images
from data_prep.sources.table import COLUMNS, PATH_NAMES, locate
from data_prep.specs.spec import Spec

MAX_ROWS, MAX_GROUP_BYTES = 1_000_000, 2_000_000_000  # in one file; in one row group, unpacked
_COLUMNS = {
    "image": ("img", "path", *PATH_NAMES),
    "subcategory": (*COLUMNS["subcategory"], "labels"),
    **{name: COLUMNS[name] for name in ("category", "group", "view")},
}


def recognises(root: Root) -> bool:
    return root.is_parquet and not radimagenet.recognises(root)


def list_items(root: Root, spec: Spec | None, report: InputReport) -> list[Item]:
    items = []
    for _, outcome in for_each(root.shards, lambda shard: list(_items(shard)), "Parquet files extracted"):
        if isinstance(outcome, DataError):
            raise outcome
        items += outcome
    if unlabelled := [item.line for item in items if not item.subcategory]:
        report.warn(f"{unlabelled[0]}: left out, with no label{likewise(len(unlabelled))}")
    return named_by(spec, (item for item in items if item.subcategory), root.name, report)


def _items(shard: Shard) -> Iterator[Item]:
    about = shard.about()
    names = about.schema.to_arrow_schema().names
    if not (places := places_of(names, _COLUMNS, ("image", "subcategory"), shard.name)):
        raise DataError(f"{shard.name}: needs the columns image and label; found {', '.join(names)}")
    groups = (about.row_group(number).total_byte_size for number in range(about.num_row_groups))
    if about.num_rows > MAX_ROWS or max(groups, default=0) > MAX_GROUP_BYTES:
        raise DataError(f"{shard.name}: over the limit of {MAX_ROWS:,} rows, or {MAX_GROUP_BYTES:,} bytes a row group")
    columns = {column: names[place] for column, place in places.items()}
    words = {column: partial(_word, _class_names(about.metadata, name)) for column, name in columns.items()}
    finder = Finder(Path(shard.name).parent)
    for number, row in enumerate(shard.rows(list(columns.values())), 1):
        stop_if_cancelled()
        label, image = row[columns["subcategory"]], row[columns["image"]]
        first, *others = [*map(words["subcategory"], label if isinstance(label, list) else [label])] or [NO_DEFECT]
        category, group, view = (
            words[name](row[columns[name]]) if name in columns else "" for name in ("category", "group", "view")
        )
        content, stated = (image.get("bytes"), image.get("path")) if isinstance(image, dict) else (image, image)
        if is_packed := isinstance(content, bytes):
            name = extracted_name(stated if isinstance(stated, str) else "")
            path, missing = extracted_images() / hashlib.sha256(content).hexdigest()[:20] / name, ""
            write_if_other(path, content)
        else:
            path, missing = locate(as_text(stated), finder.root, finder, by_name=False)
        where = f"{shard.name}, row {number}"
        yield Item(
            path,
            category,
            first,
            tuple(others),
            folded(group),
            folded(view),
            line=where,
            missing=missing,
            packed=is_packed,
        )


def _class_names(metadata: dict[bytes, bytes] | None, column: str) -> list[str]:
    """`datasets` stores a label as a number, and the names in the file's metadata."""
    with suppress(LookupError, TypeError, ValueError, AttributeError, RecursionError):
        feature = json.loads((metadata or {})[b"huggingface"])["info"]["features"][column]
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        return list(map(str, feature["names"]))
    return []


def _word(names: list[str], value: Any) -> str:
    if names and isinstance(value, int):
        return names[value] if 0 <= value < len(names) else ""  # -1 marks an unlabelled row.
    return as_text(value)

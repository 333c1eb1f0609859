"""What a build's manifest tells a report."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from data_prep.criteria import Tier
from data_prep.names import BENCHMARKS, BUILT_IN
from data_prep.options import Options
from data_prep.rows import MANIFEST
from data_prep.spec_file import load_spec


class _Line(BaseModel):
    category: str
    tier: Tier
    episodes: int


class _Split(BaseModel):
    episodes: int
    subcategories: list[_Line]


class _Counts(BaseModel):
    train: _Split


class _Spec(BaseModel):
    name: str
    categories: dict[str, object] = {}


class _Manifest(BaseModel):
    """What a report reads of one."""

    spec: _Spec
    options: Options
    counts: _Counts
    hashes: dict[str, str]
    warnings: list[str] = []


def read_manifest(folder: Path | None) -> dict[str, Any] | None:
    """None if it is gone or damaged. A report can do without."""
    try:
        _Manifest.model_validate(manifest := json.loads((folder / MANIFEST).read_bytes()) if folder else None)
    except (OSError, ValueError):
        return None
    return dict(manifest or {})


def source_of(manifest: dict[str, Any] | None) -> str | None:
    """Is shared by a build's variants and controls."""
    return repr([manifest["spec"], *map(manifest["options"].get, ("seed", "image_size", "crop"))]) if manifest else None


def paper_name_of(manifest: dict[str, Any] | None) -> str | None:
    """A user's own spec may be called medical too."""
    spec: dict[str, Any] = manifest["spec"] if manifest else {"name": None}
    categories = load_spec(spec["name"]).categories if spec["name"] in BUILT_IN else {}
    is_known = spec["name"] in (*BUILT_IN, *BENCHMARKS) and spec.get("categories", {}).keys() == categories.keys()
    return spec["name"] if is_known else None

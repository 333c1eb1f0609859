"""Small source trees, of images that all differ."""

import hashlib
import json
from pathlib import Path

from PIL import Image

from data_prep import build
from data_prep.rows import read_rows

SPEC = """\
name: parts
question: Is there an anomaly in the image?
categories:
  bolt: {split: train, normal: [good], minor: [stain], moderate: [scratch], severe: [crack]}
  nut: {split: test, normal: [good], minor: [stain], moderate: [scratch], severe: [crack]}
"""


def write_image(path: Path):
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = hashlib.sha384("/".join(path.parts[-4:]).encode()).digest()
    Image.frombytes("RGB", (4, 4), noise).save(path)


def write_source(folder: Path, spec=SPEC, per_folder=4):
    """The spec's file, and the root of its tree."""
    for category in ("bolt", "nut"):
        for subcategory in ("good", "stain", "scratch", "crack"):
            for number in range(per_folder):
                write_image(folder / "images" / category / subcategory / f"{category}{number}_{subcategory}.png")
    (folder / "parts.yaml").write_text(spec)
    return folder / "parts.yaml", folder / "images"


def build_parts(**options):
    return build("parts.yaml", **{"root": "images", "out": "data/parts", "image_size": 32, **options})


def snapshot(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".media-hashes")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def what_models_see(folder="data/parts"):
    """The rows and media, without the records of where they came from."""
    return {name: data for name, data in snapshot(folder).items() if name.stem not in ("sources", "manifest")}


def rows_of(folder="data/parts", split="test"):
    return list(read_rows(Path(folder, f"{split}.jsonl")))


def origins(folder="data/parts"):
    """What sources.jsonl says of each media file."""
    return {line["media"]: line for line in map(json.loads, Path(folder, "sources.jsonl").read_text().splitlines())}

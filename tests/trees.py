"""Small source trees, of images that all differ."""

import hashlib
from pathlib import Path

from PIL import Image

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

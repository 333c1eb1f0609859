"""The inputs that benchmarks make for themselves. None has anything to learn from."""

import io
import random
from pathlib import Path

from PIL import Image

from ccicl_core.cache import short_hash
from ccicl_core.files import write_jsonl
from data_prep.episodes.prompt import IMAGE_QUESTION, Style
from data_prep.rows import Message, Meta, Row, Shot
from data_prep.specs.criteria import Label, Tier, label

NAMES = ("good", "stain", "scratch", "crack")
# With no pool, so that every image is read, and is a query.
SPEC = """\
question: Is there an anomaly in the image?
categories:
  bolt: {split: 0.5, normal: [good], minor: [stain], moderate: [scratch], severe: [crack]}
"""
_TIERS = (Tier.NORMAL, Tier.MINOR, Tier.SEVERE, Tier.MINOR)


def blobs(rng: random.Random, side: int, across: int = 32) -> Image.Image:
    small = Image.frombytes("RGB", (across, across), rng.randbytes(across * across * 3))
    return small.resize((side, side), Image.Resampling.BICUBIC)


def jpeg(rng: random.Random, side: int = 256, across: int = 32, quality: int = 90) -> bytes:
    blobs(rng, side, across).save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return buffer.getvalue()


def write_photos(folder: Path, count: int) -> None:
    """The folder `photos`, and its `spec.yaml`."""
    rng = random.Random(0)
    for number in range(count):
        (tree := folder / "photos" / "bolt" / NAMES[number % len(NAMES)]).mkdir(parents=True, exist_ok=True)
        (tree / f"{number}.jpg").write_bytes(jpeg(rng))
    (folder / "spec.yaml").write_text(SPEC)


def sample_paths(folder: Path, episodes: int, frames: int) -> list[list[str]]:
    (folder / "media").mkdir(parents=True)
    return [
        [str(folder / "media" / f"{short_hash(folder.name, number)}-{frame:02d}.jpg") for frame in range(frames)]
        for number in range(episodes)
    ]


def write_rows(folder: Path, samples: list[list[str]]) -> None:
    """A test.jsonl in which each sample is a query, and three at random are its shots."""
    rng, frames = random.Random(0), len(samples[0])
    with (folder / "test.jsonl").open("wb") as file:
        for number, query in enumerate(samples):
            tier, shots = _TIERS[number % 4], rng.sample(samples, 3)
            for criterion in "AB":
                labelled: list[tuple[str, Label]] = [(tier, label(tier, criterion)) for tier in _TIERS[:3]]
                messages = [
                    Message(role="user", content=Style(IMAGE_QUESTION).dialogue(labelled, frames)[0]),
                    Message(role="assistant", content=label(tier, criterion)),
                ]
                meta = Meta(
                    episode=f"episode {number}",
                    criterion=criterion,
                    category=f"category {number % 11}",
                    subcategory=tier,
                    shots=[Shot(subcategory=name, label=answer) for name, answer in labelled],
                    frames=frames if frames > 1 else None,
                )
                images = [path for picture in (*shots, query) for path in picture]
                write_jsonl(file, [Row(messages=messages, images=images, meta=meta)])

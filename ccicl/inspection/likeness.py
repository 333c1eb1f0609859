"""What a glance shows of pictures: which are copies of one another, and whether one was taken unlike the examples."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from ccicl_core.grouping import joined
from ccicl_core.near_copies import near_copies, thumbnail
from ccicl_core.vision.pictures import Example, Picture

GREY, COLOURED = 2, 8  # how far a pixel's channels lie apart: at most, in a grey picture; and mostly, in a coloured one


class Glance(NamedTuple):
    thumbnail: bytes
    has_colour: bool | None  # None if it has only a little

    @classmethod
    def at(cls, picture: Picture) -> Self:
        """It is kept with the picture's embeddings, so that a stored example need not be decoded for it."""
        if "glance" not in picture.embeddings:
            frames = picture.frames()
            small = frames[len(frames) // 2].resize((192, 192), reducing_gap=3)
            spread = np.ptp(np.asarray(small), axis=-1)
            has_colour = -1 if spread.max() <= GREY else int(np.quantile(spread, 0.75) >= COLOURED)
            picture.embeddings["glance"] = np.append(np.frombuffer(thumbnail(small), np.int8), np.int8(has_colour))
        stored = picture.embeddings["glance"]
        return cls(stored[:-1].tobytes(), bool(stored[-1] > 0) if stored[-1] else None)


def with_copies_grouped(examples: Sequence[Example], glances: Sequence[Glance]) -> tuple[list[Example], list[str]]:
    """A copy must not vouch for its original when that is left out. It also gives a warning for each."""
    pairs = near_copies([glance.thumbnail for glance in glances], [(e.side, e.kind) for e in examples])
    copies = [(examples[a], examples[b]) for a, b in pairs if examples[a].group != examples[b].group]
    groups = joined([*([example.group] for example in examples), *([a.group, b.group] for a, b in copies)])
    warnings = [f"{b.picture.path}: seems a copy of {a.picture.path}, so they count as one part" for a, b in copies]
    return [replace(example, group=group) for example, group in zip(examples, groups, strict=False)], warnings


def other_colours(glance: Glance, usual: Collection[bool | None]) -> str:
    """`usual` is what the examples have."""
    if glance.has_colour is None or {*usual} != {not glance.has_colour}:
        return ""
    return "is in colour, and the examples are grey" if glance.has_colour else "is grey, and the examples are in colour"


def other_size(picture: Picture, usual: Collection[tuple[int, int] | None], *, in_pixels: bool) -> str:
    """If the examples all have one size, another matters where settings are in pixels, or where it shows much less."""
    if len(usual) > 1 or not picture.whole:
        return ""
    (width, height), (usual_width, usual_height) = picture.whole, next(iter(usual)) or picture.whole
    across, down = width / usual_width, height / usual_height
    if (across, down) == (1, 1) or not (in_pixels or abs(across / down - 1) > 0.05 or across <= 0.5):
        return ""
    return f"has a size of {width:,} x {height:,} px, and the examples of {usual_width:,} x {usual_height:,}"

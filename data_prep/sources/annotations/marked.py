"""A picture with the classes that were marked in it, whichever tool did that."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ccicl_core.grouping import grouped
from data_prep.files.finder import Finder
from data_prep.sources.items import NO_DEFECT, Item
from data_prep.sources.table import locate
from data_prep.specs.spec import Spec

_NO_PRODUCT = re.compile(r"(train(ing)?|val(id(ation)?)?|test(ing)?)\d*|annotations|images|labels", re.IGNORECASE)


@dataclass(frozen=True)
class Outline:
    """A polygon around a defect."""

    points: Sequence[tuple[float, float]]
    is_in_shares: bool = False  # of the picture's sides, rather than in pixels

    @classmethod
    def box(cls, left: float, top: float, right: float, bottom: float, *, is_in_shares: bool = False) -> Self:
        return cls([(left, top), (right, top), (right, bottom), (left, bottom)], is_in_shares)

    @classmethod
    def flat(cls, numbers: Sequence[float], is_in_shares: bool = False) -> Self:
        return cls(list(zip(numbers[::2], numbers[1::2], strict=False)), is_in_shares)

    @classmethod
    def around(cls, points: Sequence[tuple[float, float]]) -> Self:
        across, down = zip(*points or [(0, 0)], strict=True)
        return cls.box(min(across), min(down), max(across), max(down))


@dataclass(frozen=True)
class Marked:
    path: Path
    missing: str  # why there is no file, if there is none
    classes: Sequence[str]
    line: str
    home: Path  # the folder of its annotations, which may stand for a product
    group: str = ""
    category: str = ""
    outlines: Sequence[Outline] = ()  # A build leaves them out, to save memory.
    is_checked: bool = False  # The export says that someone has labelled it, so with no class it is normal.


class Places:
    """Finds pictures by the paths that tools write, which often start on another machine."""

    wants_outlines = False

    def __init__(self, top: Path, pictures: Sequence[Path]) -> None:
        self.pictures, self.finder = pictures, Finder(top, pictures)

    def find(self, beside: Path, *spellings: str) -> tuple[Path, str]:
        """By the first spelling that leads to a file. The second value says why none does."""
        tries = []
        for text in spellings:
            tries.append(locate(text, beside, self.finder, by_name=False))
            if not tries[-1][1]:
                return tries[-1]
        return tries[0]


def as_items(marked: Iterable[Marked], top: Path, spec: Spec | None) -> list[Item]:
    """One for each picture. Sets in folders of their own are categories, but a tool's train/ and valid/ are not."""
    pictures = [same for _, same in sorted(grouped(marked, lambda marked: marked.path).items())]
    homes = {same[0].home for same in pictures}
    names = {home: [part for part in home.relative_to(top).parts if not _NO_PRODUCT.fullmatch(part)] for home in homes}
    is_one = len({*map(tuple, names.values())}) == 1 and (not spec or len(spec.categories) == 1)
    items = []
    for same in pictures:
        picture, (first, *others) = same[0], sorted({name for each in same for name in each.classes}) or [NO_DEFECT]
        category = picture.category or ("" if is_one else "/".join(names[picture.home]))
        is_unmarked = not any(each.classes or each.is_checked for each in same)
        item = Item(picture.path, category, first, tuple(others), picture.group, line=picture.line)
        items.append(replace(item, missing=picture.missing, unmarked=is_unmarked))
    return items

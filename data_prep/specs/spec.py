"""The spec: a question and, per category, its split and its sub-categories by tier."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from ccicl_core.formats import Strict, known_format
from data_prep.files.text import match_key
from data_prep.flag_values import SPLITS, Split
from data_prep.specs.criteria import Kind, Tier
from data_prep.specs.wording import USUAL, QuestionText, Wording

SPEC_FORMAT = 1
Unmarked = Literal["normal", "unlabelled"]
TWO_TIERS = (
    "With two tiers no criterion can change a label, so there is nothing to train or measure. "
    "To sort new images by OK and reject examples, use `ccicl judge --ok DIR --reject DIR FILES...`."
)


def _as_list(value: Any) -> Any:
    return ([] if value in ("", "~", "null") else [value]) if isinstance(value, str) else value


def _refuse_repeats(names: Iterable[Iterable[str]]) -> None:
    """Each item holds one thing's name and aliases."""
    seen: set[str] = set()
    for spellings in names:
        keys = {match_key(name): name for name in spellings}
        if repeated := seen & keys.keys():
            raise ValueError(f"'{keys[min(repeated)]}' is named twice")
        seen |= keys.keys()


Name = Annotated[str, Field(min_length=1, max_length=500)]
Aliases = Annotated[tuple[Name, ...], BeforeValidator(_as_list)]


class _Trimmed(Strict):
    model_config = ConfigDict(str_strip_whitespace=True)


class Subcategory(_Trimmed):
    name: Name
    aliases: Aliases = ()
    train: int = Field(default=0, ge=0)
    test: int = Field(default=0, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _from_bare_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    def wanted(self, split: Split) -> int:
        return self.train if split == "train" else self.test


Subcategories = Annotated[tuple[Subcategory, ...], BeforeValidator(_as_list)]


class Category(_Trimmed):
    split: Split | float | None = None
    aliases: Aliases = ()
    normal: Subcategories = ()
    minor: Subcategories = ()
    moderate: Subcategories = ()
    severe: Subcategories = ()

    def subcategories(self) -> Iterator[tuple[Tier, Subcategory]]:
        return ((tier, subcategory) for tier in Tier for subcategory in getattr(self, tier))

    @property
    def counted(self) -> bool:
        """Whether the spec says how many queries to take from each sub-category."""
        return any(sub.train or sub.test for _, sub in self.subcategories())

    def train_share(self, subcategory: Subcategory) -> float:
        if self.counted:
            return subcategory.train / (subcategory.train + subcategory.test)
        return self.split if isinstance(self.split, float) else float(self.split == "train")

    @field_validator("split", mode="before")
    @classmethod
    def _read_split(cls, value: Any) -> Any:
        text = str(value).strip().lower()
        if text in SPLITS:
            return text
        if re.fullmatch(r"0?[.,]\d+", text) and (share := float(text.replace(",", "."))):
            return share
        if percent := re.fullmatch(r"([1-9]\d?) ?%", text):
            return int(percent[1]) / 100
        raise ValueError(f"'{value}' is not train, test, or a share to train on such as 0.7")

    @model_validator(mode="after")
    def _check(self) -> Self:
        subcategories = [sub for _, sub in self.subcategories()]
        kinds = {Kind.of(tier) for tier, _ in self.subcategories()}
        if missing := [kind.replace(Kind.SENSITIVE, "minor or moderate") for kind in Kind if kind not in kinds]:
            cause = f"needs a {' and a '.join(missing)} sub-category, since every episode shows one of each."
            raise ValueError(f"{cause} {TWO_TIERS}" if len(missing) == 1 else cause)
        _refuse_repeats((sub.name, *sub.aliases) for sub in subcategories)
        if not self.counted and self.split is None:
            raise ValueError("needs a split: train, test, or a share to train on such as 0.7")
        for sub in subcategories if self.counted else []:
            if not sub.train + sub.test:
                raise ValueError(f"'{sub.name}' has no train or test count; give every sub-category one, or none")
            if self.split in SPLITS and self.train_share(sub) != (self.split == "train"):
                raise ValueError(f"'{sub.name}' has a count outside the category's split, {self.split}")
        return self


class Spec(_Trimmed):
    format: Annotated[int, known_format(SPEC_FORMAT)] = SPEC_FORMAT
    name: Name
    question: QuestionText
    wording: Wording = USUAL
    credit: str = ""
    source: str = ""
    group: re.Pattern[str] | None = None
    pool: int | None = Field(default=None, ge=1)  # at most this many of each sub-category are read
    drop_blank: bool = False
    unmarked: Unmarked | None = None  # what a picture is, in which a labelling tool's export marks nothing
    draft: bool = False  # Its tiers are still the guesses of `init` or `ccicl draft`.
    categories: dict[Name, Category] = Field(min_length=1)

    def subcategories(self) -> Iterator[tuple[str, Tier, Subcategory]]:
        return ((name, *pair) for name, category in self.categories.items() for pair in category.subcategories())

    def as_stored(self) -> dict[str, Any]:
        """In a manifest."""
        return self.model_dump(mode="json", exclude_defaults=True)

    @model_validator(mode="after")
    def _check(self) -> Self:
        _refuse_repeats((name, *category.aliases) for name, category in self.categories.items())
        return self

"""The spec: a question and, per category, its split and its sub-categories by tier."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from data_prep.criteria import Kind, Tier
from data_prep.errors import DataError, bullets, in_plain_words, known_format

Split = Literal["train", "test"]
SPLITS: tuple[Split, Split] = ("train", "test")
SPEC_FORMAT = 1
MAX_SPEC_BYTES = 1_000_000
BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("specs").glob("*.yaml"))}

# Engines act on tags such as <image> and <|im_end|> wherever they stand, and offer no way to escape them.
_ENGINE_TAG = re.compile(r"<\|?/?[A-Za-z][\w-]*\|?>")


def match_key(name: str) -> str:
    """Names match without regard to case, spaces, hyphens or underscores."""
    return re.sub(r"[\s_-]", "", name).casefold()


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


Name = Annotated[str, Field(min_length=1)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_as_list)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class Subcategory(_Strict):
    name: Name
    aliases: Names = ()
    train: int = Field(default=0, ge=0)
    test: int = Field(default=0, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _from_bare_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    def wanted(self, split: Split) -> int:
        return self.train if split == "train" else self.test


Subcategories = Annotated[tuple[Subcategory, ...], BeforeValidator(_as_list)]


class Category(_Strict):
    split: Split | float | None = None
    aliases: Names = ()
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
        if re.fullmatch(r"0?\.\d+", text) and float(text):
            return float(text)
        raise ValueError(f"'{value}' is not train, test, or a share to train on such as 0.7")

    @model_validator(mode="after")
    def _check(self) -> Self:
        subcategories = [sub for _, sub in self.subcategories()]
        kinds = {Kind.of(tier) for tier, _ in self.subcategories()}
        if missing := [kind.replace(Kind.SENSITIVE, "minor or moderate") for kind in Kind if kind not in kinds]:
            raise ValueError(f"needs a {' and a '.join(missing)} sub-category, since every episode shows one of each")
        _refuse_repeats((sub.name, *sub.aliases) for sub in subcategories)
        if not self.counted and self.split is None:
            raise ValueError("needs a split: train, test, or a share to train on such as 0.7")
        for sub in subcategories if self.counted else []:
            if not sub.train + sub.test:
                raise ValueError(f"'{sub.name}' has no train or test count; give every sub-category one, or none")
            if self.split in SPLITS and self.train_share(sub) != (self.split == "train"):
                raise ValueError(f"'{sub.name}' has a count outside the category's split, {self.split}")
        return self


class Spec(_Strict):
    format: Annotated[int, known_format(SPEC_FORMAT)] = SPEC_FORMAT
    name: Name
    question: str = Field(min_length=1, max_length=2000)
    credit: str = ""
    source: str = ""
    group: re.Pattern[str] | None = None
    categories: dict[Name, Category] = Field(min_length=1)

    @field_validator("question")
    @classmethod
    def _plain_text(cls, question: str) -> str:
        if tag := _ENGINE_TAG.search(question):
            raise ValueError(f"the engines would take {tag[0]} for a tag of theirs; write it without the brackets")
        return question

    @model_validator(mode="after")
    def _check(self) -> Self:
        _refuse_repeats((name, *category.aliases) for name, category in self.categories.items())
        return self


class _Loader(yaml.BaseLoader):
    """Keeps every scalar as text, so that `no` and `007` stay names, and refuses a key that is given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep=True)
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return {**mapping.pop("<<"), **mapping} if isinstance(mapping.get("<<"), dict) else mapping


def load_spec(name_or_path: str | Path) -> Spec:
    path = BUILT_IN.get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        raise DataError(f"{path}: no such spec file. The built-in specs are {', '.join(BUILT_IN)}.")
    if path.stat().st_size > MAX_SPEC_BYTES:
        raise DataError(f"{path}: too large for a spec (over {MAX_SPEC_BYTES:,} bytes)")
    try:
        document = yaml.load(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise DataError(f"{path}{line}: not valid YAML: {error.problem}") from error
    except yaml.YAMLError as error:
        raise DataError(f"{path}: not UTF-8 or UTF-16 text; save it as UTF-8") from error
    if not isinstance(document, dict):
        raise DataError(f"{path}: a spec needs the keys question and categories")
    try:
        return Spec.model_validate({"name": path.stem, **document})
    except ValidationError as error:
        raise DataError(bullets(f"{path}: not a valid spec:", in_plain_words(error))) from error

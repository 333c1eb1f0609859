"""An item is an image or clip as its source lists it. This module matches the source's labels to the spec's names."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from data_prep.files.text import match_key
from data_prep.problems import InputReport
from data_prep.specs.criteria import Tier
from data_prep.specs.spec import Spec

ItemClass = tuple[str, str]  # category and sub-category
NAMES_SHOWN = 30
NO_DEFECT = "no defect"  # the label of a picture in which nothing was marked
UNMARKED = (
    "The export cannot tell a picture with no defect from one that nobody has labelled yet. Say which these are in the "
    "spec: `unmarked: normal`, or `unmarked: unlabelled` to leave them out."
)
NORMAL_NAMES = frozenset(
    {"good", "ok", "normal", "healthy", "pass", "fine", "functional", "intact", "clean", "none", "no", "0", "gut", "io"}
    | {"nodefect", "defectfree", "nondefective", "noanomaly", "nofinding", "notumor", "undamaged", "accept", "accepted"}
)


@dataclass(frozen=True, slots=True)
class Item:
    path: Path
    category: str  # empty where the source has only one
    subcategory: str
    also: tuple[str, ...] = ()  # further defects in the same image
    group: str = ""
    view: str = ""
    start: float | None = None
    end: float | None = None
    line: str = ""  # the table and line that list it
    missing: str = ""  # why there is no file, if there is none
    spare: bool = False  # It is used only if its sub-category is short without it.
    unmarked: bool = False  # Its export cannot tell whether it has no defect, or was never labelled.
    packed: bool = False  # It comes out of a file that the user cannot mend.

    @property
    def label(self) -> ItemClass:
        return self.category, self.subcategory


class Matcher:
    """Turns a source's labels into the spec's, and keeps count of what either has and the other lacks."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._categories = {
            match_key(spelling): name
            for name, category in spec.categories.items()
            for spelling in (name, *category.aliases)
        }
        if len(spec.categories) == 1:
            self._categories[""] = next(iter(spec.categories))
        self._subcategories = {
            (name, match_key(spelling)): (list(Tier).index(tier), sub.name)
            for name, tier, sub in spec.subcategories()
            for spelling in (sub.name, *sub.aliases)
        }
        for name, category in spec.categories.items():
            self._subcategories.setdefault((name, match_key(NO_DEFECT)), (0, category.normal[0].name))
        self._matched: set[ItemClass] = set()
        self._other_categories: Counter[str] = Counter()
        self._others: dict[str, Counter[str]] = {name: Counter() for name in spec.categories}

    def category(self, text: str) -> str | None:
        return self._categories.get(match_key(text))

    def find(self, category: str, *defects: str) -> ItemClass | None:
        """Of several defects the worst counts. An unnamed one may be the worst, unless another is severe."""
        name = self.category(category) or ""
        known = [found for defect in defects if (found := self._subcategories.get((name, match_key(defect))))]
        if known and (len(known) == len(defects) or max(known)[0] == len(Tier) - 1):
            return name, max(known)[1]
        return None

    def count(self, category: str, *defects: str, times: int = 1) -> ItemClass | None:
        if label := self.find(category, *defects):
            self._matched.update(filter(None, (self.find(category, defect) for defect in defects)))
        elif name := self.category(category):
            self._others[name][next(defect for defect in defects if not self.find(name, defect))] += times
        else:
            self._other_categories[category or "(none given)"] += times
        return label

    def tell(self, source: str, report: InputReport) -> None:
        """What is missing is a problem, except where the spec gives counts: those data sets often come in parts."""
        if self._other_categories:
            report.warn(f"{source}: left out categories that the spec does not name: {_list(self._other_categories)}")
        for name, category in self._spec.categories.items():
            if others := self._others[name]:
                report.warn(f"{source}: left out labels of {name} that the spec does not name: {_list(others)}")
            if absent := [sub.name for _, sub in category.subcategories() if (name, sub.name) not in self._matched]:
                (report.warn if category.counted else report.fail)(f"{source}: has no {', '.join(absent)} in {name}")


def named_by(spec: Spec | None, items: Iterable[Item], source: str, report: InputReport) -> list[Item]:
    """The items that the spec names, under its names; with no spec, all of them."""
    if spec is None:
        return list(items)
    matcher = Matcher(spec)
    named = [
        replace(item, category=label[0], subcategory=label[1])
        for item in items
        if (label := matcher.count(item.category, item.subcategory, *item.also))
    ]
    matcher.tell(source, report)
    return named


def _list(counts: Counter[str]) -> str:
    names = [f"{name[:80]} ({count:,})" for name, count in counts.most_common(NAMES_SHOWN)]
    return ", ".join(names) + (f" and {len(counts) - len(names):,} more" if len(counts) > len(names) else "")

"""A station: criteria, a store, and what people and programs do with both."""

import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ccicl.inspection.station.errors import ConflictError, MissingError
from ccicl.inspection.station.line import TAUGHT, Line
from ccicl.inspection.station.search import Mark, Search, Taught
from ccicl.inspection.station.store import Store, Stored
from ccicl_core.errors import DataError
from ccicl_core.parallel import for_each
from ccicl_core.terminal import muted
from ccicl_core.vision.methods.protocol import UNLIKE_EXAMPLES
from ccicl_core.vision.pictures import Side
from data_prep.sources.annotations.marked import Outline

RECENT, PREVIEWED = 24, 8  # parts that the page shows; pictures that a preview judges again


class Station:
    def __init__(self, lines: Sequence[Line], store: Store) -> None:
        self.lines, self.store = {line.name: line for line in lines}, store
        self.camera_trouble = ""
        self._migrate_marks()

    def _migrate_marks(self) -> None:
        """Format 1 kept each lesson twice: in the criterion, and as a mark. The criterion's is the one that stays."""
        for picture, name, mark in self.store.marks_of_format_1():
            with suppress(MissingError, DataError):
                loaded, content = self.line(name).loaded, self.store.content(picture)
                example = loaded.criterion.example_of(loaded.criterion.settings.intake.read(content))
                if example and example.side == mark and example.picture.digest in loaded.in_force:
                    self.store.leave_mark_to_criterion(picture, name, example.picture.digest)

    def line(self, name: str) -> Line:
        if name not in self.lines:
            raise MissingError(f"there is no criterion '{name}'; this station has {', '.join(self.lines)}")
        return self.lines[name]

    @property
    def taught(self) -> Taught:
        in_force = {name: line.current().in_force for name, line in self.lines.items()}
        return {name: {digest: label for digest, (_, label) in own.items()} for name, own in in_force.items()}

    def judge(self, content: bytes, path: str, lines: Sequence[Line], fields: Mapping[str, str]) -> dict[str, Stored]:
        """By each criterion's name. They are stored when this returns."""
        verdicts = as_one_part({line.name: line.judge(content, path) | {"fields": fields} for line in lines})
        numbers = self.store.add(content, verdicts)
        return {name: verdicts[name] | {"id": number} for name, number in zip(verdicts, numbers, strict=True)}

    def recent(self) -> list[dict[str, Stored]]:
        """The newest first, each part with its verdicts by name."""
        parts: dict[object, dict[str, Stored]] = {}
        for verdict in self.store.find(Search.model_construct(limit=RECENT * len(self.lines)), self.taught):
            parts.setdefault(verdict.get("part", verdict["id"]), {})[verdict["name"]] = verdict
        return list(parts.values())[:RECENT]

    def mark(self, number: int, mark: Mark, who: str, *, all_alike: bool = False) -> dict[str, int]:
        """That part alone, or with all that wait for the same reason. Saying the same again changes nothing."""
        verdict = self.store.get(number, taught := self.taught)
        if verdict["is_taught"]:
            raise ConflictError(f"someone has taught this picture as {verdict['mark']}; undo that first")
        if verdict["mark"] != mark:
            alike = self.store.waiting(taught, verdict["review"]) if all_alike and verdict["review"] else []
            self.store.mark(list(dict.fromkeys([number, *alike])), mark, who)
        return self.store.review_of(number)

    def teach(self, name: str, picture: str, label: Side, defect: Outline | None, who: str, *, sure: bool) -> Stored:
        """Gives the picture's newest verdict, with its mark."""
        line, verdict = self.line(name), self.store.of_picture(picture, name, self.taught)
        if verdict["mark"] not in (None, label, "dismissed"):
            raise ConflictError(f"someone has marked this part {verdict['mark']}; undo that first")
        if is_unlike(verdict) and not sure:
            raise DataError(f"{verdict['path']}: is unlike every example, so confirm that it shows this product")
        content = self.store.content(picture)
        if verdict["digest"] != (digest := line.loaded.criterion.settings.intake.read(content, verdict["path"]).digest):
            self.store.set_digest(picture, name, digest)
        line.teach(content, verdict["path"], label, defect, who)
        return self.store.of_picture(picture, name, self.taught)

    @muted()
    def preview(self, name: str, picture: str, label: Side, defect: Outline | None) -> tuple[list[Stored], int]:
        """The recent pictures whose verdict that lesson would turn, each with the new one; and out of how many."""
        before, path = self.line(name).current().criterion, self.store.of_picture(picture, name, {})["path"]
        after = before.with_label(self.store.content(picture), path, label, defect, TAUGHT, "")
        recent = {part[name]["picture"]: part[name] for part in self.recent() if name in part}
        others = [verdict for key, verdict in recent.items() if key != picture and _can_be_judged(verdict)][:PREVIEWED]

        def turned(stored: Stored) -> Stored | None:
            shown = before.settings.intake.read(self.store.content(stored["picture"]), stored["path"])
            old = stored["verdict"] if stored["criterion"] == before.title else before.judge(shown).verdict
            return stored | {"verdict": new} if (new := after.judge(shown).verdict) != old else None

        return [new for _, new in for_each(others, turned, "Pictures previewed") if isinstance(new, dict)], len(others)

    def corrections(self, count: int) -> list[dict[str, Any]]:
        """The newest first: marks of single parts, and lessons."""
        found = self.store.reviews(count)
        for name, line in self.lines.items():
            versions = (loaded := line.current()).criterion.history.versions
            for number, digest, entry in loaded.lessons[-count:]:
                later = (other for other in versions[number:] if digest in other.examples)
                end = None if loaded.in_force.get(digest, [0])[0] == number else next(later, None)
                undone = end and f"by {end.who or end.change}, {end.time.astimezone():%Y-%m-%d %H:%M}"
                time, who = versions[number - 1].time.astimezone().isoformat("T", "seconds"), versions[number - 1].who
                lesson = {"name": name, "version": number, "digest": digest, "path": entry.path, "mark": entry.side}
                found.append(lesson | {"time": time, "who": who, "undone": undone})
        return sorted(found, key=lambda correction: correction["time"], reverse=True)[:count]


def as_one_part(verdicts: Mapping[str, Stored]) -> dict[str, Stored]:
    part = uuid.uuid4().hex[:12]
    return {name: verdict | {"part": part} for name, verdict in verdicts.items()}


def is_unlike(verdict: Stored) -> bool:
    return bool(verdict.get("is_unlike") or verdict["review"] == UNLIKE_EXAMPLES)


def _can_be_judged(verdict: Stored) -> bool:
    return bool(verdict["has_picture"] and "size" in verdict)

"""Makes labels differ where what they stand for does, so that no result hides another."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import combinations, islice

from ccicl.experiments.record import Named
from ccicl.report.reading.entries import Entry, Study
from ccicl.report.reading.manifests import source_of
from ccicl_core.grouping import grouped

_Placed = tuple[str, Entry]  # with its study's name


def told_apart(studies: Sequence[Study]) -> list[Study]:
    """Other data with the same name gets its folder, and other weights whatever tells them apart."""
    placed = _as_answered(_wordings_together([(study.name, entry) for study in studies for entry in study.entries]))
    placed = _with_folders(
        placed, lambda entry: entry.data.label, lambda entry: not entry.wording and source_of(entry.manifest)
    )
    placed = _with_folders(
        placed, lambda entry: entry.data_label, lambda entry: entry.answers and entry.answers.rows.fingerprint
    )
    entries = iter(_with_origins(placed))
    return [replace(study, entries=_fullest([next(entries) for _ in study.entries])) for study in studies]


def _wordings_together(placed: Sequence[_Placed]) -> list[_Placed]:
    """Specs that give the same episodes in other words share a column, named after the one with the usual wording."""
    first: dict[Hashable, Named] = {}
    merged: dict[tuple[str, Named], Named] = {}
    for study, entry in sorted(placed, key=lambda pair: bool(pair[1].wording)):
        if entry.answers:
            rows = entry.answers.rows.questions
            episodes = tuple(
                (question.episode, question.criterion, question.truth, question.query, question.shot_labels)
                for question in rows
            )
            column = first.setdefault((study, episodes), entry.data)
            merged |= {(study, entry.data): column} if entry.wording else {}

    def moved(study: str, entry: Entry) -> Entry:
        trained_on = entry.trained_on
        if trained_on and (column := merged.get((study, trained_on))):
            trained_on = trained_on.model_copy(update={"role": column.role})
        data = merged.get((study, entry.data), entry.data) if entry.wording else entry.data
        return replace(entry, data=data, trained_on=trained_on)

    return [(study, moved(study, entry)) for study, entry in placed]


def _as_answered(placed: Sequence[_Placed]) -> list[_Placed]:
    """A model for which another has answered is shown as that other, standing in for it."""
    others = {(entry.run, entry.model): other for _, entry in placed if (other := _answered_by(entry))}

    def renamed(entry: Entry) -> Named:
        other, asked = others.get((entry.run, entry.model)), entry.model
        return (
            asked.model_copy(update={"title": other, "stands_for": asked.stands_for or asked.title}) if other else asked
        )

    return [(study, replace(entry, model=renamed(entry))) for study, entry in placed]


def _answered_by(entry: Entry) -> str | None:
    if not (entry.answers and entry.result) or entry.adapter:
        return None
    retirement = entry.answers.subject.retirement
    return next(iter(entry.result.other_models), retirement.successor if retirement else None)


def _with_folders(
    placed: Sequence[_Placed], name: Callable[[Entry], str], what: Callable[[Entry], Hashable]
) -> list[_Placed]:
    folders: dict[str, dict[Hashable, str]] = {}
    latest = {}  # A cell without answers goes with the others of its column.
    for study, entry in placed:
        if entry.answers and (thing := what(entry)):
            folders.setdefault(name(entry), {}).setdefault(thing, str(entry.answers.folder or entry.answers.rows.path))
            latest[study, name(entry)] = thing

    def renamed(study: str, entry: Entry) -> Entry:
        alike, thing = folders.get(name(entry), {}), (entry.answers and what(entry)) or latest.get((study, name(entry)))
        if len(alike) < 2 or not thing:
            return entry
        number = f" #{list(alike).index(thing) + 1}" if list(alike.values()).count(alike[thing]) > 1 else ""
        return replace(entry, data=_with(entry.data, alike[thing] + number))

    return [(study, renamed(study, entry)) for study, entry in placed]


def _with_origins(placed: Sequence[_Placed]) -> list[Entry]:
    """A model's lines are all renamed alike, so that its adapters stay with their base."""
    origins: list[Callable[[str, Entry], str]] = [
        lambda study, entry: str(entry.run),
        lambda study, entry: entry.model.role,
        lambda study, entry: study,
        lambda study, entry: entry.answers.subject.name if entry.answers else "",
    ]
    chosen: dict[str, set[int]] = {}
    answered = [(study, entry, entry.answers.subject) for study, entry in placed if entry.answers]
    for twins in grouped(answered, lambda pair: (pair[1].label, pair[1].data_label)).values():
        for (study, entry, subject), (other_study, other, other_subject) in combinations(twins, 2):
            telling = (n for n, origin in enumerate(origins) if origin(study, entry) != origin(other_study, other))
            if subject != other_subject:
                chosen.setdefault(entry.model.label, set()).update(islice(telling, 1))
    return [
        replace(entry, model=_with(entry.model, ", ".join(origins[n](study, entry) for n in sorted(numbers))))
        if (numbers := chosen.get(entry.model.label))
        else entry
        for study, entry in placed
    ]


def _with(named: Named, place: str) -> Named:
    return named.model_copy(update={"title": f"{named.title} ({place})"})


def _fullest(entries: Sequence[Entry]) -> list[Entry]:
    """Entries that are still alike are one model on the same rows, in two logs."""
    twins = grouped(entries, lambda entry: (entry.label, entry.data_label, entry.model.role, entry.data.role)).values()
    return [max(entries, key=lambda entry: entry.answers.result.replies if entry.answers else 0) for entries in twins]

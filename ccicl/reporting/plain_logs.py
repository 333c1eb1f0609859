"""Entries from the logs of `ccicl run` and eval_client. With no plan to go by, their models and rows are traced."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from ccicl.reporting.entries import Answers, Entry, Study, read_manifest
from ccicl.reproducing.parts import ENDPOINTS
from ccicl.reproducing.plan import Tuning, Variant
from ccicl.reproducing.record import Named
from ccicl.train_command import ADAPTER_NAME
from data_prep.errors import DataError
from data_prep.rows import IMAGE_TAG, read_rows
from data_prep.samples import grouped
from engines.errors import EngineError
from engines.models import MODEL_NAMES, load_model
from engines.weights import hub_name
from eval_client.history import latest_entries
from eval_client.log import AnswerLog, Subject
from eval_client.questions import RowFile
from serve.adapters import Adapter


def study_of_logs(logs: Sequence[AnswerLog]) -> Study:
    entries = [entry for log in logs for entry in _entries(log)]
    return Study(
        "scores", "Scores", _told_apart(sorted(entries, key=lambda one: (bool(one.adapter), one.variant.words)))
    )


def _entries(log: AnswerLog) -> Iterator[Entry]:
    found = [
        (Answers(log, one.subject, one.rows, _data_folder(log, one.rows)), one.whole) for one in latest_entries(log)
    ]
    plain = [answers for answers, _ in found if not answers.rows.control]
    owners = {answers: _owner(answers, plain) for answers, _ in found}
    for answers, whole in found:
        if owners[answers] is answers:
            manifest = read_manifest(answers.folder) if _is_unchanged(answers.folder, whole) else None
            name = str(manifest["spec"]["name"]) if manifest else _file_name(whole.path)
            data = Named(role=name if manifest else "", title=", ".join(filter(None, [name, whole.control])))
            entry = Entry(
                _named(answers.subject.name),
                data,
                _variant(whole),
                answers=answers,
                controls=[one for one, owner in owners.items() if owner is answers and one is not answers],
                manifest=manifest,
            )
            yield _with_adapter(entry, adapter) if (adapter := _adapter(log, answers.subject)) else entry


def _owner(answers: Answers, plain: Sequence[Answers]) -> Answers:
    """The same model's plain rows that a control belongs to, or else itself."""
    categories = answers.result.by_category().keys()
    fitting = (
        one
        for one in plain
        if (one.subject, one.rows.form) == (answers.subject, answers.rows.form)
        and one.result.by_category().keys() & categories
    )
    return next(fitting, answers) if answers.rows.control else answers


def _data_folder(log: AnswerLog, rows: RowFile) -> Path | None:
    """The log has the path as it was typed. The run may have been moved since, or be read from another folder."""
    parts, image = rows.path.parent.parts, next(iter(rows.episodes[0][0].images), Path())
    starts = [log.out, *list(log.out.absolute().parents)[:3]]
    folders = [rows.path.parent, *(start.joinpath(*parts[cut:]) for cut in range(len(parts)) for start in starts)]
    return next(
        (one for one in folders if (one / "media" / image.name).is_file() or (one / image.name).is_file()), None
    )


def _is_unchanged(folder: Path | None, rows: RowFile) -> bool:
    """Whether the folder's manifest still tells of these rows."""
    with suppress(DataError):
        return bool(folder) and list(read_rows(Path(str(folder), rows.path.name))) == [
            one.row for one in rows.questions
        ]
    return False


def _file_name(path: Path) -> str:
    return path.parent.name if path.stem == "test" and path.parent.name else path.stem


def _variant(rows: RowFile) -> Variant:
    episode = rows.episodes[0]
    row = episode[0].row
    if rows.is_multiple_choice or rows.control:
        return Variant()
    sets = min([shot.label for shot in one.row.meta.shots].count("No") for one in episode)  # one normal shot in each
    prompt = "cot" if row.meta.reply_tokens else "visual" if row.prompt.startswith(IMAGE_TAG) else "text"
    return Variant().model_copy(update={"shots": 3 * sets, "criteria": len(episode), "prompt": prompt})


def _named(weights: str) -> Named:
    """It has a role if it is one of the paper's models."""
    roles = {Path(load_model(name).weights).name: name for name in MODEL_NAMES}
    roles |= {fields["model"]: name for name, fields in ENDPOINTS.items()}
    title = Path(hub_name(weights) or weights).name or weights
    return Named(role=roles.get(title, ""), title=title)


def _adapter(log: AnswerLog, subject: Subject) -> Adapter | None:
    """`ccicl run` logs its adapter's digest, and vLLM tells the folder."""
    for folder in log.out.glob("*/adapter"):
        with suppress(EngineError):
            if subject.identity.endswith(f" {(adapter := Adapter(ADAPTER_NAME, folder)).digest}"):
                return adapter
    if served := re.match(r"\S+ vllm (/.*?) \{", subject.identity):
        with suppress(EngineError, OSError):
            return Adapter(ADAPTER_NAME, Path(served[1]))
    return None


def _with_adapter(entry: Entry, adapter: Adapter) -> Entry:
    name = "MCT" if entry.model.title == ADAPTER_NAME else entry.model.title
    try:
        record, base = adapter.record, str(adapter.config.get("base_model_name_or_path") or "")
    except EngineError:
        return entry
    folders = [adapter.path.parents[1] / "data", Path(record.data.path).parent] if record else []
    manifests = [one for one in map(read_manifest, folders) if one and record and _trained_on(one, record.data.sha256)]
    options = manifests[0]["options"] if manifests else {}
    spec = str(manifests[0]["spec"]["name"]) if manifests else None
    return replace(
        entry,
        model=_named(record.base.weights if record else base or "unknown base"),
        adapter=Tuning.model_construct(
            name=name, **{key: options[key] for key in options.keys() & Tuning.model_fields}
        ),
        trained_on=Named(role=spec, title=spec) if spec else None,
        adapter_folder=adapter.path,
    )


def _trained_on(manifest: dict[str, Any], sha256: str) -> bool:
    return bool(manifest.get("hashes", {}).get("train.jsonl") == sha256)


def _told_apart(entries: Sequence[Entry]) -> list[Entry]:
    """Other data with the same name gets its folder, and other weights their run. Of twins, the fuller one stays."""

    def source(entry: Entry) -> str:
        manifest = entry.manifest or {"spec": None, "options": {}}
        return repr([manifest["spec"], *map(manifest["options"].get, ("seed", "image_size", "episodes", "crop"))])

    def folder(entry: Entry) -> Path:
        return _answers(entry).rows.path.parent

    entries = _renamed(entries, "data", lambda one: one.data.label, source, folder)
    entries = _renamed(entries, "data", lambda one: one.data_label, lambda one: _answers(one).rows.fingerprint, folder)
    entries = _renamed(
        entries, "model", lambda one: one.label, lambda one: _answers(one).subject, lambda one: _answers(one).log.out
    )
    twins = grouped(entries, lambda one: (one.label, one.data_label)).values()
    return [max(some, key=lambda one: _answers(one).result.replies) for some in twins]


def _renamed(
    entries: Sequence[Entry],
    part: Literal["data", "model"],
    name: Callable[[Entry], str],
    what: Callable[[Entry], Hashable],
    where: Callable[[Entry], Path],
) -> list[Entry]:
    """Where one name stands for several things, each gets the place where it was first seen."""
    places: dict[str, dict[Hashable, Path]] = defaultdict(dict)
    for entry in entries:
        places[name(entry)].setdefault(what(entry), where(entry))

    def renamed(entry: Entry) -> Entry:
        if len(alike := places[name(entry)]) == 1:
            return entry
        place, named = alike[what(entry)], getattr(entry, part)
        number = f" #{list(alike).index(what(entry)) + 1}" if list(alike.values()).count(place) > 1 else ""
        return replace(entry, **{part: named.model_copy(update={"title": f"{named.title} ({place}{number})"})})

    return list(map(renamed, entries))


def _answers(entry: Entry) -> Answers:
    assert entry.answers  # as every entry from a log has
    return entry.answers

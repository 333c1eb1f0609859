"""Entries from the logs of `ccicl run` and eval_client. With no plan to go by, their models and rows are traced."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ccicl.experiments.plans.parts import short_names
from ccicl.experiments.plans.plan import Tuning, Variant
from ccicl.experiments.record import Named
from ccicl.report.reading.entries import Answers, Entry
from ccicl.report.reading.manifests import paper_name_of, source_of
from ccicl_core.engines.weights import hub_name
from ccicl_core.errors import DataError, EngineError
from data_prep.flag_values import RECIPES
from data_prep.manifest import Manifest, find_manifest
from data_prep.recipes import recipe_named
from data_prep.rows import read_rows
from data_prep.sharing.unpack import built_folder, is_export
from eval_client.log.answer_log import AnswerLog, Subject
from eval_client.questions.row_file import RowFile
from eval_client.scoring.comparison import shared_episodes
from eval_client.scoring.history import latest_runs
from serve.adapters import Adapter


def entries_of(logs: Sequence[AnswerLog], claimed: Container[tuple[Subject, str]] = ()) -> list[Entry]:
    """Less the `claimed` pairs of a model and its rows' fingerprint."""
    entries = [entry for log in logs for entry in _entries(log, claimed)]
    return sorted(entries, key=lambda entry: (bool(entry.adapter), entry.form_words))


def _entries(log: AnswerLog, claimed: Container[tuple[Subject, str]]) -> Iterator[Entry]:
    manifests: dict[tuple[str, Path], Manifest | None] = {}
    found: dict[Answers, Manifest | None] = {}
    for run in latest_runs(log):
        if (run.subject, run.rows.fingerprint) not in claimed:
            folder = _data_folder(log, run.rows)
            if (key := (run.whole.fingerprint, run.whole.path)) not in manifests:
                manifests[key] = find_manifest(folder) if _is_unchanged(folder, run.whole) else None
            found[Answers(log, run.subject, run.rows, folder)] = manifests[key]
    owners = {answers: _owner(answers, found) for answers in found}
    for answers, manifest in found.items():
        if owners[answers] is answers:
            entry = Entry(
                _named(answers.subject.name),
                _named_data(manifest, answers.rows, _file_name(answers.rows.path)),
                _variant(answers.rows),
                answers=answers,
                controls=[control for control, owner in owners.items() if owner is answers and control is not answers],
                manifest=manifest,
                run=log.out,
            )
            yield _with_adapter(entry, adapter) if (adapter := _adapter(log, answers.subject)) else entry


def _owner(answers: Answers, manifests: Mapping[Answers, Manifest | None]) -> Answers:
    """The same model's plain rows that a control belongs to, or else itself."""
    own, source = answers.result, source_of(manifests[answers])
    fitting = [
        candidate
        for candidate, manifest in manifests.items()
        if own.control
        and (candidate.subject, candidate.rows.form, candidate.rows.control)
        == (answers.subject, answers.rows.form, None)
        and (source == source_of(manifest) or not (source and manifest))
        and candidate.result.by_category().keys() & own.by_category().keys()
    ]
    return max(fitting, key=lambda answers: len(shared_episodes(answers.result, own)), default=answers)


def _data_folder(log: AnswerLog, rows: RowFile) -> Path | None:
    """The log has the path as it was typed. The run may have been moved since, or be read from another folder."""
    with suppress(DataError):
        if is_export(rows.path.parent):
            return built_folder(rows.path.parent)
    parts, image = rows.path.parent.parts, Path(*rows.episodes[0][0].images[:1])
    starts = [log.out, *list(log.out.absolute().parents)[:3]]
    folders = [rows.path.parent, *(start.joinpath(*parts[cut:]) for cut in range(len(parts)) for start in starts)]
    return next(
        (folder for folder in folders if (folder / "media" / image.name).is_file() or (folder / image.name).is_file()),
        None,
    )


def _is_unchanged(folder: Path | None, rows: RowFile) -> bool:
    """Whether the folder's manifest still tells of these rows."""
    try:
        there = list(read_rows(folder / rows.path.name)) if folder else []
    except DataError:
        return False
    return there == [question.row for question in rows.questions]


def _file_name(path: Path) -> str:
    return path.parent.name if path.stem == "test" and path.parent.name else path.stem


def _variant(rows: RowFile) -> Variant:
    episode = rows.episodes[0]
    row = episode[0].row
    if rows.is_multiple_choice or rows.control:
        return Variant()
    sets = min(
        [shot.label for shot in question.row.meta.shots].count("No") for question in episode
    )  # one normal shot in each
    prompt = "cot" if row.reply_tokens else "visual" if row.pictures_shots else "text"
    return Variant().model_copy(update={"shots": 3 * sets, "criteria": len(episode), "prompt": prompt})


def _named(weights: str) -> Named:
    title = Path(hub_name(weights) or weights).name or weights
    return Named(role=title, title=title, paper_name=short_names().get(title))


def _named_data(manifest: Manifest | None, rows: RowFile | None = None, otherwise: str = "") -> Named:
    name = manifest.spec.get("name", otherwise) if manifest else otherwise
    marks = list(filter(None, [rows.control, rows.doubt and "edited"] if rows else []))
    title = ", ".join([name, *marks])
    return Named(role=title, title=title, paper_name=None if marks else paper_name_of(manifest))


def _adapter(log: AnswerLog, subject: Subject) -> Adapter | None:
    """`ccicl run` logs its adapter's digest, and vLLM tells the folder."""
    for folder in log.out.glob("*/adapter"):
        with suppress(EngineError):
            if subject.identity.endswith(f" {(adapter := Adapter('logged', folder)).digest}"):
                return adapter
    if served := re.match(r"\S+ vllm (/.*?) \{", subject.identity):
        with suppress(EngineError, OSError):
            return Adapter("logged", Path(served[1]))
    return None


def _with_adapter(entry: Entry, adapter: Adapter) -> Entry:
    name = recipe_named(entry.model.title).title if entry.model.title in RECIPES else entry.model.title
    try:
        record, base = adapter.record, str(adapter.config.get("base_model_name_or_path") or "")
    except EngineError:
        return entry
    folders = [*adapter.path.parents[1].glob("data*"), Path(record.data.path).parent] if record else []
    manifests = [
        manifest
        for manifest in map(find_manifest, folders)
        if manifest and record and manifest.hashes.get("train.jsonl") == record.data.sha256
    ]
    options = manifests[0].options.model_dump() if manifests else {}
    return replace(
        entry,
        model=_named(record.base.weights if record else base or "unknown base"),
        adapter=Tuning.model_construct(
            name=name, **{key: options[key] for key in options.keys() & Tuning.model_fields}
        ),
        trained_on=_named_data(manifests[0]) if manifests else None,
        adapter_folder=adapter.path,
    )

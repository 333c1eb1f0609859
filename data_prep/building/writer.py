"""Turns planned episodes into the files of a data folder."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ccicl_core.cache import file_hash
from ccicl_core.files import discreet, write_whole
from data_prep.building import folder
from data_prep.building.build_plan import BuildPlan
from data_prep.episodes.controls import relabelled
from data_prep.episodes.prompt import Style, episode_row
from data_prep.episodes.samples import Sample
from data_prep.flag_values import SPLITS, Split, includes
from data_prep.manifest import Manifest
from data_prep.rows import Row


def write_plan(plan: BuildPlan, out: str | Path) -> Manifest:
    pictured = {
        sample: split
        for split in SPLITS
        for episode in plan.episodes[split]
        for sample in (episode.query, *(() if plan.options.prompt == "text" else episode.shots))
    }
    names = {sample: plan.rendering.names(sample) for sample in pictured}
    paths = {sample: [folder.media_path(out, name) for name in group] for sample, group in names.items()}
    blank_name, grey = plan.rendering.blank()
    blank = folder.media_path(out, blank_name)
    files: dict[str, Iterable[object]] = {f"{split}.jsonl": _rows(plan, split, paths, blank) for split in SPLITS}
    top = plan.root if plan.root.is_dir() else plan.root.parent
    files[folder.SOURCES] = (_origin(sample, top, split, paths[sample][0]) for sample, split in pictured.items())
    options = plan.options.model_copy(update={"image_size": plan.rendering.size})
    warnings = [line.replace(f"{top}{os.sep}", f"{discreet(top, top)}{os.sep}") for line in plan.report.warnings]
    manifest = Manifest(spec=plan.spec.as_stored(), options=options, counts=plan.counts, warnings=warnings)
    with folder.locked_data(Path(out)):
        folder.write_media(Path(out), names, plan.rendering.render, plan.report)
        if includes(plan.options.control, "blank-shots") or includes(plan.options.control, "blank-query"):
            write_whole(Path(blank), grey)
        manifest = folder.write_rows(Path(out), files, manifest)
    folder.remember_sources({paths[sample][0]: sample.path for sample in pictured})
    return manifest


def _rows(plan: BuildPlan, split: Split, paths: Mapping[Sample, Sequence[str]], blank: str) -> Iterator[Row]:
    prompt, control = plan.options.prompt, plan.options.control if split == "test" else None
    for episode in plan.episodes[split]:
        shots, query = [] if prompt == "text" else [paths[shot] for shot in episode.shots], paths[episode.query]
        marks: dict[str, str | None] = {"control": control}
        if includes(control, "blank-shots"):
            shots = [[blank] * len(query)] * len(shots)
        if includes(control, "blank-query"):
            marks["blanked_query"] = file_hash(Path(query[-1]))[:16]
            query = [blank] * len(query)
        for context in relabelled(episode.contexts, control, plan.options.seed, episode.name):
            # A bare Yes after a request for reasoning would teach the model to skip the reasoning.
            is_bare = split == "train" and prompt == "cot" and not context.rationale
            style = Style(plan.spec.question, plan.spec.wording, "visual" if is_bare else prompt, plan.options.turns)
            row = episode_row(episode, context, style, [*shots, query], plan.spec.name)
            yield row.model_copy(update={"meta": row.meta.model_copy(update=marks)}) if control else row


def _origin(sample: Sample, top: Path, split: Split, media: str) -> dict[str, object]:
    """A line of sources.jsonl, which is itself a table that a build can read."""
    labels = {
        "category": sample.category,
        "subcategory": sample.subcategory,
        "group": sample.group,
        "view": sample.view,
    }
    times = dict(zip(("start", "end"), sample.span or (), strict=False))
    return {"path": discreet(sample.path, top).as_posix(), **labels, **times, "split": split, "media": media}

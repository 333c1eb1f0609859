"""Turns planned episodes into the files of a data folder."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from data_prep import output
from data_prep.cache import write_whole
from data_prep.controls import includes, relabelled
from data_prep.criteria import CRITERIA
from data_prep.names import SPLITS, Split
from data_prep.plan import Plan
from data_prep.prompt import episode_rows
from data_prep.samples import Sample


def write_plan(plan: Plan, out: str | Path) -> dict[str, Any]:
    """Returns the manifest."""
    pictured = {
        sample: split
        for split in SPLITS
        for episode in plan.episodes[split]
        for sample in (episode.query, *(() if plan.options.prompt == "text" else episode.shots))
    }
    names = {sample: plan.rendering.names(sample) for sample in pictured}
    paths = {sample: [output.media_path(out, name) for name in some] for sample, some in names.items()}
    blank_name, grey = plan.rendering.blank()
    blank = output.media_path(out, blank_name)
    files = {f"{split}.jsonl": _rows(plan, split, paths, blank) for split in SPLITS}
    files[output.SOURCES] = (_origin(sample, split, paths[sample][0]) for sample, split in pictured.items())
    about = {
        "spec": plan.spec.as_stored(),
        "options": {**plan.options.model_dump(), "image_size": plan.rendering.size},
        "counts": plan.counts,
        "warnings": plan.report.warnings,
    }
    with output.locked(Path(out)):
        output.write_media(Path(out), names, plan.rendering.render, plan.report)
        if includes(plan.options.control, "blank-shots") or includes(plan.options.control, "blank-query"):
            write_whole(Path(blank), grey)
        return output.write_rows(Path(out), files, about)


def _rows(plan: Plan, split: Split, paths: Mapping[Sample, Sequence[str]], blank: str) -> Iterator[bytes]:
    criteria: Sequence[str] = CRITERIA[plan.options.criteria]
    prompt, control = plan.options.prompt, plan.options.control if split == "test" else None
    if split == "train":
        criteria = [plan.options.train_criterion] if plan.options.train_criterion else criteria
        # There is no reasoning to train on, and a bare Yes after a request for it would teach the model to skip it.
        prompt = "visual" if prompt == "cot" else prompt
    for episode in plan.episodes[split]:
        contexts = relabelled([episode.context(one) for one in criteria], control, plan.options.seed, episode.name)
        shots, query = [] if prompt == "text" else [paths[shot] for shot in episode.shots], paths[episode.query]
        marks: dict[str, str | None] = {"control": control}
        if includes(control, "blank-shots"):
            shots = [[blank] * len(query)] * len(shots)
        if includes(control, "blank-query"):
            marks["blanked_query"] = hashlib.sha256(Path(query[-1]).read_bytes()).hexdigest()[:16]
            query = [blank] * len(query)
        for row in episode_rows(episode, contexts, plan.spec.question, [*shots, query], prompt):
            yield (row.model_copy(update={"meta": row.meta.model_copy(update=marks)}) if control else row).as_line()


def _origin(sample: Sample, split: Split, media: str) -> bytes:
    """A line of sources.jsonl, which is itself a table that a build can read."""
    labels = {
        "category": sample.category,
        "subcategory": sample.subcategory,
        "group": sample.group,
        "view": sample.view,
    }
    times = dict(zip(("start", "end"), sample.span or (), strict=False))
    return f"{json.dumps({'path': str(sample.path), **labels, **times, 'split': split, 'media': media})}\n".encode()

"""Turns planned episodes into the files of a data folder."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from data_prep import output
from data_prep.criteria import CRITERIA
from data_prep.plan import Plan
from data_prep.prompt import episode_rows
from data_prep.samples import Sample
from data_prep.spec import SPLITS, Split


def write_plan(plan: Plan, out: str | Path) -> dict[str, Any]:
    """Returns the manifest."""
    pictured = {
        sample: split
        for split in SPLITS
        for episode in plan.episodes[split]
        for sample in (episode.query, *(() if plan.options.prompt == "text" else episode.shots))
    }
    names = {sample: plan.rendering.names(sample) for sample in pictured}

    def paths(sample: Sample) -> list[str]:
        return [output.media_path(out, name) for name in names[sample]]

    files = {f"{split}.jsonl": _rows(plan, split, paths) for split in SPLITS}
    files[output.SOURCES] = (_origin(sample, split, paths(sample)[0]) for sample, split in pictured.items())
    about = {
        "spec": plan.spec.model_dump(mode="json", exclude_defaults=True),
        "options": {**plan.options.model_dump(), "image_size": plan.rendering.size},
        "counts": plan.counts,
        "warnings": plan.report.warnings,
    }
    with output.locked(Path(out)):
        output.write_media(Path(out), names, plan.rendering.render, plan.report)
        return output.write_rows(Path(out), files, about)


def _rows(plan: Plan, split: Split, paths: Callable[[Sample], Sequence[str]]) -> Iterator[bytes]:
    criteria: Sequence[str] = CRITERIA[plan.options.criteria]
    prompt = plan.options.prompt
    if split == "train":
        criteria = [plan.options.train_criterion] if plan.options.train_criterion else criteria
        # There is no reasoning to train on, and a bare Yes after a request for it would teach the model to skip it.
        prompt = "visual" if prompt == "cot" else prompt
    for episode in plan.episodes[split]:
        yield from (row.as_line() for row in episode_rows(episode, plan.spec.question, paths, criteria, prompt))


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

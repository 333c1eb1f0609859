"""Builds a data folder: train.jsonl, test.jsonl, sources.jsonl, manifest.json and media/."""

from pathlib import Path
from typing import Any

from data_prep import choices, output
from data_prep.names import (
    BENCHMARKS,
    DEFAULT_SEED,
    Control,
    Criteria,
    Prompt,
    RecipeName,
    ShotMatch,
    Shots,
    TrainCriterion,
)
from data_prep.options import Options
from data_prep.plan import Plan, Source, make_plan
from data_prep.summary import print_summary
from data_prep.writer import write_plan


def build(
    spec: str | Path,
    *,
    root: str | Path | None = None,
    out: str | Path,
    seed: int = DEFAULT_SEED,
    image_size: int | None = None,
    episodes: int | None = None,
    shot_match: ShotMatch = "same",
    shots: Shots = 3,
    criteria: Criteria = 2,
    prompt: Prompt = "visual",
    train_criterion: TrainCriterion | None = None,
    crop: str | None = None,
    views: str | Path | None = None,
    clips: str | Path | None = None,
    skip_unreadable: bool = False,
    control: Control | None = None,
    recipe: RecipeName = "mct",
) -> dict[str, Any]:
    """Build rows from the source at `root`, as `python -m data_prep build` does, and return the manifest.

    `spec` is a built-in name or a YAML file. Only `solar` needs no `root`. The other arguments are the command's flags.
    Raises DataError on bad input; an earlier build in `out` is then as it was.
    """
    options = Options.checked(
        seed=seed,
        image_size=image_size,
        episodes=episodes,
        shot_match=shot_match,
        shots=shots,
        criteria=criteria,
        prompt=prompt,
        train_criterion=train_criterion,
        crop=crop,
        skip_unreadable=skip_unreadable,
        control=control,
        recipe=recipe,
    )
    output.refuse_foreign_files(Path(out), inputs=(root, views, clips))
    if str(spec) in BENCHMARKS and not Path(spec).is_file():
        return choices.build(str(spec), root, out, options)
    return build_plan(make_plan(spec, Source(root, views, clips), options), out)


def build_plan(plan: Plan, out: str | Path) -> dict[str, Any]:
    output.refuse_source_folders(Path(out), plan.folders)
    manifest = write_plan(plan, out)
    print_summary(manifest, Path(out))
    return manifest

"""Builds a data folder: train.jsonl, test.jsonl, sources.jsonl, manifest.json and media/."""

from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

from data_prep.building import multiple_choice
from data_prep.building.build_plan import BuildPlan, SourcePaths, make_plan
from data_prep.building.folder import refuse_foreign_files, refuse_source_folders
from data_prep.building.summary import print_summary
from data_prep.building.writer import write_plan
from data_prep.flag_values import (
    BENCHMARKS,
)
from data_prep.manifest import Manifest
from data_prep.options import BuildOptions


def build(
    spec: str | Path,
    *,
    root: str | Path | None = None,
    out: str | Path,
    views: str | Path | None = None,
    clips: str | Path | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Build rows from the source at `root`, as `python -m data_prep build` does, and return the manifest.

    `spec` is a built-in name or a YAML file. `solar` and `cells` need no `root`. The rest are the command's flags.
    Raises DataError on bad input; an earlier build in `out` is then as it was.
    """
    if unknown := options.keys() - (BuildOptions.model_fields.keys() - {"zoom"}):
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    manifest, plan = write_build(spec, SourcePaths(root, views, clips), out, BuildOptions.checked(**options))
    if plan:
        print_summary(manifest, Path(out))
    return manifest.as_stored()


def write_build(
    spec: str | Path, source: SourcePaths, out: str | Path, options: BuildOptions, *, with_tests: bool = True
) -> tuple[Manifest, BuildPlan | None]:
    """A multiple-choice benchmark has no plan of episodes."""
    refuse_foreign_files(Path(out), inputs=astuple(source))
    if str(spec) in BENCHMARKS and not Path(spec).is_file():
        return multiple_choice.build(str(spec), source.root, out, options), None
    plan = make_plan(spec, source, options, needs_tests=with_tests)
    plan = plan if with_tests else replace(plan, episodes={**plan.episodes, "test": []})
    refuse_source_folders(Path(out), plan.folders)
    return write_plan(plan, out), plan

"""Proposes each image's view, such as axial or coronal, into a table of views (section 4.2)."""

import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ccicl.draft.asking import LETTERS, ChoiceQuery, Drafter, check_count, prepared
from ccicl.draft.files import REVIEW, check_names, check_out, tell_of_doubts, write_table
from ccicl_core import images
from ccicl_core.errors import DataError
from ccicl_core.terminal import say
from data_prep import sources
from data_prep.building.summary import print_warnings
from data_prep.files.text import folded
from data_prep.options import DEFAULT_IMAGE_SIZE
from data_prep.problems import InputReport
from data_prep.sources.items import Item
from data_prep.sources.root import extracted_images
from data_prep.specs.spec_file import read_spec

UNCLEAR = "none of these, or unclear"


def draft_views(root: str, spec: str | None, names: Sequence[str], out: Path, drafter: Drafter) -> Path:
    check_out(out, (".csv",))
    check_names(names, "--views")
    if not 2 <= len({*map(folded, names)} - {""}) == len(names) < len(LETTERS):
        raise DataError(f"--views: name 2 to {len(LETTERS) - 1} different views, as in axial,coronal,sagittal")
    model, report = drafter.reach(), InputReport(encoding=drafter.encoding)
    items = _images(root, spec, report)
    check_count(len(items), root)

    def query(item: Item) -> list[ChoiceQuery]:
        picture = drafter.store(images.decode_file(item.path).image, DEFAULT_IMAGE_SIZE)
        return [
            ChoiceQuery(
                item.path.name, [picture, "\nFrom which view or plane was this image taken?"], [*names, UNCLEAR]
            )
        ]

    found = prepared(items, query, report)
    if not found:
        report.fail(f"{root}: none of its images can be read")
        raise report.error()
    choices = drafter.ask([query for _, (query,) in found])
    tell_of_doubts(choices, model, report)
    views = ["" if choice.place is None else [*names, ""][choice.place] for choice in choices]
    lines = [
        ((_path(item, root), view), choice.confidence)
        for (item, _), view, choice in zip(found, views, choices, strict=True)
    ]
    seen = {item.category for (item, _), view in zip(found, views, strict=True) if view}
    for category in dict.fromkeys(item.category for item, _ in found if item.category not in seen):
        report.warn(f"{category or root}: no image of it got a view, so a build keeps them all, with shots from any")
    write_table(out, ("path", "view"), lines, model)

    print_warnings(report.warnings, "Warnings:")
    counts = ", ".join(f"{count:,} {view or 'unclear'}" for view, count in Counter(views).most_common())
    say(f"Wrote {out}: {counts}.\n{REVIEW}")
    say(f"  python -m data_prep build {shlex.join([spec or 'SPEC', '--root', root, '--views', str(out)])} --out DIR")
    return out


def _images(root: str, spec: str | None, report: InputReport) -> list[Item]:
    """With a spec, only those that a build would read."""
    if spec:
        listed = sources.list_items(root, read_spec(spec, report), report, views=None, clips=None, own_views=False)
    else:
        _, listed = sources.discover(Path(root), report)
    report.stop_on_problems()
    items = {item.path: item for item in listed if not item.missing and item.path.suffix.lower() in images.SUFFIXES}
    if not items:
        raise DataError(f"{root}: holds no images{' that the spec names' * bool(spec)}")
    return list(items.values())


def _path(item: Item, root: str) -> str:
    top = next((path for path in (Path(root), extracted_images()) if item.path.is_relative_to(path)), None)
    return f"./{item.path.relative_to(top).as_posix()}" if top else str(item.path.absolute())

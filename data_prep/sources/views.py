"""Views, such as axial and coronal. A query's shots come from its own view (section 4.2)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from data_prep.files.finder import Finder, name_key
from data_prep.files.tables import TableRow, read_table
from data_prep.files.text import folded
from data_prep.problems import InputReport
from data_prep.sources.items import Item
from data_prep.sources.table import PATH_NAMES, warn_of_drafts


@dataclass(frozen=True)
class Views:
    records: Sequence[TableRow] = ()

    @classmethod
    def read(cls, table: Path, report: InputReport) -> "Views":
        records = list(read_table(table, {"path": PATH_NAMES, "view": (), "labelled_by": ()}, ("path", "view"), report))
        warn_of_drafts(table, records, report)
        return cls([record for record in records if record.cells["path"] and record.cells["view"]])

    def names(self) -> set[str]:
        return {name_key(record.cells["path"]) for record in self.records}

    def applied(self, items: Sequence[Item], root: Path, report: InputReport) -> list[Item]:
        """Where a category has views, what has none is left out: its shots could be from any."""
        finder = Finder(root, dict.fromkeys(item.path for item in items))
        views: dict[Path, str] = {}
        for record in self.records:
            text, view = record.cells["path"], folded(record.cells["view"])
            if len(found := finder.find(text)) != 1:
                cause = f"could mean {found[0]} or {found[1]}" if found else "names nothing that the spec uses"
                report.warn(f"{record.where}: ignored, since its path {cause}: {text[:200]}")
            elif views.setdefault(found[0], view) != view:
                report.fail(f"{record.where}: gives a second view for {text}: {view}, after {views[found[0]]}")
        items = [replace(item, view=views[item.path]) if item.path in views else item for item in items]
        for category in dict.fromkeys(item.category for item in items if item.view):
            if without := [item for item in items if item.category == category and not item.view]:
                report.warn(f"{category}: left out samples with no view: {len(without):,}, such as {without[0].path}")
                items = [item for item in items if item.category != category or item.view]
        return items

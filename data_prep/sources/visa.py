"""The VisA data set: each object's folder has a table, whose labels are `normal` or a list of defects."""

from dataclasses import replace

from data_prep.problems import InputReport
from data_prep.sources.items import Item, named_by
from data_prep.sources.root import Root
from data_prep.sources.table import table_items
from data_prep.specs.spec import Spec

TABLE = "image_anno.csv"


def recognises(root: Root) -> bool:
    return root.path.is_dir() and any(table.name == TABLE for table in root.tables)


def list_items(root: Root, spec: Spec | None, report: InputReport) -> list[Item]:
    items = []
    for table in (table for table in root.tables if table.name == TABLE):
        for item in table_items(table, report):
            first, *others = [defect.strip() for defect in item.subcategory.split(",") if defect.strip()] or [""]
            items.append(replace(item, category=table.absolute().parent.name, subcategory=first, also=tuple(others)))
    return named_by(spec, items, root.name, report)

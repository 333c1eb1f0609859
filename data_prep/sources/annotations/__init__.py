"""Pictures as labelling tools export them: COCO, YOLO, Pascal VOC, CVAT, LabelMe, Label Studio, or a table."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ccicl_core.errors import DataError
from data_prep.files.text import match_key
from data_prep.problems import InputReport, likewise
from data_prep.sources.annotations import box_table, class_table, coco, json_file, label_studio, labelme, xml_file, yolo
from data_prep.sources.annotations.marked import Marked, Places, as_items
from data_prep.sources.items import UNMARKED, Item, named_by
from data_prep.sources.root import Root
from data_prep.specs.spec import Spec


def recognises(root: Root) -> bool:
    """A tree that has a folder of normal pictures is labelled by its folders, whatever else lies in it."""
    if root.path.is_file():
        return root.path.suffix.lower() in (".json", ".xml", ".yaml", ".yml") or bool(_files(root))
    is_sorted = any(match_key(part) in root.normal_names for part in root.picture_folders)
    return not is_sorted and (yolo.is_layout(root) or bool(_files(root)))


def list_items(root: Root, spec: Spec | None, report: InputReport) -> list[Item]:
    files = [root.path] if root.path.suffix.lower() in (".json", ".xml") else _files(root)
    around = Root.scan(_home(root.path)) if root.path.is_file() else root
    if files:
        marked = list(_read_all(files, Places(around.path, around.pictures), report))
        listed = {picture.path for picture in marked}
        if root is around and (others := [path for path in root.pictures if path not in listed]):
            report.warn(f"{others[0]}: left out, as no annotation file lists it{likewise(len(others))}")
    else:
        marked = list(yolo.read(around, report))
    items = as_items(marked, around.path, spec)
    if spec and spec.unmarked != "normal" and (unmarked := [item for item in items if item.unmarked]):
        which = f"{unmarked[0].path}: has nothing marked{likewise(len(unmarked))}"
        if not spec.unmarked:
            raise DataError(f"{which}. {UNMARKED}")
        report.warn(f"{which}, and is left out as unlabelled")
        items = [item for item in items if not item.unmarked]
    return named_by(spec, items, root.name, report)


def read_marks(root: Root, places: Places, report: InputReport) -> list[Marked]:
    return list(_read_all(_files(root), places, report))


def _home(file: Path) -> Path:
    return file.parent.parent if match_key(file.parent.name) == "annotations" else file.parent


def _files(root: Root) -> list[Path]:
    """In a folder, a table counts only under a name such as Roboflow's _annotations.csv."""
    tables = [table for table in root.tables if table == root.path or "annotations" in table.stem.lower()]
    return [
        *filter(class_table.is_one, root.tables),
        *(file for file in root.other_files if file.suffix.lower() == ".json" and json_file.may_hold_labels(file)),
        *(file for file in root.other_files if file.suffix.lower() == ".xml" and xml_file.may_hold_labels(file)),
        *(table for table in tables if box_table.has_boxes(table) or label_studio.is_table(table)),
    ]


def _read_all(files: Sequence[Path], places: Places, report: InputReport) -> Iterator[Marked]:
    for file in files:
        if file.suffix.lower() == ".xml":
            yield from xml_file.read(file, places)
        elif class_table.is_one(file):
            yield from class_table.read(file, places, report)
        elif file.suffix.lower() != ".json":
            yield from (label_studio.read_table if label_studio.is_table(file) else box_table.read)(
                file, places, report
            )
        else:
            yield from _read_json(file, places, report, is_alone=len(files) == 1)


def _read_json(file: Path, places: Places, report: InputReport, *, is_alone: bool) -> Iterable[Marked]:
    content = json_file.read(file, report, with_outlines=places.wants_outlines)
    if isinstance(content, list):
        return label_studio.read(file, content, places, report)
    if isinstance(content, dict) and "shapes" in content:
        return labelme.read(file, content, places)
    if not (isinstance(content, dict) and "images" in content):
        raise DataError(f"{file}: neither COCO, which has `images`, nor Label Studio's list of tasks")
    if is_alone or coco.has_instances(content):
        return coco.read(file, content, places)
    report.warn(f"{file}: not read, as it holds no boxes or outlines with classes")
    return ()

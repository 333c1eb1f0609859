"""A tree of folders, whose names are the labels."""

from data_prep.problems import InputReport
from data_prep.sources.folders.with_spec import named_items
from data_prep.sources.folders.without_spec import tree_items
from data_prep.sources.items import Item
from data_prep.sources.root import Root
from data_prep.sources.surveillance import UCF_VIDEO
from data_prep.specs.spec import Spec


def recognises(root: Root) -> bool:
    return root.path.is_dir()


def list_items(root: Root, spec: Spec | None, report: InputReport) -> list[Item]:
    for table in root.tables:
        if table.parent == root.path and table.stem.lower() != "views":
            report.warn(f"{table}: not read. If it lists the images or their groups, give it as the root.")
    if labels := [file for file in root.other_files if file.parent == root.path and file.suffix.lower() == ".json"]:
        report.warn(f"{labels[0]}: not read. If it holds the images' labels, give it as the root.")
    if spec is None:
        return tree_items(root.path, report)
    items = named_items(root.path, spec, report)
    if any(UCF_VIDEO.fullmatch(path.stem) for path in root.videos):
        report.warn(
            f"{root.name}: has videos of UCF-Crime, but not its Temporal_Anomaly_Annotation.txt. "
            "Without that or a clip table, a video is taken whole."
        )
    return items

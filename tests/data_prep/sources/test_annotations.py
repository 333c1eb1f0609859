"""One set of pictures, in the form that each labelling tool exports, always gives the same labels."""

import json
import shutil
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from data_prep import DataError, build
from data_prep.__main__ import main
from data_prep.building.build_plan import SourcePaths, make_plan
from data_prep.options import BuildOptions
from tests.support.trees import origins, write_image

pytestmark = pytest.mark.usefixtures("pictures")

SPEC = "question: Is it bad?\ncategories:\n  part: {split: test, normal: [good], minor: [stain], severe: [crack]}\n"
NAMES = ["stain", "crack"]
BOXES = {f"a {n}.png": boxes for n, boxes in enumerate([[], ["stain", "stain"], ["stain", "crack"], ["crack"]] * 2)}
WORST = dict(zip(BOXES, ["good", "stain", "crack", "crack"] * 2, strict=True))


@pytest.fixture
def pictures(cwd):
    Path("spec.yaml").write_text(f"{SPEC}unmarked: normal")
    for name in BOXES:
        write_image(Path("set/images", name))


def saved(name, text, encoding="utf-8"):
    (path := Path("set", name)).parent.mkdir(exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text), encoding)
    return path


def labels(root):
    plan = make_plan("spec.yaml", SourcePaths(root), BuildOptions(image_size=32))
    return {sample.path.name: sample.subcategory for sample in plan.samples["test"]}


def coco(**changes):
    content = {
        "images": [{"id": number, "file_name": f"C:\\old\\{name}"} for number, name in enumerate(BOXES)],
        "annotations": [
            {"image_id": str(number), "category_id": NAMES.index(box) + 1, "segmentation": [[1, 2]]}
            for number, boxes in enumerate(BOXES.values())
            for box in boxes
        ],
        "categories": [{"id": number, "name": name} for number, name in enumerate(["defects", *NAMES])],
    }
    return saved("annotations/instances_default.json", content | changes, "utf-8-sig")


def yolo():
    for name, boxes in BOXES.items():
        if boxes or name == "a 0.png":
            lines = "".join(f"{NAMES.index(box)} 0.5 0.5 0.1 0.1\r\n" for box in boxes)
            saved(f"labels/{Path(name).stem}.txt", lines, "utf-8-sig")
    return saved("data.yaml", "path: ../elsewhere\nnames:\n  0: stain\n  1: crack\n")


def address(name):
    return f"/data/upload/3/1a2b3c4d-{name.replace(' ', '%20')}"


def label_studio():
    results = {name: [{"value": {"rectanglelabels": [box]}} for box in boxes] for name, boxes in BOXES.items()}
    tasks = [{"data": {"image": address(name)}, "annotations": [{"result": one}]} for name, one in results.items()]
    write_image(Path("set/images/skipped.png"))
    tasks.append({"data": {"image": address("skipped.png")}, "annotations": [{"was_cancelled": True}]})
    return saved("project-3.json", tasks, "utf-16")


def label_studio_min():
    return saved(
        "min.json", [{"image": address(name), "annotation_id": 1, "grade": one} for name, one in WORST.items()]
    )


def label_studio_csv():
    cells = (json.dumps([{"rectanglelabels": [box]} for box in boxes]) if boxes else "" for boxes in BOXES.values())
    rows = [
        f'1;{address(name)};"{cell.replace(chr(34), 2 * chr(34))}"' for name, cell in zip(BOXES, cells, strict=True)
    ]
    return saved("export.csv", "\r\n".join(["annotation_id;image;label", *rows]))


def box_table():
    rows = [f"{name},{box},1,1,2,2" for name, boxes in BOXES.items() for box in boxes]
    return saved("_annotations.csv", "\n".join(["filename,class,xmin,ymin,xmax,ymax", *rows]))


def bare_box_table():
    rows = [
        f"images/{name},{(box and '1,1,2,2') or ',,,'},{box}" for name, boxes in BOXES.items() for box in boxes or [""]
    ]
    return saved("boxes.csv", "\n".join(rows))


def class_table():
    rows = [
        f"{name}, {', '.join(str(int(one in boxes)) for one in NAMES)}, {int(not boxes)}"
        for name, boxes in BOXES.items()
    ]
    Path("set/images/_classes.csv").write_text("\n".join(["filename, stain, crack, Unlabeled", *rows]))
    return Path("set/images/_classes.csv")


def parquet():
    names = ["good", *NAMES]
    images = [{"bytes": Path("set/images", name).read_bytes(), "path": name} for name in BOXES]
    shutil.rmtree("set/images")
    table = pyarrow.table({"image": images, "label": [names.index(one) for one in WORST.values()]})
    about = {"huggingface": json.dumps({"info": {"features": {"label": {"names": names, "_type": "ClassLabel"}}}})}
    pyarrow.parquet.write_table(table.replace_schema_metadata(about), "set/train.parquet")
    return Path("set/train.parquet")


@pytest.mark.parametrize("export", [coco, yolo, label_studio, label_studio_min, box_table, class_table, parquet])
def test_a_picture_takes_its_worst_defect_and_one_with_none_is_normal(export):
    assert labels(export()) == WORST
    assert labels("set") == WORST
    assert main(["init", "set"]) == 0
    assert "found" in Path("set.yaml").read_text().partition("    normal:\n")[2].splitlines()[0]
    assert "no hint" not in Path("set.yaml").read_text()


@pytest.mark.parametrize("export", [label_studio_csv, bare_box_table])
def test_a_table_of_any_name_is_read_when_it_is_the_root(export):
    assert labels(export()) == WORST


@pytest.mark.parametrize("export", [coco, yolo, box_table, class_table])
def test_the_user_must_say_whether_a_picture_with_no_mark_is_normal_or_unlabelled(export, capsys):
    export()
    assert main(["init", "set"]) == 0
    assert "`unmarked: normal`" in capsys.readouterr().err
    with pytest.raises(DataError, match=r"a 0.png: has nothing marked \(likewise 1 more\).*unmarked: normal"):
        build("set.yaml", root="set", out="out")
    Path("spec.yaml").write_text(f"{SPEC}unmarked: unlabelled")
    with pytest.raises(DataError, match=r"(?s)has no good in part.*left out as unlabelled"):
        labels("set")


@pytest.mark.parametrize("export", [label_studio, bare_box_table])
def test_nothing_is_asked_where_the_export_says_that_a_picture_was_labelled(export):
    Path("spec.yaml").write_text(SPEC)
    assert labels(export()) == WORST


def test_captions_and_panoptic_segments_beside_cocos_boxes_stop_nothing():
    images = json.loads(coco().read_text("utf-8-sig"))["images"]
    saved("annotations/captions.json", {"images": images, "annotations": [{"image_id": 0, "caption": "A part"}]})
    saved("annotations/panoptic.json", {"images": images, "annotations": [{"image_id": 0, "segments_info": []}]})
    saved("annotations/image_info.json", {"images": images, "categories": []})
    assert labels("set") == WORST


def test_splits_are_never_classes(capsys):
    for split in ("train", "valid", "test"):
        write_image(Path("bare", split, "a.png"))
    assert main(["init", "bare"]) == 1
    assert "are splits, not classes" in capsys.readouterr().err


def test_a_picture_that_another_table_lists_is_not_taken_for_normal():
    write_image(Path("set/images/b.png"))
    saved("valid.csv", "filename,class,xmin,ymin,xmax,ymax\nb.png,crack,1,1,2,2")
    assert labels(box_table()) == WORST


def test_a_tree_with_a_folder_of_normal_pictures_keeps_its_labels():
    coco(annotations=[])
    for name, label in WORST.items():
        Path("set", label).mkdir(exist_ok=True)
        Path("set/images", name).rename(Path("set", label, name))
    assert labels("set") == WORST


@pytest.mark.parametrize(
    ("export", "said"),
    [
        (lambda: coco(annotations=[{"image_id": 0, "category_id": 9}]), "annotations.0 names the category 9"),
        (lambda: coco(images=[{"id": 1}]), "not COCO with annotations: images.0.file_name: missing"),
        (lambda: saved("a.json", '{"images": ['), "a.json: not JSON, or cut off"),
        (lambda: saved("a.json", "[" * 100_000), "a.json: is nested too deeply"),
        (lambda: (yolo(), saved("labels/a 1.txt", "7 0 0 1 1"))[0], "a 1.txt, line 1: starts with 7"),
    ],
)
def test_a_broken_export_is_refused_with_its_place(export, said):
    with pytest.raises(DataError, match=said):
        labels(export())


def test_roboflows_copies_of_a_photo_stay_on_one_side():
    Path("spec.yaml").write_text(SPEC.replace("test", "0.5"))
    for kind in ("good", *NAMES):
        for number in range(12):
            write_image(Path("tree", kind, f"{kind}{number // 3}_jpg.rf.{number:032x}.png"))
    build("spec.yaml", root="tree", out="out", image_size=32)
    sides = {(line["path"].partition(".rf.")[0], line["split"]) for line in origins("out").values()}
    assert len(sides) == len(dict(sides)) > 6


@pytest.mark.parametrize("tool", ["voc", "cvat", "labelme"])
def test_voc_cvat_and_labelme_give_the_worst_class(pictures, tool):
    for name, boxes in BOXES.items():
        if tool == "voc":
            objects = "".join(f"<object><name>{box}</name></object>" for box in boxes)
            saved(f"Annotations/{name[:-4]}.xml", f"<annotation><filename>old.jpg</filename>{objects}</annotation>")
        elif tool == "labelme":
            saved(f"images/{name[:-4]}.json", {"shapes": [{"label": box} for box in boxes], "imagePath": name})
    if tool == "cvat":
        tags = {name: "".join(f'<tag label="{box}"/>' for box in boxes) for name, boxes in BOXES.items()}
        saved(
            "annotations.xml",
            "<annotations>" + "".join(f'<image name="{n}">{t}</image>' for n, t in tags.items()) + "</annotations>",
        )
    assert labels("set") == WORST

"""What an engineer can say beside the examples: where the defect is, where not to look, how large, and how strict."""

import json
from pathlib import Path

import pytest
from PIL import Image, ImageDraw

from ccicl import Criterion
from ccicl.__main__ import main
from ccicl.inspection.masks import Masks, read_mask
from data_prep import DataError

slow = pytest.mark.slow
EXAMPLE, BOX, STAIN = Path("reject/crack/a.png"), (20, 10, 60, 30), "new/stain/stain3.png"
_COCO = {"images": [{"id": 1, "file_name": "train/a.png"}], "categories": [{"id": 1, "name": "crack"}]}
_REGION = {"x": 20, "y": 20, "width": 40, "height": 40, "rectanglelabels": ["crack"]}
_VOC = "<xmin>20</xmin><ymin>10</ymin><xmax>60</xmax><ymax>30</ymax>"
EXPORTS = {
    "box.json": _COCO | {"annotations": [{"image_id": 1, "category_id": 1, "bbox": [20, 10, 40, 20]}]},
    "polygon.json": _COCO
    | {"annotations": [{"image_id": 1, "category_id": 1, "segmentation": [[20, 10, 60, 10, 60, 30]]}]},
    "studio.json": [{"data": {"image": "/upload/0a1b2c3d-a.png"}, "annotations": [{"result": [{"value": _REGION}]}]}],
    "a.json": {
        "shapes": [{"label": "crack", "points": [[60, 30], [20, 10]], "shape_type": "rectangle"}],
        "imagePath": "a.png",
    },
    "a.xml": f"<annotation><object><name>crack</name><bndbox>{_VOC}</bndbox></object></annotation>",
    "cvat.xml": '<annotations><image name="a.png"><polygon label="crack" points="20,10;60,10;60,30"/>'
    "</image></annotations>",
    "a.txt": "0 0.4 0.4 0.4 0.4",
    "_annotations.csv": "filename,class,xmin,ymin,xmax,ymax\na.png,crack,20,10,60,30",
}


def white(box, size, file):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    ImageDraw.Draw(mask := Image.new("L", size)).rectangle(box, 255)
    mask.save(file)


def marked_box(source):
    Path("found.png").write_bytes(Masks(Path(source), [EXAMPLE, Path("ok/b.png")]).of(EXAMPLE, (100, 50)))
    return read_mask(Path("found.png")).getbbox()


@pytest.mark.parametrize("name", EXPORTS)
def test_every_tools_export_marks_the_same_place(cwd, name):
    Path("export").mkdir()
    Path("export", name).write_text(text if isinstance(text := EXPORTS[name], str) else json.dumps(text))
    assert marked_box("export") == pytest.approx(BOX, abs=1)


def test_a_mask_belongs_to_the_example_of_its_sub_folder_and_must_fit_it(cwd):
    white((0, 0, 5, 5), (100, 50), "masks/stain/a.png")
    with pytest.raises(DataError, match="masks: has no mask for any example"):
        marked_box("masks")
    white(BOX, (100, 50), "masks/crack/a_mask.png")
    assert marked_box("masks") == pytest.approx(BOX, abs=1)
    white(BOX, (100, 100), "masks/crack/a_mask.png")
    with pytest.raises(DataError, match=r"a_mask\.png: is 100 x 100 px, and its picture 100 x 50"):
        marked_box("masks")


@slow
def test_a_mask_says_which_place_is_the_examples_defect_and_is_saved(plate_folders):
    for number in range(3):
        white((200, 100, 230, 130), (256, 256), f"masks/crack/crack{number}.png")
    Criterion.fit(ok="ok", reject="reject/crack", masks="masks", crop="8,8,248,248").save("a.criterion")
    prediction = Criterion.load("a.criterion").judge("new/crack/crack3.png").prediction
    assert prediction.closest_box == pytest.approx((192, 92, 222, 122), abs=8)


@slow
def test_an_ignored_region_holds_no_defect(plate_folders):
    white((0, 190, 255, 255), (256, 256), "bottom.png")
    (image := Image.open("new/good/good3.png")).paste("red", (110, 205, 130, 225))
    assert Criterion.fit(ok="ok", reject="reject/crack").judge(image).verdict == "reject"
    Criterion.fit(ok="ok", reject="reject/crack", ignore="bottom.png").save("a.criterion")
    Path("bottom.png").unlink()
    assert [Criterion.load("a.criterion").judge(part).verdict for part in (image, "new/crack/crack3.png")] == [
        "ok",
        "reject",
    ]


@slow
def test_a_tolerated_defect_over_the_stated_area_is_a_reject(plate_folders):
    def verdict(**flags):
        return Criterion.fit(ok=["ok", "reject/stain"], reject="reject/crack", self_check=False, **flags).judge(STAIN)

    area = max(region.area for region in verdict().regions)
    assert 100 < area < 2500
    assert [verdict(max_area=pixels).verdict for pixels in (area, area - 1)] == ["ok", "reject"]


@slow
def test_a_threshold_moves_the_boundary_and_the_score_stays_a_half_there(plate_folders):
    usual = Criterion.fit(ok="ok", reject="reject").judge("new/good/good3.png")
    strict = Criterion.fit(ok="ok", reject="reject", threshold=usual.prediction.score).judge("new/good/good3.png")
    assert (usual.verdict, strict.verdict, strict.score) == ("ok", "reject", 0.5)


def test_a_second_crop_is_refused(capsys):
    with pytest.raises(SystemExit):
        main(["judge", "new", "--crop", "0,0,9,9", "--crop", "9,9,20,20"])
    assert "--crop can be given only once" in capsys.readouterr().err

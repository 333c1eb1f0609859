import io
from pathlib import Path

import pytest
from PIL import Image

from ccicl_core.near_copies import near_copies, thumbnail
from data_prep import build
from tests.support import plates
from tests.support.trees import origins


def copy_of(image, scale, quality):
    image.resize((int(image.width * scale), int(image.height * scale))).save(
        content := io.BytesIO(), "JPEG", quality=quality
    )
    return Image.open(content)


@pytest.mark.parametrize(("scale", "quality"), [(1, 50), (0.5, 75), (2, 90)])
def test_a_resized_or_recompressed_copy_is_noticed_and_other_parts_are_not(scale, quality, monkeypatch):
    monkeypatch.setattr("ccicl_core.near_copies.BLOCK", 3)
    parts = [plates.draw_plate("good", number) for number in range(10)]
    pictures = [*parts, copy_of(parts[2], scale, quality), copy_of(parts[7], scale, quality)]
    assert sorted(near_copies(list(map(thumbnail, pictures)), ["good"] * 12)) == [(2, 10), (7, 11)]


def test_parts_that_all_look_the_same_are_no_copies():
    shots = [
        Image.blend(plates.draw_plate("good", 0).convert("L"), Image.effect_noise((256, 256), 40), 0.1)
        for _ in range(8)
    ]
    assert list(near_copies(list(map(thumbnail, shots)), ["good"] * 8)) == []


def test_a_build_keeps_a_copy_on_its_originals_side(cwd):
    plates.write_plates("set", range(8))
    for path in list(Path("set").glob("*/*.png")):
        copy_of(Image.open(path), 0.6, 80).save(path.with_suffix(".jpg"))
    Path("spec.yaml").write_text(plates.SPEC.replace("test", "0.5"))
    manifest = build("spec.yaml", root="set", out="out", image_size=32)
    sides = {(Path(line["path"]).stem, line["split"]) for line in origins("out").values()}
    assert len(sides) == len(dict(sides)) > 16
    assert sum("seems a resized or recompressed copy" in line for line in manifest["warnings"]) == 32

"""Trees, archives and VisA's layout."""

import io
import shutil
import tarfile
from pathlib import Path

import pytest
from PIL import Image

from data_prep import DataError
from data_prep.files import archive
from tests.support.trees import SPEC, build_parts, origins, rows_of, what_models_see, write_image


def test_one_category_needs_no_folder_of_its_own(source):
    source[0].write_text(SPEC.partition("  nut")[0].replace("split: train", "split: 0.5"))
    build_parts()
    clean = what_models_see()
    assert build_parts(root="images/bolt")["warnings"] == []
    assert what_models_see() == clean


def test_an_mvtec_style_tree_may_have_its_good_parts_in_train_alone(built):
    clean = what_models_see()
    Path("images/nut").rename("test")
    Path("images/nut/train").mkdir(parents=True)
    Path("test/good").rename("images/nut/train/good")
    Path("test").rename("images/nut/test")
    assert build_parts()["warnings"] == []
    assert what_models_see() == clean


def test_masks_beside_the_images_are_left_out_and_named(built):
    clean = what_models_see()
    masks = [
        "nut0_crack_mask.png",
        "nut0_crack_mask_1.png",
        "mask_nut1_crack.png",
        "nut2_crack.GT.png",
        "nut3_crack.bmp",
        "masks/nut0_crack.png",
    ]
    Path("images/nut/crack/masks").mkdir()
    for number, name in enumerate(masks):
        mask = Image.new("L", (8, 8))
        mask.putpixel((number, 0), 255)
        mask.save(Path("images/nut/crack", name))
    warnings = build_parts()["warnings"]
    assert sorted(warnings) == sorted(f"images/nut/crack/{name}: left out as a mask" for name in masks)
    assert what_models_see() == clean

    write_image(Path("images/nut/crack/worker_without_mask.png"))
    mask.rotate(90).save("images/nut/crack/outline.png")
    (doubt,) = set(build_parts()["warnings"]) - set(warnings)
    assert doubt == "images/nut/crack/outline.png: has only two colours, so it may be a mask, but is kept"


def test_a_copy_in_another_format_cannot_cross_the_splits(built):
    Image.open("images/bolt/good/bolt0_good.png").save("images/nut/good/again.bmp")
    (warning,) = build_parts()["warnings"]
    assert "bolt0_good.png: left out, since its copies have other labels: images/nut/good/again.bmp" in warning
    assert not {"bolt0_good", "again"} & {Path(line["path"]).stem for line in origins().values()}


@pytest.mark.parametrize("kind", ["xztar", "zip"])
def test_an_archive_gives_the_rows_of_its_tree_and_is_unpacked_once(built, capsys, kind):
    clean = what_models_see()
    packed = shutil.make_archive("download/all", kind, ".", "images")
    for root in (packed, "download"):
        assert build_parts(root=root)["warnings"] == []
        assert what_models_see() == clean
    assert capsys.readouterr().err.count("Unpacking") == 1


@pytest.mark.parametrize("kind", ["xztar", "zip", "tar"])
def test_an_archive_that_is_cut_off_is_refused(source, kind):
    packed = Path(shutil.make_archive("all", kind, ".", "images"))
    packed.write_bytes(packed.read_bytes()[: packed.stat().st_size // 1024 * 512])
    with pytest.raises(DataError, match=f"{packed.name}: cannot be unpacked.*download complete"):
        build_parts(root=packed)


def test_an_archive_writes_nothing_outside_its_folder_or_past_its_limit(source, cwd, monkeypatch):
    with tarfile.open("all.tar.gz", "w:gz") as tar:
        tar.add("images")
        for name in ("../../../escape.png", str(cwd / "escape.png")):
            tar.addfile(tarfile.TarInfo(name), io.BytesIO())
        link = tarfile.TarInfo("images/nut/good/link.png")
        link.type, link.linkname = tarfile.SYMTYPE, str(source[0])
        tar.addfile(link)
    with monkeypatch.context() as patch:
        patch.setattr(archive, "MAX_GROWTH", 0)
        patch.setattr(archive, "ALWAYS_ALLOWED_BYTES", 1000)
        with pytest.raises(DataError, match="unpacks to over the limit of 1,000 bytes"):
            build_parts(root="all.tar.gz")
    warnings = build_parts(root="all.tar.gz")["warnings"]
    assert [Path(line.rpartition(": ")[2]).name for line in warnings] == ["escape.png", "escape.png", "link.png"]
    assert not [*cwd.glob("escape.png"), *archive.cache_folder().rglob("escape.png")]


def test_visas_images_take_the_worst_of_their_defects(cwd):
    Path("parts.yaml").write_text(SPEC.replace("[good]", "[normal]"))
    labels = ["normal"] * 4 + ["stain", "stain", '"stain,scratch"', '"scratch,stain"', '"stain,crack"', '"crack,other"']
    for name in ("bolt", "nut"):
        lines = ["image,label,mask"]
        for number, label in enumerate([*labels, '"stain,other"']):
            write_image(Path("VisA", path := f"{name}/Data/Images/{name}/{number:03d}.JPG"))
            write_image(Path("VisA", mask := f"{name}/Data/Masks/Anomaly/{number:03d}.png"))
            lines.append(f"{path},{label},{mask}")
        Path("VisA", name, "image_anno.csv").write_text("\n".join(lines))
    manifest = build_parts(root="VisA")
    found = {line["subcategory"]: line["images"] for line in manifest["counts"]["test"]["subcategories"]}
    assert found == {"normal": 4, "stain": 2, "scratch": 2, "crack": 2}
    assert "labels of nut that the spec does not name: other (1)" in manifest["warnings"][1]
    assert {Path(line["path"]).parts[1] for line in origins().values() if line["split"] == "test"} == {"nut"}


def test_a_table_of_views_applies_to_a_tree(built):
    names = [path.name for path in Path("images/nut").rglob("*.png")]
    lines = [f"{name},{'top' if name[3] in '01' else 'side'}" for name in names]
    write_image(Path("images/nut/good/unseen.png"))
    Path("images/views.csv").write_text("\n".join(["path,view", *lines, "gone.png,top"]))
    unknown, without = build_parts()["warnings"]
    assert "line 18: ignored" in unknown
    assert "no view: 1, such as images/nut/good/unseen.png" in without
    assert len(rows_of()) == 32
    assert len(rows_of(split="train")) == 32
    for row in rows_of():
        assert {origins()[image]["view"] for image in row.images} == {row.meta.view}


def test_a_pool_reads_only_a_sample_of_a_large_folder(source):
    source[0].write_text(f"{SPEC}pool: 4\n")
    for number in range(20):
        write_image(Path(f"images/nut/good/{number}.png"))
    manifest = build_parts()
    assert manifest["warnings"] == ["nut/good: only a sample is read, as the spec's pool says: 4 of 24"]
    assert [line["images"] for line in manifest["counts"]["test"]["subcategories"]] == [4] * 4

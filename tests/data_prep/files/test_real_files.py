"""Files as cameras, phones and Windows write them, and the odd ones among them."""

import os
import struct
import zipfile
from pathlib import Path

import av
import numpy as np
import openpyxl
import pillow_heif
import pytest
from PIL import Image, ImageDraw, ImageFilter

from ccicl.inspection.intake import find_files
from ccicl_core import images, video
from data_prep import DataError
from data_prep.__main__ import main
from data_prep.files.listing import media_in
from data_prep.files.tables import read_table
from data_prep.problems import InputReport
from data_prep.starting.hints import hinted_tiers
from tests.support.trees import SPEC, build_parts, origins, write_image

pytestmark = pytest.mark.usefixtures("cwd")


def test_builds_and_judge_leave_out_the_same_masks_and_odd_files_by_name(capsys):
    mask = Image.new("L", (64, 64))
    ImageDraw.Draw(mask).ellipse((20, 20, 40, 35), 255)
    for name in ("a.jpg", "b.jpg", "b.png", "b_label.png", "c.bmp", "labels/c.png"):
        write_image(Path("part/bad", name))
    Path("part/bad/masks").mkdir()
    for name in ("a.png", "c_mask.png", "masks/b.png"):
        mask.filter(ImageFilter.GaussianBlur(2)).save(Path("part/bad", name))
    os.mkfifo("part/bad/pipe.png")
    Path("part/bad/loop.png").symlink_to("loop.png")
    Path("part/bad/up").symlink_to("..")
    kept = media_in(Path("part/bad"), (said := []).append)
    assert [path.name for path in kept] == ["a.jpg", "b.jpg", "b.png", "b_label.png", "c.bmp", "c.png"]
    assert find_files([Path("part/bad")], 99, "files") == kept
    printed = capsys.readouterr().err
    assert len(said) == 6
    assert all(line in printed for line in said)
    with pytest.raises(DataError, match=r"pipe\.png: not a plain file"):
        images.decode_file(Path("part/bad/pipe.png"))


@pytest.mark.parametrize(
    "tiers",
    [
        {"no_crack": "normal", "crack": "severe", "stain": "minor"},
        {"noFight": "normal", "fight": "severe", "argument": None},
        {"Uncracked": "normal", "rust-free": "normal", "lightCrack": "minor", "not_ok": "severe", "NG": "severe"},
        {"good": "normal", "no_cap": None, "notch": None, "no_print": "minor"},
    ],
)
def test_names_mean_what_they_say(tiers):
    assert hinted_tiers(tiers) == tiers


def test_init_on_two_classes_gives_the_command_to_judge_by_them(capsys):
    for name in ("fight", "noFight"):
        write_image(Path("clips", name, "1.png"))
    assert main(["init", "clips"]) == 1
    assert "ccicl judge --ok clips/noFight --reject clips/fight" in capsys.readouterr().err


def test_a_build_with_no_test_episode_fails(source):
    for path in Path("images/nut/good").iterdir():
        path.write_bytes(Path("images/nut/crack/nut0_crack.png").read_bytes())
    with pytest.raises(DataError, match="gives no test episode"):
        build_parts()


@pytest.mark.parametrize(
    ("encoding", "words", "is_given"),
    [
        ("cp1253", "καλό λεκές ρωγμή", False),
        ("cp949", "정상 얼룩 균열", False),
        ("big5", "良品 污漬 裂紋", False),
        ("cp1250", "dobrý škrábanec pęknięcie", True),
        ("cp1254", "sağlam çizik bükük", True),
    ],
)
def test_a_tables_encoding_is_named_and_can_be_set(encoding, words, is_given):
    Path("t.csv").write_text("path,label\n" + "".join(f"a.png,{word}\n" for word in words.split() * 4), encoding)
    report = InputReport(encoding=encoding if is_given else None)
    assert {row.cells["label"] for row in read_table(Path("t.csv"), {"label": ()}, ["label"], report)} == {
        *words.split()
    }
    assert "t.csv: is not UTF-8, and was read as" in report.warnings[0]


def test_a_zip_from_chinese_windows_keeps_its_names(capsys):
    words = ["良品照片", "轻微污渍", "严重裂纹"]
    with zipfile.ZipFile("set.zip", "w") as packed:
        for number in range(3):
            packed.writestr(f"{str(number) * 8}/1.png", b"")
    content = Path("set.zip").read_bytes()
    for number, word in enumerate(words):
        content = content.replace(str(number).encode() * 8, word.encode("gbk"))
    Path("set.zip").write_bytes(content)
    assert main(["init", "set.zip", "--encoding", "gbk"]) == 0
    assert all(word in Path("set.yaml").read_text() for word in words)
    assert "its file names: is not UTF-8" in capsys.readouterr().err


def test_a_workbook_with_a_far_cell_and_a_merged_column_is_read():
    book = openpyxl.Workbook()
    book.active.append(["path", "label"])
    book.active.append(["a.png", "good"])
    book.active["XFD1048576"].font = openpyxl.styles.Font(bold=True)
    book.active.merged_cells.add("D1:XFD1048575")
    book.save("t.xlsx")
    assert [row.cells for row in read_table(Path("t.xlsx"), {"label": ()}, ["label"], InputReport())] == [
        {"label": "good"}
    ]


@pytest.mark.parametrize("name", ["a.HEIC", "a.jpg"])
def test_a_phones_photo_is_turned_upright_in_spite_of_an_odd_tag(name):
    tags = struct.pack("<HHHIIHHIII", 2, 0x112, 3, 1, 6, 0x11A, 2, 6, 38, 0)  # The resolution is text.
    photo = Image.new("RGB", (128, 64))
    photo.paste("white", (0, 0, 64, 64))
    saver = pillow_heif.from_pillow(photo) if name.endswith("HEIC") else photo  # The product has no HEIC encoder.
    saver.save(name, exif=b"Exif\0\0II*\0\x08\0\0\0" + tags + b"72.00\0")
    upright = images.decode_file(Path(name)).image.convert("L")
    assert upright.size == (64, 128)
    assert upright.getpixel((32, 20)) > 200 > 50 > upright.getpixel((32, 100))


@pytest.mark.slow
def test_a_photo_of_108_megapixels_is_read():
    Image.new("L", (12000, 9000), 99).save("a.jpg")
    assert images.decode_file(Path("a.jpg")).image.getpixel((11999, 8999)) == (99, 99, 99)


def test_what_is_not_read_is_named():
    entries = [(256, 1), (257, 1), (258, 32), (262, 2), (273, 8), (277, 3), (279, 12), (339, 3)]
    tags = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in entries)
    Path("a.tif").write_bytes(b"II*\0\x08\0\0\0\x08\0" + tags + bytes(16))
    pillow_heif.from_pillow(Image.new("RGB", (64, 64))).save(
        "a.heic", transfer_characteristics=16, save_nclx_profile=True
    )
    for name, said in (("a.tif", "floating-point TIFF"), ("a.heic", "HDR colour")):
        with pytest.raises(DataError, match=said):
            images.decode_file(Path(name))


def test_pictures_of_16_bits_share_one_scale(source):
    for peak in (4000, 4200):
        values = np.full((8, 8), 2000, np.uint16)
        values[0, 0] = peak
        Image.fromarray(values).save(f"images/nut/stain/{peak}.png")
    build_parts()
    greys = [Image.open(media).getpixel((24, 24)) for media, line in origins().items() if "/4" in line["path"]]
    assert greys == [(31, 31, 31)] * 2


def record(name, codec="libx264", form=None, frames=50, **colour):
    """Frame n is grey 4n."""
    quiet = {"x265-params": "log-level=none:pools=none"} if codec == "libx265" else {}
    pixels = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    with av.open(str(name), "w", format=form) as out:
        stream = out.add_stream(
            codec, 25, {"g": "10", "bf": "0", **quiet}, width=64, height=64, pix_fmt=pixels, **colour
        )
        for number in range(frames):
            out.mux(stream.encode(av.VideoFrame.from_image(Image.new("RGB", (64, 64), (4 * number % 256,) * 3))))
        out.mux(stream.encode())
    return Path(name)


def spoil(path, numbers):
    with av.open(str(path)) as container:
        packets = [(packet.pos, packet.size) for packet in container.demux()]
    content = bytearray(path.read_bytes())
    for start, size in map(packets.__getitem__, numbers):
        content[start : start + size] = b"\x7f" * size
    path.write_bytes(content)


def numbers_at(path, times, warn=print):
    return [round(frame.getpixel((9, 9))[0] / 4) for frame in video.read_frames(path, times, warn)]


@pytest.mark.parametrize(
    ("name", "codec", "form"),
    [
        ("a.264", "libx264", "h264"),
        ("a.h265", "libx265", "hevc"),
        ("a.mjpeg", "mjpeg", "mjpeg"),
        ("a.MTS", "libx264", "mpegts"),
        ("a.flv", "libx264", "flv"),
        ("a.3gp", "libx264", "3gp"),
        ("a.mxf", "mpeg2video", "mxf"),
    ],
)
def test_recorders_formats_give_the_right_frames(name, codec, form):
    assert video.is_video(path := record(name, codec, form))
    assert video.probe(path).seconds == pytest.approx(2, abs=0.1)
    assert numbers_at(path, [0.1, 1.02, 1.9]) == pytest.approx([2, 25, 47], abs=1)


def test_a_spoilt_packet_is_skipped_and_hdr_is_named():
    spoil(path := record("a.mp4", color_trc=18), [19])
    assert numbers_at(path, [0.5, 1.5], (said := []).append) == pytest.approx([12, 37], abs=1)
    assert {line.partition(" (")[0] for line in said} == {"has HDR colour", "has spoilt packets, which are skipped"}


def test_a_video_that_is_damaged_in_its_middle_can_be_skipped():
    Path("parts.yaml").write_text(SPEC.replace("  bolt:", "  #"))
    for number, kind in enumerate(("good", "stain", "scratch", "crack") * 2):
        Path("images", kind).mkdir(parents=True, exist_ok=True)
        record(Path("images", kind, f"{number}.mp4"), frames=5 + number)
    spoil(record("images/stain/damaged.mp4", frames=120), range(30, 90))
    with pytest.raises(DataError, match=r"damaged\.mp4: is damaged at"):
        build_parts()
    assert "damaged.mp4: is damaged at" in "".join(build_parts(skip_unreadable=True)["warnings"])

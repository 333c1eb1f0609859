"""Which frames a clip gives, and clips from folders and tables."""

import struct
from pathlib import Path

import av
import pytest
from PIL import Image

from ccicl_core import video
from data_prep import DataError
from tests.support.clips import frame_number, write_video
from tests.support.trees import SPEC, build_parts, origins, rows_of

ONE_CATEGORY = SPEC.partition("  nut")[0].replace("split: train", "split: test")
NAMES = ("good", "stain", "scratch", "crack")


def numbers(path, span=None):
    span = span or (0, video.probe(path).seconds)
    return [frame_number(frame) for frame in video.read_frames(path, video.frame_times(span))]


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "libx264"), ("a.AVI", "libx264"), ("b.avi", "mpeg4"), ("a.mkv", "libx264"), ("a.ts", "libx264")],
)
def test_frames_are_evenly_spaced_in_every_container(tmp_path, name, codec):
    path = write_video(tmp_path / name, 800, codec=codec)
    assert video.probe(path).seconds == pytest.approx(80)
    assert numbers(path, (60, 63.2)) == list(range(601, 632, 2))  # decoded on
    assert numbers(path) == list(range(25, 800, 50))  # sought one by one
    assert numbers(path, (0, 1.6)) == list(range(16))


def test_a_late_clip_is_sought_and_not_decoded_from_the_start(tmp_path, monkeypatch):
    path = write_video(tmp_path / "long.mp4", 600)
    decoded, frames = [], video._Track._frames
    monkeypatch.setattr(video._Track, "_frames", lambda track: (decoded.append(one) or one for one in frames(track)))
    assert numbers(path, (55, 56.6)) == list(range(550, 566))
    assert 16 <= len(decoded) < 50


def test_a_variable_frame_rate_is_sampled_by_time(tmp_path):
    path = write_video(tmp_path / "phone.mp4", times=[n / 20 for n in range(160)] + list(range(8, 17)))
    assert numbers(path, (0, 16)) == [*range(10, 160, 20), *range(160, 168)]


@pytest.mark.parametrize(("frames", "expected"), [(4, [0] * 4 + [1] * 4 + [2] * 4 + [3] * 4), (1, [0] * 16)])
def test_a_short_video_repeats_its_frames(tmp_path, frames, expected):
    assert numbers(write_video(tmp_path / "short.mp4", frames)) == expected


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    path = write_video(tmp_path / "camera.avi", codec="mpeg4")
    expected, content = numbers(path), path.read_bytes()
    assert b"Lavf" in content
    path.write_bytes(content.replace(b"Lavf", b"L\xe4vf"))
    assert numbers(path) == expected


def test_a_stored_turn_is_applied(tmp_path):
    (frame,) = video.read_frames(write_video(tmp_path / "phone.mov", rotation=-90), [0.55])
    assert frame.size == (32, 64)
    assert frame_number(frame.rotate(90, expand=True)) == 5


@pytest.mark.parametrize(("name", "codec"), [("cut.avi", "mpeg4"), ("cut.mkv", "libx264"), ("cut.mp4", "libx264")])
def test_a_file_that_is_cut_off_is_named(tmp_path, name, codec):
    path = write_video(tmp_path / name, 300, codec=codec)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(DataError, match=f"{name}: .*(cut off|damaged)"):
        numbers(path)


def test_a_video_in_another_container_is_the_same_footage(tmp_path):
    original, other = write_video(tmp_path / "a.mp4"), write_video(tmp_path / "b.mp4")
    with av.open(original) as source, av.open(tmp_path / "a.mkv", "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = stream
            copy.mux(packet)
    assert video.probe(tmp_path / "a.mkv").footage == video.probe(original).footage != video.probe(other).footage


def test_a_playlist_under_a_videos_name_is_not_followed(tmp_path):
    write_video(tmp_path / "other.mp4")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(DataError, match=r"list\.mp4: not a video"):
        video.probe(tmp_path / "list.mp4")


def test_a_tree_of_videos_gives_rows_of_64_frames_at_224_px(cwd):
    Path("parts.yaml").write_text(ONE_CATEGORY)
    for name in NAMES:
        for number in range(2):
            write_video(f"images/{name}/{name}{number}.mp4", 16)
    Image.new("RGB", (4, 4)).save("images/good/thumbnail.jpg")
    manifest = build_parts(image_size=None, episodes=1)
    assert manifest["warnings"] == ["images/good/thumbnail.jpg: left out, as most of the source is videos"]
    row = rows_of()[0]
    assert row.meta.frames == 16
    assert row.prompt.count("<image>" * 16 + "\n") == 4
    assert {Image.open(image).size for image in row.images} == {(224, 224)}
    assert [frame_number(Image.open(image)) for image in row.images] == list(range(16)) * 4


@pytest.fixture
def table(cwd):
    """Three videos, each with a clip of every kind, under group names that do not show which belong together."""
    Path("parts.yaml").write_text(ONE_CATEGORY)
    lines = ["path;subcategory;start;end;group"]
    for number in range(3):
        write_video(f"films/{number}.mp4", 80)
        lines += [f"films\\{number}.mp4;{name};0:0{2 * n};{2 * n + 1},6;{name}{number}" for n, name in enumerate(NAMES)]
    Path("clips.csv").write_text("\n".join(lines))
    return Path("clips.csv")


def test_a_tables_clips_have_their_own_frames_and_never_a_shot_from_the_same_video(table):
    build_parts(root=table, image_size=64)
    sources = origins()
    assert len(rows_of()) == 24
    for row in rows_of():
        *shots, query = (sources[image]["path"] for image in row.images[::16])
        assert query not in shots
        first = 20 * NAMES.index(row.meta.subcategory)
        assert [frame_number(Image.open(image)) for image in row.images[-16::15]] == [first, first + 15]


def test_times_under_other_names_are_read_or_refused_but_never_ignored(table):
    text = table.read_text()
    table.write_text(text.replace("start;end", "Start time (mm:ss);stop"))
    build_parts(root=table, episodes=1)
    assert {round(line["end"] - line["start"], 1) for line in origins().values()} == {1.6}
    table.write_text(text.replace(";end", ";duration"))
    with pytest.raises(DataError, match="cannot read duration"):
        build_parts(root=table)


def test_a_video_that_a_clip_table_does_not_cover_is_named_even_if_its_namesake_is(table):
    write_video("other/0.mp4")
    assert "covers: 1, such as other/0.mp4" in build_parts(root=".", episodes=1)["warnings"][0]


def test_bad_ranges_are_all_named_with_their_lines(table):
    table.write_text(f"{table.read_text()}\n0.mp4;good;5;4;\n1.mp4;good;1:30:00;;\n2.mp4;good;soon;;\n2.mp4;good;7;20;")
    with pytest.raises(DataError) as caught:
        build_parts(root=table)
    for words in (
        "line 14: the clip ends at 4 s",
        "lasts only 8 s (clips.csv, line 15)",
        "line 16: 'soon'",
        "cut short",
    ):
        assert words in str(caught.value)


def test_a_cctv_recorders_dav_file_is_read(cwd):
    """Each frame of H.264 lies between a header, with its number and time, and a trailer."""
    with av.open(str(write_video("a.h264", frames=32, key_every=1))) as source, Path("a.dav").open("wb") as out:
        for number, packet in enumerate(bytes(packet) for packet in source.demux() if packet.size):
            about, size = bytes([0x80, 0, 8, 4, 0x81, 0, 8, 25]), len(packet) + 40
            fields = 0xFD, number, size, 1 << 22 | 1 << 17 | number // 25, 40 * number, len(about)
            out.write(
                struct.pack("<4sB3xIIIHBx", b"DHAV", *fields) + about + packet + struct.pack("<4sI", b"dhav", size)
            )
    found = numbers(Path("a.dav"))
    assert found == sorted(found)
    assert found[0] < 3 < 28 < found[-1]

"""UCF-Crime, NWPU Campus and the clip table."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from data_prep import DataError, build
from data_prep.__main__ import main
from data_prep.problems import InputReport
from data_prep.sources import list_items
from data_prep.specs.spec_file import load_spec
from tests.support.clips import frame_number, write_video
from tests.support.trees import origins

pytestmark = pytest.mark.slow

ANNOTATIONS = """\
Arrest001_x264.mp4  Arrest  30  46  60  92  \r
Arrest002_x264.mp4  Arrest  30  46  -1  -1  \r
Arrest003_x264.mp4  Arrest  30  46  -1  -1  \r
RoadAccidents001_x264.mp4  RoadAccidents  30  46  -1  -1  \r
RoadAccidents002_x264.mp4  RoadAccidents  30  46  -1  -1  \r
Abuse001_x264.mp4  Abuse  30  46  -1  -1  \r
Normal_Videos_003_x264.mp4  Normal  -1  -1  -1  -1  \r
"""


@pytest.fixture
def raw(cwd):
    for name in ("Arrest001", "Arrest002", "Arrest009", "RoadAccidents001", "RoadAccidents002", "Abuse001"):
        write_video(f"raw/UCF/Part-{len(name)}/{name}_x264.mp4", 90, 30)
    write_video("raw/UCF/Testing/Normal_Videos_003_x264.mp4", 600, 30)
    write_video("raw/UCF/Training/Normal_Videos001_x264.mp4", 30, 30)
    Path("raw/UCF/Temporal_Anomaly_Annotation.txt").write_text(ANNOTATIONS)
    for name in ("Train/D001_01", "Test/D001_02", "Test/D001_03", "Test/D002_01"):
        write_video(f"raw/NWPU/videos/{name}.avi", 50, 25)
    marked = np.isin(np.arange(50), range(10, 26)).astype(np.int8)
    np.savez("raw/NWPU/NWPU_Campus_gt.npz", D001_02=marked * 0, D001_03=marked, D002_01=marked[::-1])
    return Path("raw")


def clips(**options):
    """Each clip's label, and the numbers of its first and last frames."""
    manifest = build("video", root="raw", out="out", image_size=64, **options)
    found = {
        (Path(line["path"]).stem.removesuffix("_x264"), line["subcategory"], *ends)
        for media, line in origins("out").items()
        for ends in [[frame_number(Image.open(media.replace("-00.", f"-{number}."))) for number in ("00", "15")]]
    }
    return found, "\n".join(manifest["warnings"])


def test_the_downloads_alone_give_the_annotated_ranges_and_name_the_rest(raw, capsys):
    found, warnings = clips()
    assert {clip for clip in found if clip[1] != "good"} == {
        ("Arrest001", "arrest", 30, 45),
        ("Arrest001", "arrest", 60, 89),  # Its end overruns the video by two frames.
        ("Arrest002", "arrest", 30, 45),
        ("RoadAccidents001", "road_accidents", 30, 45),
        ("RoadAccidents002", "road_accidents", 30, 45),
    }
    normal = {("Normal_Videos_003", 187, 412), ("Normal_Videos001", 0, 29), ("D001_01", 1, 48), ("D001_02", 1, 48)}
    good = {(name, first, last) for name, label, first, last in found if label == "good"}
    assert len(good) == 3
    assert good - normal == set()  # The fourth is set aside for training.
    for words in (
        "not here: 1 of 7, such as Arrest003",
        "gives no class: 2",
        "Arrest009",
        "Abuse (1)",
        "has no jaywalking",
    ):
        assert words in warnings
    assert "cut short" not in warnings
    assert "test video arrest 30 3 3" in " ".join(capsys.readouterr().err.split())


def test_a_training_video_of_nwpu_with_a_test_videos_name_stays_normal_and_takes_no_range(raw):
    write_video("raw/NWPU/videos/Train/D001_03.avi", 40, 25)
    (raw / "clips.csv").write_text("video,subcategory,start,end\nTest/D001_03.avi,Jaywalking,,\n")
    items = list_items("raw", load_spec("video"), InputReport(), views=None, clips=None)
    found = {(item.path.parent.name, item.subcategory.lower()) for item in items if item.path.stem == "D001_03"}
    assert found == {("Train", "good"), ("Test", "jaywalking")}


def test_a_clip_table_names_nwpus_ranges_and_adds_or_replaces_others(raw):
    assert main(["clips", "raw"]) == 0
    draft = (raw / "clips.csv").read_text("utf-8-sig")
    assert draft.splitlines()[1:] == [
        "./NWPU/videos/Test/D001_03.avi,,0.40,1.04",
        "./NWPU/videos/Test/D002_01.avi,,0.96,1.60",
    ]
    rows = ["D002_01,Jaywalking,,", "elsewhere/Arrest009_x264.mp4,Arrest,1,2", "Arrest001_x264.mp4,Arrest,0,1"]
    (raw / "clips.csv").write_text(draft.replace(",,0.40", ",Jaywalking,0.40") + "\n".join(rows))
    assert main(["clips", "raw"]) == 1
    found, warnings = clips()
    assert {clip for clip in found if clip[1] in ("jaywalking", "arrest")} == {
        ("D001_03", "jaywalking", 10, 25),
        ("D002_01", "jaywalking", 24, 39),
        ("Arrest009", "arrest", 30, 59),
        ("Arrest001", "arrest", 0, 29),
        ("Arrest002", "arrest", 30, 45),
    }
    assert "line 3: left out, with no subcategory" in warnings


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("UCF/Temporal_Anomaly_Annotation.txt", "a.mp4 Arrest 1 2", "txt, line 1: expected a video, a class and four"),
        ("NWPU/NWPU_Campus_gt.npz", "text", "npz: not NWPU Campus's ground truth"),
        ("UCF/Part-9/Arrest002_x264.mp4", "text", "Arrest002_x264.mp4: not a video"),
        ("clips.csv", "path,subcategory\nD001_03,good", "line 2: calls D001_03.avi normal"),
    ],
)
def test_a_bad_file_is_named(raw, name, content, cause):
    (raw / name).write_text(content)
    with pytest.raises(DataError, match=cause):
        clips()

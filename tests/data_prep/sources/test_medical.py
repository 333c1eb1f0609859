"""RadImageNet-VQA's parquet shards, from a folder and from the Hub."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from data_prep import DataError, build
from data_prep.files.parquet import Shard
from data_prep.flag_values import BUILT_IN
from data_prep.sources.root import extracted_images
from tests.support import fake_hub
from tests.support.ccbench import png, scan, scans, write_shards
from tests.support.trees import origins, rows_of, snapshot, what_models_see

pytestmark = pytest.mark.usefixtures("cwd")


def build_medical(spec="medical", **options):
    return build(spec, **{"root": "vqa", "out": "out", "image_size": 32, **options})


def names():
    return {Path(line["path"]).name for line in origins("out").values()}


@pytest.fixture
def opened(monkeypatch):
    shards, rows = [], Shard.rows
    monkeypatch.setattr(Shard, "rows", lambda shard, columns: shards.append(shard.name) or rows(shard, columns))
    return shards


def test_copies_blanks_damage_and_abdominal_mri_are_left_out_and_named():
    rows = scans(3, ["abdomen"])
    extra = [
        rows[0],
        scan("ct", "abdomen", "normal", "blank.png", png()),
        scan("ct", "abdomen", "normal", "damaged.png", b"damaged"),
        scan("ct", "abdomen", "normal", "both.png", png("both")),
        scan("ct", "abdomen", "ascites", "../both.png", png("both")),
    ]
    write_shards("vqa/alignment", rows + extra)
    write_shards("vqa/benchmark", [scan("ct", "abdomen", "normal", "benchmark.png")], 1)
    said = "\n".join(build_medical()["warnings"])
    assert names() == {row["image"]["path"] for row in rows if row["metadata"]["modality"] == "ct"}
    for words in (
        "blank.png: left out as blank",
        "damaged.png: not an image",
        "other labels: both.png",
        "mr/abdomen (9)",
    ):
        assert words in said
    assert "repeat a chosen image: 1" in said


def test_the_sample_is_the_same_in_any_order_and_shards_are_read_once(opened):
    Path("small.yaml").write_text(BUILT_IN["medical"].read_text().replace("pool: 400", "pool: 3"))
    rows = scans(20, ["lung"])
    write_shards("vqa", rows)
    build_medical("small.yaml")
    first = what_models_see("out")
    assert len(names()) == len(list(extracted_images().glob("*/*"))) == 6 * 3
    build_medical("small.yaml", shots=6, out="six")
    assert len(opened) == 3

    write_shards("other", rows[::-1], 2)
    build_medical("small.yaml", root="other")
    assert what_models_see("out") == first


def test_images_with_a_view_are_chosen_first_and_shots_keep_to_it():
    Path("small.yaml").write_text(BUILT_IN["medical"].read_text().replace("pool: 400", "pool: 4"))
    rows = scans(20, ["lung"])
    write_shards("vqa", rows)
    build_medical("small.yaml")
    views = {row["image"]["path"]: ("axial", "coronal")[n % 2] for n, row in enumerate(rows) if n % 20 < 4}
    Path("views.csv").write_text("path,view\n" + "".join(f"{name},{view}\n" for name, view in views.items()))
    build_medical("small.yaml", views="views.csv")
    assert names() == views.keys()
    assert len(rows_of("out")) == 2 * 24
    for row in rows_of("out"):
        assert {views[Path(origins("out")[image]["path"]).name] for image in row.images} == {row.meta.view}


def test_a_damaged_shard_is_named_and_the_others_are_not_read_again(opened):
    write_shards("vqa", scans(2, ["lung"]))
    shard = Path("vqa/train-00001-of-00003.parquet")
    whole = shard.read_bytes()
    shard.write_bytes(whole[:500])
    with pytest.raises(DataError, match=f"{shard}: cannot be read as parquet.*download complete"):
        build_medical()
    shard.write_bytes(whole)
    opened.clear()
    assert build_medical()["counts"]["test"]["episodes"] == 12
    assert opened == [str(shard)]


def test_other_parquet_files_are_refused():
    write_shards("vqa", [{"image": b"", "question": "?"}], 1)
    with pytest.raises(DataError, match="needs the columns image and label; found image, question"):
        build_medical()


@pytest.mark.slow
def test_the_hub_is_streamed_with_the_users_token_which_is_written_nowhere(cwd):
    def from_hub(token, name="raidium/RadImageNet-VQA"):
        settings = {"HF_ENDPOINT": hub.url, "HF_HOME": str(cwd / "hf"), "HF_TOKEN": token}
        command = [
            "-m",
            "data_prep",
            "build",
            "medical",
            "--root",
            f"hf://{name}",
            "--out",
            "out",
            "--image-size",
            "32",
        ]
        done = subprocess.run([sys.executable, *command], env=os.environ | settings, capture_output=True, text=True)
        assert token not in done.stderr
        return done.returncode, done.stderr

    write_shards("vqa/alignment", scans(3, ["lung"]))
    write_shards("vqa/instruct", scans(3, ["lung"]))
    with fake_hub.FakeHub(cwd / "vqa") as hub:
        for status, said in (from_hub("hf_refused"), from_hub(fake_hub.TOKEN, "raidium/nothing")):
            assert status == 1
            assert "set HF_TOKEN" in said
            assert "Traceback" not in said
        assert from_hub(fake_hub.TOKEN)[0] == 0
        assert hub.fetched == {name for name in hub.files if name.startswith("alignment/")}
    stored = [*snapshot("out").values(), *snapshot(os.environ["CCICL_CACHE"]).values()]
    assert not any(fake_hub.TOKEN.encode() in content for content in stored)
    streamed = what_models_see("out")
    build_medical()
    assert what_models_see("out") == streamed

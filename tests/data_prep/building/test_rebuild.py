"""One report of all that is wrong, and what a failed, stopped or repeated build does to the last one."""

import hashlib
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from ccicl_core import images
from data_prep import DataError
from data_prep.__main__ import main
from data_prep.building import folder as output
from data_prep.manifest import changed_since_build
from tests.support.trees import SPEC, build_parts, rows_of, snapshot, what_models_see, write_image


def test_one_report_names_a_misspelt_key_a_corrupt_file_an_unnamed_folder_and_a_small_tier(source):
    source[0].write_text(SPEC.replace("severe", "sever", 1))
    damaged = Path("images/nut/stain/nut1_stain.png")
    damaged.write_bytes(damaged.read_bytes()[:60])
    write_image(Path("images/nut/dent/1.png"))
    for number in range(1, 4):
        Path(f"images/bolt/crack/bolt{number}_crack.png").unlink()
    for number in range(30):
        shutil.copy("images/nut/good/nut0_good.png", f"images/nut/good/twin{number}.png")
    with pytest.raises(DataError) as caught:
        build_parts()
    said = str(caught.value)
    for words in ("sever: unknown key", "nut1_stain.png: cannot", "not name: dent", "bolt0_crack.png: not a query"):
        assert words in said
    assert said.count("as a copy") == 10
    assert Path(re.search("whole report is in (.*)", said)[1]).read_text().count("as a copy") == 30
    assert not Path("data").exists()


def test_unreadable_files_can_be_skipped_with_a_warning(source):
    Path("images/nut/good/broken.png").write_text("text")
    with pytest.raises(DataError, match="--skip-unreadable"):
        build_parts()
    (warning,) = build_parts(skip_unreadable=True)["warnings"]
    assert warning == "images/nut/good/broken.png: not an image, or a damaged one; left out"


def test_a_rebuild_decodes_only_what_changed_and_keeps_the_users_files(built, monkeypatch):
    build_parts()
    decoded, decode = [], images.decode_file
    monkeypatch.setattr(images, "decode_file", lambda path, *levels: decoded.append(path.name) or decode(path))
    mine = [built / "notes.txt", built / "media" / "0123456789abcdef.jpg"]
    for path in mine:
        path.write_text("mine")
    build_parts()
    build_parts(shots=9, seed=1)
    assert decoded == []

    changed = Path("images/nut/good/nut0_good.png")
    before = changed.stat()
    write_image(Path("new.png"))
    changed.write_bytes(Path("new.png").read_bytes())
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    build_parts()
    assert set(decoded) == {changed.name}
    assert [path.read_text() for path in mine] == ["mine", "mine"]


@pytest.mark.parametrize(
    ("step", "error"), [("write_whole", KeyboardInterrupt), ("write_jsonl", OSError(28, "No space left"))]
)
def test_a_build_that_stops_halfway_leaves_the_last_one_whole(built, monkeypatch, step, error):
    before, calls, real = snapshot(built), [], getattr(output, step)

    def fails_the_second_time(*arguments):
        calls.append(arguments)
        if len(calls) >= 2:
            raise error
        return real(*arguments)

    monkeypatch.setattr(output, step, fails_the_second_time)
    assert main(["build", "parts.yaml", "--root", "images", "--out", "data/parts", "--image-size", "48"]) in (1, 130)
    after = snapshot(built)
    assert {name: after[name] for name in before} == before
    assert {name.suffix for name in after.keys() - before.keys()} == {".jpg"}


def test_ctrl_c_between_two_renames_waits_for_the_last(built, monkeypatch):
    replace = Path.replace
    monkeypatch.setattr(Path, "replace", lambda *paths: (replace(*paths), signal.raise_signal(signal.SIGTERM)))
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            build_parts(shots=6)
    finally:
        signal.signal(signal.SIGTERM, previous)
    for split in ("train", "test"):
        assert len(rows_of(split=split)[0].images) == 7
        assert changed_since_build(built / f"{split}.jsonl") is False


def test_a_cache_that_is_damaged_or_cannot_be_made_only_costs_time(built, monkeypatch):
    clean = what_models_see()
    build_parts()
    (store,) = Path(os.environ["CCICL_CACHE"]).glob("*.sqlite")
    store.write_text("not a database")
    build_parts()
    monkeypatch.setenv("CCICL_CACHE", str(store / "below a file"))
    build_parts()
    assert what_models_see() == clean


def test_the_first_releases_rows_are_still_built_to_the_byte(source):
    """Stored answers and adapters are found by these rows. BMP, since a PNG's bytes depend on the encoder."""
    for path in Path("images").rglob("*.png"):
        write_image(path.with_suffix(".bmp"))
        path.unlink()
    build_parts()
    rows = Path("data/parts/train.jsonl").read_bytes() + Path("data/parts/test.jsonl").read_bytes()
    assert hashlib.sha256(rows).hexdigest() == "a0f2207544ea8133dfe2f9e021bf0f423f88f4ad42791ac1a4a7b50874b51d9f"


@pytest.mark.parametrize("crop", [None, "10%,0%,90%,50%"])
def test_a_first_build_decodes_each_image_once_and_gives_the_same_media_without_room(source, monkeypatch, crop):
    decoded, decode = [], images.decode_file
    monkeypatch.setattr(images, "decode_file", lambda path, *levels: decoded.append(path) or decode(path))
    build_parts(crop=crop)
    assert sorted(decoded) == sorted(Path("images").rglob("*.png"))

    first, count = snapshot(Path("data")), len(decoded)
    shutil.rmtree("data")
    monkeypatch.setenv("CCICL_CACHE", "another")
    monkeypatch.setattr("data_prep.media.prerendered.MAX_BYTES", 1)
    build_parts(crop=crop)
    assert len(decoded) > 2 * count
    assert snapshot(Path("data")) == first

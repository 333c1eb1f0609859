"""Complete sources give the sizes of the paper's Tables 5 to 7, and the blind scores that follow from them."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from data_prep import build
from eval_client.__main__ import main
from tests.support import ccbench
from tests.support.fake_server import completion
from tests.support.trees import origins, rows_of

pytestmark = pytest.mark.slow

SIZES = {  # train; and test: sensitive, severe, normal
    "industrial": (219, 464, 362, 174),
    "medical": (1495, 1066, 769, 325),
    "video": (92, 210, 150, 60),
}
BLIND = {  # CS, CI and Overall on industrial, medical and video
    "majority": [(100, 0, 46.40), (100, 0, 49.35), (100, 0, 50.00)],
    "No": [(0, 32.46, 17.40), (0, 29.71, 15.05), (0, 28.57, 14.29)],
    "Yes": [(0, 67.54, 36.20), (0, 70.29, 35.60), (0, 71.43, 35.71)],
}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ccbench")
    ccbench.write_mvtec(folder / "mvtec")
    shutil.make_archive(folder / "industrial" / "mvtec_anomaly_detection", "xztar", folder / "mvtec")
    rows = ccbench.scans()
    rows += [*rows[::10], ccbench.scan("ct", "abdomen", "normal", "blank.png", ccbench.png())]
    ccbench.write_shards(folder / "medical" / "alignment", rows)
    ccbench.write_radimagenet(folder / "radiology_ai", rows)
    ccbench.write_surveillance(folder / "video")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CCICL_CACHE", str(folder / "cache"))
        for name in SIZES:
            build(name, root=folder / name, out=folder / "data" / name, image_size=32)
        yield folder


def sizes(folder):
    train, test = ({row.meta.episode: row.meta.tier for row in rows_of(folder, split)} for split in ("train", "test"))
    tiers = Counter(test.values())
    return len(train), tiers["minor"] + tiers["moderate"], tiers["severe"], tiers["normal"]


def test_the_downloads_give_3580_test_and_1806_training_episodes(bench):
    found = {name: sizes(bench / "data" / name) for name in SIZES}
    assert found == SIZES
    assert sum(sum(one[1:]) for one in found.values()) == 3580
    assert sum(one[0] for one in found.values()) == 1806
    for name in SIZES:
        sides = {(line["group"], line["split"]) for line in origins(bench / "data" / name).values()}
        assert len(sides) == len({group for group, _ in sides})


@pytest.mark.parametrize(("name", "root"), [("industrial", "mvtec"), ("medical", "radiology_ai")])
def test_so_do_the_folders(bench, name, root):
    build(name, root=bench / root, out=bench / "folders", image_size=32)
    assert sizes(bench / "folders") == SIZES[name]


@pytest.mark.parametrize("name", SIZES)
def test_the_largest_variant_keeps_every_query(bench, name):
    plain, out = bench / "data" / name, shutil.copytree(bench / "data" / name, bench / f"{name}-variant")
    build(name, root=bench / name, out=out, image_size=32, shots=9, criteria=3)
    for split in ("train", "test"):
        queries = [{row.meta.episode: Path(row.images[-1]).name for row in rows_of(one, split)} for one in (plain, out)]
        assert queries[0] == queries[1]


@pytest.mark.matrix
def test_blind_policies_get_their_known_scores_through_the_client(bench, server, capsys, monkeypatch):
    def respond(body):
        server.requests.clear()
        text = "".join(part.get("text", "") for part in body["messages"][0]["content"])
        majority = "Yes" if text.count("Answer: Yes") > text.count("Answer: No") else "No"
        return completion(majority if body["model"] == "majority" else body["model"])

    server.models, server.respond = [{"id": name} for name in BLIND], respond
    monkeypatch.chdir(bench)
    assert main(["--endpoint", server.url, "--json"]) == 0
    printed = capsys.readouterr()
    scores = [tuple(round(result[key], 2) for key in ("cs", "ci", "overall")) for result in json.loads(printed.out)]
    assert scores == [one for domains in BLIND.values() for one in domains]
    assert "blind: always No 0.00 28.57 14.29" in " ".join(printed.err.split())

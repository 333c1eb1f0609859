import contextlib
from pathlib import Path

import pytest

from ccicl_core.vision.encoders.dinov2 import Dinov2
from data_prep import build
from tests.support import plates


@pytest.fixture(scope="package")
def plate_rows(tmp_path_factory):
    """The folders of plain, crossed and blank-shots rows."""
    folder, names = tmp_path_factory.mktemp("plates"), ["plain", "crossed", "blank-shots"]
    with contextlib.chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setenv("CCICL_CACHE", "cache")
        plates.write_plates("images", range(10))
        Path("plates.yaml").write_text(plates.SPEC)
        for name in names:
            build("plates.yaml", root="images", out=folder / name, control=None if name == "plain" else name)
    return [folder / name for name in names]


@pytest.fixture
def passes(monkeypatch):
    """Counts the images that go through the model."""
    seen, features = [], Dinov2.embed
    monkeypatch.setattr(Dinov2, "embed", lambda model, image: (seen.append(image), features(model, image))[1])
    return seen

import pytest
from hypothesis import settings

from data_prep import build
from tests.fake_server import FakeServer
from tests.trees import write_source

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def cwd(tmp_path, tmp_path_factory, monkeypatch):
    """An empty working directory, an empty cache, and none of the user's keys."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CCICL_CACHE", str(tmp_path_factory.mktemp("cache")))
    for name in ("OPENAI_API_KEY", "GEMINI_API_KEY", "CCICL_API_KEY", "HF_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def source(cwd):
    return write_source(cwd)


@pytest.fixture
def built(source, capsys):
    """data/parts, with 8 sensitive, 4 normal and 4 severe test episodes."""
    build(source[0], root=source[1], out="data/parts", image_size=32)
    capsys.readouterr()
    return source[0].parent / "data" / "parts"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("eval_client.client.BACKOFF_SECONDS", 0.001)
    with FakeServer() as fake:
        yield fake

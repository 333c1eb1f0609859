import json
import os
import shutil
from dataclasses import replace

import pytest
from hypothesis import settings

from ccicl_core.commands import TRUST_VARIABLE
from eval_client.__main__ import main as eval_client
from eval_client.chat.endpoints import HOSTED
from serve.__main__ import main as serve
from tests.support.fake_server import FakeServer
from tests.support.trees import build_parts, write_source

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


if "PYTEST_XDIST_WORKER" in os.environ:  # Each worker has one core, and threads that share one wait for each other.
    os.environ.update(OMP_NUM_THREADS="1", VLLM_CPU_OMP_THREADS_BIND="nobind")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make test` gives the engines' files to two workers, in groups of about equal length. The rest fills the gap."""
    for item in items:
        if item.path.parent.name == "real_engines":
            has_real_weights = item.path.stem in ("test_dinov2", "test_smolvlm", "test_wired")
            item.add_marker(pytest.mark.xdist_group("real" if has_real_weights else "tiny"))


@pytest.fixture(autouse=True)
def keep_signal_handlers(monkeypatch):
    """Commands that tests call in this process must not change how pytest is stopped."""
    for command in ("ccicl", "serve"):
        monkeypatch.setattr(f"{command}.__main__.interrupt_on_termination", lambda: None)


@pytest.fixture
def cwd(tmp_path, tmp_path_factory, monkeypatch):
    """An empty working directory, an empty cache, and none of the user's keys."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CCICL_CACHE", str(tmp_path_factory.mktemp("cache")))
    for name in ("OPENAI_API_KEY", "GEMINI_API_KEY", "CCICL_API_KEY", "HF_TOKEN", "VLLM_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(TRUST_VARIABLE, "0")  # The flag sets it for the whole process.
    return tmp_path


@pytest.fixture
def source(cwd):
    return write_source(cwd)


@pytest.fixture(scope="session")
def first_build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("CCICL_CACHE", "cache")
        write_source(folder)
        build_parts()
    return folder / "data"


@pytest.fixture
def built(first_build, source, cwd):
    """data/parts, with 8 sensitive, 4 normal and 4 severe test episodes."""
    return shutil.copytree(first_build, cwd / "data") / "parts"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("eval_client.chat.client.BACKOFF_SECONDS", 0.001)
    with FakeServer() as fake:
        yield fake


@pytest.fixture
def hosted(cwd, server, monkeypatch):
    """`openai` and `gemini` lead to the fake server, each with its own key. The fake counts tokens as gpt-4o does."""
    monkeypatch.setitem(HOSTED, "openai", replace(HOSTED["openai"], default_model="gpt-4o"))
    for name, endpoint in HOSTED.items():
        monkeypatch.setitem(HOSTED, name, replace(endpoint, url=f"{server.url}/{name}"))
        monkeypatch.setenv(endpoint.key_variable, f"secret-of-{name}")


@pytest.fixture
def evaluate(server, capsys):
    """Runs `python -m eval_client`, and gives its exit status, its JSON and its messages."""

    def run(*flags, endpoint=server.url):
        server.requests.clear()
        status = eval_client([*(["--endpoint", endpoint] if endpoint else ["--offline"]), "--json", *map(str, flags)])
        printed = capsys.readouterr()
        return status, json.loads(printed.out or "null"), printed.err

    return run


@pytest.fixture
def serve_main(cwd, monkeypatch, capsys):
    """Runs `python -m serve`, and gives its status and output."""
    return lambda *arguments: (serve(arguments), capsys.readouterr())

import pytest

from ccicl_core.engines.models import load_model
from tests.support.adapters import write_adapter, write_weights
from tests.support.fake_server import completion, in_place_of_engines


@pytest.fixture
def stand_in_engines(source, server, monkeypatch):
    """The commands that would have started an engine. Each adapter is made up, with the rank that was asked for."""

    def train(self):
        write_adapter(self.folder.adapter, load_model("qwen25", "weights"), rank=self.model.swift["lora_rank"])

    server.respond = lambda body: completion("No")
    monkeypatch.setattr("ccicl.cli.report.write_beside", lambda folder: None)
    monkeypatch.setattr("ccicl.training.training.Training.run", train)
    write_weights("weights")
    return in_place_of_engines(server, monkeypatch)

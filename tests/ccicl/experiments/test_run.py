"""What `ccicl run` decides before it starts an engine."""

import json
import shutil
from pathlib import Path

import pytest

from ccicl.__main__ import main
from ccicl.experiments.plans.parts import DataSet, Runner
from ccicl.experiments.single_run import SingleRun
from ccicl.training.rows import TrainingRows
from ccicl.training.training import run_name
from ccicl_core.engines.models import load_model
from data_prep import build
from tests.support.adapters import write_weights
from tests.support.trees import SPEC

pytestmark = pytest.mark.slow

FLAGS = "--model qwen25 --weights weights --image-size 32 --episodes 2 --engine swift"
RUN = f"run parts.yaml --root images {FLAGS}".split()


def test_other_rows_or_weights_train_into_another_folder_and_the_same_ones_do_not(source):
    def folder(out="data", weights=None, **options):
        build("parts.yaml", root="images", out=out, **{"image_size": 32, **options})
        return run_name(load_model("smolvlm", weights), TrainingRows.load(Path(out)))

    assert folder() == folder(out=Path("data").resolve())
    assert len({folder(), folder(seed=1), folder(image_size=64), folder(weights="other/weights")}) == 4


@pytest.mark.parametrize("name", ["qwen25-6a24f612", "smolvlm-94059027"])
def test_a_stored_run_is_still_found_under_the_name_that_it_was_given(cwd, name):
    messages = [{"role": "user", "content": "<image>?"}, {"role": "assistant", "content": "Yes"}]
    meta = {"episode": "e", "criterion": "A", "category": "c", "subcategory": "s", "shots": []}
    Path("train.jsonl").write_text(json.dumps({"messages": messages, "images": ["media/a.jpg"], "meta": meta}))
    assert run_name(load_model(name.partition("-")[0]).for_image_size(256), TrainingRows.load(cwd)) == name


def test_a_spec_with_nothing_to_train_on_is_explained(source, stand_in_engines, capsys):
    source[0].write_text(SPEC.replace("split: train", "split: test"))
    assert main(RUN) == 1
    assert "error: parts.yaml: gives no train episodes" in capsys.readouterr().err


def test_a_source_must_be_named(stand_in_engines, capsys):
    assert main(["run", "parts.yaml", "--engine", "swift"]) == 1
    assert "parts.yaml: give its source with --root" in capsys.readouterr().err


def test_the_base_is_asked_again_once_its_weights_have_changed(stand_in_engines, server):
    def asked():
        server.requests.clear()
        assert main([*RUN, "--no-controls"]) == 0
        return {body["model"] for body in server.requests}

    assert asked() == {"weights", "mct"}
    assert asked() == set()
    shutil.rmtree("weights")
    write_weights("weights", fill=b"\2")
    assert asked() == {"weights", "mct"}


def test_a_run_stops_at_its_first_failure_and_does_not_start_the_server_again(stand_in_engines, server, capsys):
    server.respond_to_all(lambda body: None)
    assert main([*RUN, "--no-controls"]) == 1
    assert len(stand_in_engines) == 1
    assert "answers no request for weights" in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize(
    ("tiers", "controls", "built"),
    [
        (" moderate: [scratch],", True, [None, "crossed", "blank-shots"]),
        ("", True, [None, "shuffled-labels", "blank-shots"]),
        (" moderate: [scratch],", False, [None]),
    ],
)
def test_the_controls_are_those_that_the_data_allows(
    source, stand_in_engines, monkeypatch, capsys, tiers, controls, built
):
    source[0].write_text(SPEC.replace(" moderate: [scratch],", tiers))
    monkeypatch.setenv("CCICL_DINOV2", "nowhere")
    assert main(RUN if controls else [*RUN, "--no-controls"]) == 0
    record, said = json.loads(Path("runs/parts/run.json").read_text()), capsys.readouterr().err
    assert [None, *dict.fromkeys(one["control"] for one in record["controls"])] == built
    assert ("stands in for crossed. nut: no crossed episodes" in said) == (not tiers)
    assert ("Warning: the report will lack nearest-shot" in said) == controls


@pytest.mark.parametrize(("data", "seen"), [(32, 64), (256, 256), (300, 320), (1024, 512)])
def test_smolvlm_sees_the_smallest_size_that_holds_the_data_up_to_its_native_one(data, seen):
    assert load_model("smolvlm").for_image_size(data).swift["model_kwargs"] == {"smolvlm_image_size": seen}


@pytest.mark.parametrize(("chosen", "seen"), [(None, 512), (256, 256)])
def test_smolvlm_is_trained_at_its_own_size_unless_the_user_chose_one(
    source, stand_in_engines, monkeypatch, chosen, seen
):
    sizes = []
    monkeypatch.setattr("ccicl.training.training.Training.run", lambda self: sizes.append(self.model.image_size))
    build("parts.yaml", root="images", out="data", image_size=chosen, episodes=2)
    assert main(["train", "smolvlm", "--data", "data"]) == 0
    run = SingleRun.of(Runner(model="smolvlm"), DataSet(spec="parts.yaml"), Path("run"), image_size=chosen)
    assert [*sizes, run.tasks[0].load_model().image_size] == [seen, seen]


def test_vllm_without_a_gpu_is_refused_before_anything_is_built(source, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert main(["run", "parts.yaml", "--root", "images", "--engine", "vllm"]) == 1
    assert "vLLM needs an NVIDIA GPU" in capsys.readouterr().err
    assert not Path("runs").exists()

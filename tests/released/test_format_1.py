"""What users stored with commit d16c069 still opens, resumes and gives the same scores.

format-1.tar.xz was made by that commit's commands, in /tmp/project, from the generated pictures of `write_source`.
Never make it again with newer code: a new format gets an archive of its own. The adapters have one small layer. Logs,
checkpoints and the last answers of the run and the plan are removed, and `scores/` holds what that commit then printed.
"""

import json
import re
import shutil
import tarfile
from pathlib import Path

import pytest

import eval_client
from ccicl import judge
from ccicl.__main__ import main
from ccicl.experiments.plans.plan import load_plans
from ccicl.experiments.plans.swaps import Swaps
from ccicl.experiments.tasks import tasks_of
from data_prep import build
from tests.support import simulated
from tests.support.fake_server import completion, in_place_of_engines
from tests.support.trees import snapshot

URL = "http://models.invalid/v1"  # It is part of the logged identities, so the fake server is reached as a proxy.
FILES = ["data/parts/test.jsonl", "data/crossed/test.jsonl"]
RUN = "run parts.yaml --root images --model smolvlm --episodes 2 --image-size 64 --engine swift --out runs/run"
EXAMPLES = {"ok": "images/nut/good", "reject": ["images/nut/crack", "images/nut/stain"]}
TO_JUDGE = ["images/bolt/scratch", "images/bolt/good"]


@pytest.fixture(autouse=True)
def stored(cwd, server, monkeypatch):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(filter="data")
    simulated.serve(server, "reader")
    server.models[0]["owned_by"] = "vllm"
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))


@pytest.fixture
def engines(server, monkeypatch):
    monkeypatch.setattr("ccicl.training.training.Training.run", lambda self: pytest.fail("it trained again"))
    monkeypatch.setattr("ccicl.cli.report.write_beside", lambda folder: None)
    return in_place_of_engines(server, monkeypatch)


def stored_scores(out):
    return json.loads(Path("scores", f"{out.replace('/', '-')}.json").read_text())


def asked(server):
    return sorted(body["model"] for body in server.requests)


@pytest.mark.parametrize(
    ("out", "options"),
    [
        ("data/parts", {}),
        ("data/crossed", {"control": "crossed"}),
        ("data/wired", {"recipe": "wired", "shots": 6, "seed": 7}),
    ],
)
def test_the_same_spec_and_seed_give_the_same_files(out, options):
    before = snapshot(out)
    shutil.rmtree(Path(out, "media"))
    manifest = build("parts.yaml", root="images", out=out, image_size=32, episodes=4, **options)
    after = snapshot(out)
    assert after.keys() - {Path(".lock")} == before.keys()
    for name in ("train.jsonl", "test.jsonl", "sources.jsonl", "manifest.json"):
        assert after[Path(name)] == before[Path(name)]
    assert manifest == json.loads(before[Path("manifest.json")])


@pytest.mark.parametrize("out", ["results", "runs/run", "runs/run/nearest-shot", "runs/plan"])
def test_a_log_gives_the_same_scores(evaluate, out):
    assert evaluate("--details", "--out", out, endpoint=None)[1] == stored_scores(out)


@pytest.mark.slow
def test_the_report_has_the_same_tables_and_figures():
    def figures(folder):
        lines = re.findall(r"(?m)^(?:## |\| ).*", Path(folder, "report.md").read_text())
        return [(line.split(" | ")[0], re.findall(r"(?<!p [=<] )(?<![\d.])\d+\.\d+", line)) for line in lines]

    assert main(["report", "results", "runs/run", "runs/plan", "--out", "report", "--no-pictures"]) == 0
    assert figures("report") == figures("scores")
    assert sum(len(numbers) for _, numbers in figures("report")) > 100


def test_a_whole_log_is_not_asked_again():
    before = Path("results/answers.jsonl").read_bytes()
    assert [one.failed for one in eval_client.evaluate(URL, data=FILES)] == [0, 0]
    assert Path("results/answers.jsonl").read_bytes() == before


def test_a_half_done_run_is_finished_without_training_again_or_losing_an_answer(engines):
    before = Path("runs/run/answers.jsonl").read_text()
    assert main([*RUN.split(), "--no-controls"]) == 0
    assert Path("runs/run/answers.jsonl").read_text().startswith(before)


def test_a_half_done_plan_asks_its_endpoint_only_what_is_missing(engines, server):
    assert main("reproduce plan.yaml --out runs/plan --engine swift --without nearest-shot --yes".split()) == 0  # noqa: SIM905
    assert asked(server).count("reader") == 12


def test_a_plan_finds_its_data_and_cells_under_their_stored_names():
    Path("plan.yaml").write_text(
        Path("plan.yaml").read_text().replace("parts.yaml, root: ", "/tmp/project/parts.yaml, root: /tmp/project/")
    )
    tasks, cells = (
        tasks_of(*load_plans(["plan.yaml"]), Swaps()),
        json.loads(Path("runs/plan/plans/plan.json").read_text())["cells"],
    )
    assert [f"data/{task.test.name}" for task in tasks] == [cell["folder"] for cell in cells]
    assert [task.cell.settings for task in tasks] == [cell["settings"] for cell in cells]


def test_a_training_folder_is_finished(engines, capsys):
    (folder,) = Path("runs/run").glob("smolvlm-*")
    assert main(["train", "smolvlm", "--data", "runs/run/data", "--out", str(folder)]) == 0
    assert "is trained on these rows already" in capsys.readouterr().err


@pytest.mark.slow
def test_scores_are_the_same_and_verdicts_may_be_replaced():
    before = [line.split(",") for line in Path("verdicts.csv").read_text().splitlines()[1:]]
    verdicts = judge(TO_JUDGE, **EXAMPLES, out="verdicts.csv", method="nearest-shot").verdicts
    assert [str(one.path) for one in verdicts] == [line[0] for line in before]
    assert [one.score for one in verdicts] == pytest.approx([float(line[2]) for line in before], abs=3e-3)
    assert judge(TO_JUDGE, **EXAMPLES, out="verdicts.csv").verdicts[0].box


@pytest.mark.slow
def test_an_endpoints_replies_are_reused_wherever_the_prompt_is_the_same(server):
    """These pictures are noise, so rounding decides which examples are the nearest for some."""
    before = Path("asked-answers/answers.jsonl").read_text()
    judge(TO_JUDGE, **EXAMPLES, out="asked.csv", endpoint=URL, image_size=32)
    assert len(server.requests) < before.count("\n") / 2
    assert Path("asked-answers/answers.jsonl").read_text().startswith(before)


def test_a_draft_is_not_asked_again(server, monkeypatch):
    monkeypatch.setenv("CCICL_CACHE", "cache")
    server.respond = lambda body: completion("D")
    assert main(f"draft tiers images --pictures 1 --image-size 32 --out again.yaml --endpoint {URL}".split()) == 0
    assert Path("again.yaml").read_text() == Path("drafted.yaml").read_text()

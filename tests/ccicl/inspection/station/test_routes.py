"""`ccicl station` over HTTP."""

import csv
import io
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from ccicl import Criterion
from ccicl.__main__ import main
from ccicl.inspection.station.store import Store
from ccicl.inspection.station.uploads import MAX_BYTES, MAX_QUEUED
from ccicl.inspection.storage.criterion_file import read_history
from tests.ccicl.inspection.conftest import said, until
from tests.ccicl.inspection.station.conftest import send, serving

slow = pytest.mark.slow
STAIN, CRACK = "new/stain/stain3.png", "new/crack/crack3.png"


def stored(client):
    return list(csv.DictReader(io.StringIO(client.get("/v1/verdicts.csv").text)))


def mark_url(client, path):
    send(client, path)
    return f"/page/criteria/strict/marks/{client.get('/page/state').json()['recent'][0]['strict']['picture']}"


def labels():
    return {one.path: one.side for one in read_history(Path("strict.criterion")).entries().values()}


@slow
def test_verdicts_are_those_of_the_class_and_survive_a_kill(criteria):
    expected = Criterion.load("strict.criterion").judge(STAIN)
    with serving() as client:
        verdict = send(client, STAIN).json()
        assert list(verdict)[:4] == ["path", "verdict", "score", "closest"]
        assert verdict["score"] == pytest.approx(expected.score, abs=0.001)
        assert verdict["criterion"] == "strict v1"
        both = send(client, STAIN, "/v1/judge").json()
        assert {name: one["verdict"] for name, one in both.items()} == {"strict": "reject", "lenient": "ok"}
    with serving() as client:
        assert [one["verdict"] for one in stored(client)] == ["reject", "reject", "ok"]
        state = client.get("/page/state").json()
        assert [(one["ok"], one["reject"]) for one in state["criteria"]] == [(0, 2), (1, 0)]
        assert client.get(f"/page/pictures/{state['recent'][0]['strict']['picture']}").content.startswith(b"\xff\xd8")

        assert main(["criterion", "add", "strict.criterion", "--ok", "reject/stain"]) == 0
        assert send(client, STAIN).json()["verdict"] == "ok"
        Path("strict.criterion").write_text("spoilt")
        assert send(client, STAIN).json()["criterion"] == "strict v2"
        assert "Going on with strict v2" in said()


@slow
def test_reviewers_at_once_lose_no_mark_and_undo_takes_back_only_one(station):
    paths = [STAIN, "new/stain/stain4.png", "reject/stain/stain0.png"]
    urls, before = [mark_url(station, one) for one in paths], labels()
    assert station.post(f"{urls[0]}/preview?label=ok").json()["among"] == 2
    assert labels() == before
    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(lambda url: station.put(f"{url}?label=ok").is_success, urls))
    assert labels() == before | dict.fromkeys(paths, "ok")
    assert station.put(f"{urls[0]}?label=reject").status_code == 409
    assert [one["mark"] for one in stored(station)] == ["ok"] * 3
    for url in (urls[0], urls[2]):
        assert station.delete(url).is_success
    assert labels() == before | {paths[1]: "ok"}
    assert station.delete(urls[0]).status_code == 404


@slow
def test_bad_uploads_other_sites_and_a_full_queue_are_refused(station):
    url = "/v1/criteria/strict/judge"
    for content in (b"", b"text", Path(STAIN).read_bytes()[:2000]):
        assert station.post(url, content=content).status_code == 422
    assert station.post(url, files={"file": b"x"}).status_code == 415
    assert station.post(url, content=bytes(MAX_BYTES + 1)).status_code == 413
    assert station.post(url, content=(bytes(MAX_BYTES // 2) for _ in range(3))).status_code == 413
    assert "this station has strict, lenient" in send(station, STAIN, "/v1/criteria/x/judge").json()["detail"]
    for headers in (
        {"Origin": "http://example.invalid"},
        {"Origin": "null"},
        {"Host": "example.invalid"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert send(station, STAIN, headers=headers).status_code == 403
        assert station.get("/page/state", headers=headers).status_code == 403

    statuses = []
    with ExitStack() as stack:
        for _ in range(MAX_QUEUED + 3):
            stalled = stack.enter_context(socket.create_connection((station.base_url.host, station.base_url.port)))
            stalled.sendall(f"POST {url} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n".encode())
            statuses.append(station.post(url).status_code)
        assert set(statuses[: MAX_QUEUED - 1]) == {422}
        assert statuses[-1] == 503
        assert station.get("/healthz").is_success
    assert stored(station) == []
    until(lambda: send(station, STAIN).is_success)


@slow
def test_with_a_key_everything_but_health_needs_it(criteria, monkeypatch):
    monkeypatch.setenv("CCICL_STATION_KEY", "secret-key")
    with serving() as client:
        for route in ("/", "/docs", "/page/state", "/v1/verdicts.csv"):
            assert client.get(route, auth=("me", "wrong")).status_code == 401
            assert client.get(route, auth=("me", "secret-key"), headers={"Host": "line-3"}).is_success
        assert send(client, CRACK).status_code == 401
        assert send(client, CRACK, headers={"Authorization": "Bearer secret-key"}).is_success
    assert "secret-key" not in said()


def test_past_its_limit_the_store_forgets_the_oldest(cwd):
    store = Store(Path("a.db"), 1e6)
    for number in range(40):
        store.add(str(number), bytes(100_000), "a", {"time": "2020-01-01", "verdict": "ok", "review": ""})
    assert store.recent(["a"], 40) == [str(number) for number in range(39, 30, -1)]
    store.close()
    assert Path("a.db").stat().st_size < 1.2e6


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--host", "0.0.0.0"], "set a key in CCICL_STATION_KEY"),
        (["old/a.criterion"], "another criterion has the same name"),
        (["--store", "notes.txt"], "notes.txt: cannot be the station's store"),
        (["--store", "mine.db"], "mine.db: is another program's database"),
        ([], "a.criterion: there is no such file"),
    ],
)
def test_bad_flags_are_refused(cwd, capsys, monkeypatch, flags, message):
    monkeypatch.delenv("CCICL_STATION_KEY", raising=False)
    Path("notes.txt").write_text("mine" * 100)
    sqlite3.connect("mine.db").execute("CREATE TABLE mine (a)").connection.close()
    assert main(["station", "a.criterion", *flags, "--port", "0"]) == 1
    assert message in capsys.readouterr().err

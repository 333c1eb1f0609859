"""`ccicl station` over HTTP."""

import shutil
import socket
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from ccicl import Criterion
from ccicl.__main__ import main
from ccicl.inspection.station.uploads import MAX_BYTES, MAX_QUEUED
from tests.ccicl.inspection.conftest import said, until
from tests.ccicl.inspection.station.conftest import CRACK, STAIN, examples, marks, send, serving, stored
from tests.support.fake_server import completion

slow = pytest.mark.slow


def mark_url(client, path):
    send(client, path)
    return f"/page/criteria/strict/marks/{client.get('/page/state').json()['recent'][0]['strict']['picture']}"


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
    urls, before = [mark_url(station, one) for one in paths], examples()
    assert station.post(f"{urls[0]}/preview?label=ok").json()["among"] == 2
    assert examples() == before
    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(lambda url: station.put(f"{url}?label=ok").is_success, urls))
    assert examples() == before | dict.fromkeys(paths, "ok")
    assert station.put(f"{urls[0]}?label=reject").status_code == 409
    assert marks(station) == ["ok"] * 3
    for url in (urls[0], urls[2]):
        assert station.delete(url).is_success
    assert examples() == before | {paths[1]: "ok"}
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


@slow
def test_a_part_is_found_with_its_own_fields_and_its_original(station):
    first = send(station, STAIN, serial="4711", lot="=A1").json()
    send(station, CRACK, "/v1/judge", serial="47110")
    (record,) = station.get("/v1/verdicts?serial=4711").json()
    assert record == station.get(f"/v1/verdicts/{first['id']}").json()
    assert record.items() >= (first | {"fields": {"serial": "4711", "lot": "=A1"}}).items()
    assert station.get(record["picture"]).content == Path(STAIN).read_bytes()
    (row,) = stored(station, path="stain3", since=first["time"])
    assert (row["id"], row["picture"]) == (str(first["id"]), record["picture"])
    for url, status in (("/v1/verdicts/99", 404), ("/v1/verdicts?since=soon", 422), ("/v1/verdicts?verdict=x", 422)):
        assert station.get(url).status_code == status


@slow
def test_a_cameras_folder_feeds_the_store_and_a_restart_repeats_nothing(criteria):
    Path("camera").mkdir()
    shutil.copy(STAIN, "camera/1.png")
    with serving("--watch", "camera", files=["strict.criterion"]) as client:
        Path("camera/2.png").write_text("cut short")
        until(lambda: len(stored(client)) == 2)
        (waiting,) = stored(client, mark="waiting", path="2.png")
        assert (waiting["verdict"], waiting["review"][:10]) == ("reject", "not judged")
    shutil.copy(STAIN, "camera/3.png")
    with serving("--watch", "camera", files=["strict.criterion"]) as client:
        until(lambda: stored(client, path="3.png"))
        assert sorted(Path(row["path"]).name for row in stored(client)) == ["1.png", "2.png", "3.png"]


@slow
def test_two_stations_share_what_is_taught_and_do_not_overrule_each_other(station):
    with serving("--store", "other.db") as other:
        ours, theirs = mark_url(station, STAIN), mark_url(other, STAIN)
        assert station.put(f"{ours}?label=ok&who=Ada").is_success
        assert other.put(f"{theirs}?label=reject").status_code == 409
        assert marks(other) == ["ok"]
        assert other.delete(f"{theirs}?who=Bo").is_success
    assert marks(station) == [""]
    (lesson,) = station.get("/page/corrections").json()
    assert (lesson["who"], lesson["undone"][:5]) == ("Ada", "by Bo")


@slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not let an open file be moved")
def test_without_its_store_it_acknowledges_nothing_and_is_unhealthy(station):
    send(station, STAIN)
    Path("station.db").rename("moved.db")
    assert (send(station, CRACK).status_code, station.get("/healthz").status_code) == (500, 503)
    assert "was moved" in station.get("/page/state").json()["troubles"][0]
    Path("moved.db").rename("station.db")
    assert station.get("/healthz").is_success
    assert [row["path"] for row in stored(station)] == [STAIN]


@slow
def test_a_criterion_that_asks_a_model_is_served_and_its_failure_stores_nothing(plate_folders, server):
    Criterion.fit(ok="ok", reject="reject", endpoint=server.url, self_check=False).save("strict.criterion")
    with serving(files=["strict.criterion"]) as client:
        server.respond = lambda body: completion("Yes")
        assert send(client, "new/good/good3.png").json()["verdict"] == "reject"
        server.respond = lambda body: (400, {"error": {"message": "no room"}})
        assert send(client, STAIN).status_code == 502
        assert len(stored(client)) == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--host", "0.0.0.0"], "set a key in CCICL_STATION_KEY"),
        (["old/a.criterion"], "another criterion has the same name"),
        (["--store", "notes.txt"], "notes.txt: cannot be the station's store"),
        (["--store", "mine.db"], "mine.db: is another program's database"),
        (["--watch", "notes.txt"], "notes.txt: is not a folder"),
        ([], "a.criterion: there is no such file"),
    ],
)
def test_bad_flags_are_refused(cwd, capsys, monkeypatch, flags, message):
    monkeypatch.delenv("CCICL_STATION_KEY", raising=False)
    Path("notes.txt").write_text("mine" * 100)
    sqlite3.connect("mine.db").execute("CREATE TABLE mine (a)").connection.close()
    assert main(["station", "a.criterion", *flags, "--port", "0"]) == 1
    assert message in capsys.readouterr().err

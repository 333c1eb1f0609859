"""The station's store: searching it, its limit, and what it does when it is damaged."""

import random
from contextlib import closing
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pytest

from ccicl.inspection.station.errors import ConflictError, MissingError, StoreError
from ccicl.inspection.station.search import Search
from ccicl.inspection.station.store import Store

UNTAUGHT = {"a": {}}
MIDNIGHT = datetime.combine(date.today(), time()).astimezone()


@pytest.fixture
def store(cwd):
    with closing(Store(Path("a.db"), 1e6)) as opened:
        yield opened


def add(store, content=b"", at=MIDNIGHT, **fields):
    usual = {"time": at.isoformat("T", "milliseconds"), "verdict": "ok", "review": "", "criterion": "a v1", "path": "x"}
    return store.add(content, {"a": usual | fields})[0]


def found(store, taught=UNTAUGHT, **filters):
    return [one["id"] for one in store.find(Search(**filters), taught, oldest_first=True)]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, [1, 2, 3]),
        ({"path": "50%"}, [1]),
        ({"path": "a_b"}, []),
        ({"text": 'é"'}, [2]),
        ({"lot": "7"}, [3]),
        ({"criterion": "a v2"}, [3]),
        ({"criterion": "a", "verdict": "reject"}, [2]),
        ({"mark": "waiting"}, [2]),
        ({"mark": "ok"}, [3]),
        ({"before": 3, "limit": 1}, [1]),
    ],
)
def test_each_filter_finds_its_parts(store, filters, expected):
    add(store, path="50%.png")
    add(store, path="500 a-b.png", verdict="reject", review="close call", fields={"lot": '7é"'})
    add(store, criterion="a v2", review="close call", digest="taught", fields={"lot": "7"})
    assert found(store, {"a": {"taught": "ok"}}, **filters) == expected


def test_a_day_ends_at_the_stations_midnight(store):
    last, first = add(store, at=MIDNIGHT - timedelta(milliseconds=1), verdict="reject"), add(store)
    assert found(store, until=str(MIDNIGHT.date() - timedelta(days=1))) == [last]
    assert found(store, since=str(MIDNIGHT.date())) == [first]
    assert store.counts_today("a") == {"ok": 1, "reject": 0, "review": 0}


def test_past_its_limit_it_drops_the_oldest_pictures_but_no_record_and_nothing_that_waits(store):
    rng = random.Random(0)
    for number in range(40):
        add(store, rng.randbytes(100_000), review="close call" * (number == 1))
    kept = {one["id"]: one["has_picture"] for one in store.find(Search(), UNTAUGHT)}
    assert len(kept) == 40
    assert [number for number in kept if kept[number]] == [*range(40, 32, -1), 2]
    assert Path("a.db").stat().st_size < 1.2e6
    store.mark([2], "dismissed", "Ada")
    add(store, rng.randbytes(100_000))
    assert not store.get(2, UNTAUGHT)["has_picture"]


def test_a_mark_is_not_overruled_and_is_undone_once(store):
    numbers = [add(store, review="close call") for _ in range(2)]
    store.mark(numbers[:1], "ok", "Ada")
    with pytest.raises(ConflictError):
        store.mark(numbers, "reject", "Bo")
    assert store.waiting(UNTAUGHT) == numbers[1:]
    store.unmark(first := store.review_of(numbers[0])["review"], "Bo")
    store.mark(numbers[:1], "reject", "Bo")
    with pytest.raises(MissingError):
        store.unmark(first, "Ada")
    assert found(store, mark="reject") == numbers[:1]


def test_a_damaged_store_gives_an_error_and_no_short_list(store):
    for number in range(60):
        add(store, path=f"{number}" * 500)
    store.close()
    with Path("a.db").open("r+b") as file:
        file.seek(Path("a.db").stat().st_size - 5 * 4096)
        file.write(b"\xff" * 3 * 4096)
    with closing(Store(Path("a.db"), 1e6)) as damaged, pytest.raises(StoreError, match=r"a\.db: .*malformed"):
        found(damaged)

import csv
import io
import re
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import pytest

from ccicl.inspection.storage.criterion_file import read_history
from tests.ccicl.inspection.conftest import running, said, until

STAIN, CRACK = "new/stain/stain3.png", "new/crack/crack3.png"


@contextmanager
def serving(*flags, files=("strict.criterion", "lenient.criterion")):
    """A client of `ccicl station`, which is killed at the end."""

    def is_up():
        with suppress(httpx2.TransportError):
            return client.get("/healthz").is_success

    with running("station", *files, "--port", "0", *flags):
        url = until(lambda: re.search(r"Open (\S+)", said()))[1]
        with httpx2.Client(base_url=url, timeout=120, trust_env=False) as client:
            until(is_up)
            yield client
    assert "Traceback" not in said()


@pytest.fixture
def station(criteria):
    with serving() as client:
        yield client


def send(client, path, to="/v1/criteria/strict/judge", headers=None, **fields):
    return client.post(to, content=Path(path).read_bytes(), params={"path": path, **fields}, headers=headers)


def stored(client, **filters):
    return list(csv.DictReader(io.StringIO(client.get("/v1/verdicts.csv", params=filters).text)))


def marks(client):
    return [row["mark"] for row in stored(client)]


def examples(field=lambda entry: entry.side):
    return {one.path: field(one) for one in read_history(Path("strict.criterion")).entries().values()}

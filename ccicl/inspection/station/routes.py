"""The routes for programs. They stay compatible."""

import io
import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from PIL import Image

from ccicl.inspection.outputs.table import as_csv_lines
from ccicl.inspection.station.errors import StoreError
from ccicl.inspection.station.search import MOST, Search
from ccicl.inspection.station.station import Station
from ccicl.inspection.station.store import Stored
from ccicl.inspection.station.uploads import Uploads
from ccicl.inspection.verdicts import COLUMNS
from ccicl_core import images
from ccicl_core.errors import DataError
from ccicl_core.parallel import count_cores
from ccicl_core.terminal import printable

MODEL_WORKERS, MOST_FIELDS, FIELD_LENGTH = 8, 20, 255
CSV_COLUMNS = [*COLUMNS[:-1], "mark", "regions", "id", "picture", "fields"]
_TAKES_IMAGE = {"requestBody": {"content": {"image/*": {"schema": {"type": "string", "format": "binary"}}}}}
FileName = Annotated[str, Query(min_length=1, max_length=255, description="becomes the verdict's `path`")]
Number = Annotated[int, Path(ge=0, lt=2**62)]


def routes(station: Station) -> APIRouter:
    asks_model = any(line.loaded.criterion.settings.endpoint for line in station.lines.values())
    router, uploads = APIRouter(), Uploads(max(count_cores(), MODEL_WORKERS if asks_model else 1))

    async def judged(request: Request, path: str, names: list[str]) -> dict[str, Stored]:
        def work(content: bytes) -> dict[str, Stored]:
            return station.judge(content, printable(path), list(map(station.line, names)), _own_fields(request))

        verdicts = await uploads.take(request, work)
        return {name: {key: verdict[key] for key in [*COLUMNS, "id"]} for name, verdict in verdicts.items()}

    @router.post("/v1/criteria/{name}/judge", openapi_extra=_TAKES_IMAGE)
    async def judge(name: str, request: Request, path: FileName = "upload") -> Stored:
        """The body is one image, and the reply is its verdict. Other keys, such as `serial`, are stored with it."""
        return (await judged(request, path, [name]))[name]

    @router.post("/v1/judge", openapi_extra=_TAKES_IMAGE)
    async def judge_by_all(request: Request, path: FileName = "upload") -> dict[str, Stored]:
        """The same, and the reply has the verdict under each criterion, by name."""
        return await judged(request, path, list(station.lines))

    @router.get("/v1/verdicts")
    def verdicts(search: Annotated[Search, Query()]) -> list[Stored]:
        """A page of stored verdicts, the newest first."""
        return list(map(_record, station.store.find(search, station.taught)))

    @router.get("/v1/verdicts.csv", response_class=StreamingResponse)
    def table(search: Annotated[Search, Query()]) -> Response:
        """All that match, the oldest first. The table is whole before any of it is sent."""
        file, taught, last = tempfile.TemporaryFile(), station.taught, 0  # noqa: SIM115
        file.write(as_csv_lines([], CSV_COLUMNS))
        while page := station.store.find(
            search.model_copy(update={"limit": MOST}), taught, oldest_first=True, after=last
        ):
            file.write(as_csv_lines(map(_as_csv_line, page)))
            last = page[-1]["id"]

        def chunks() -> Iterator[bytes]:
            with file:
                file.seek(0)
                yield from iter(lambda: file.read(2**20), b"")

        headers = {"Content-Disposition": "attachment", "Content-Length": str(file.tell())}
        return StreamingResponse(chunks(), headers=headers, media_type="text/csv")

    @router.get("/v1/verdicts/{number}")
    def verdict(number: Number) -> Stored:
        return _record(station.store.get(number, station.taught))

    @router.get("/v1/verdicts/{number}/picture", response_class=Response)
    def picture(number: Number) -> Response:
        """The file as it came."""
        content, kind = station.store.content(station.store.get(number, {})["picture"]), None
        with suppress(Exception), Image.open(io.BytesIO(content), formats=images.FORMATS) as image:
            kind = image.get_format_mimetype()
        return Response(content, media_type=kind or "application/octet-stream")

    @router.head("/healthz", include_in_schema=False)
    @router.get("/healthz")
    def health() -> Response:
        """503 if verdicts cannot be stored. It needs no key, so only the page says why."""
        try:
            station.store.check()
        except StoreError:
            return JSONResponse({"status": "verdicts cannot be stored"}, 503)
        return JSONResponse({"status": "ok"})

    return router


def _own_fields(request: Request) -> Mapping[str, str]:
    fields = {printable(key): printable(value) for key, value in request.query_params.items() if key != "path"}
    if len(fields) > MOST_FIELDS or any(len(text) > FIELD_LENGTH for pair in fields.items() for text in pair):
        raise DataError(f"give at most {MOST_FIELDS} fields of your own, of {FIELD_LENGTH} characters each")
    return fields


def _record(stored: Stored) -> Stored:
    picture = f"/v1/verdicts/{stored['id']}/picture" if stored["has_picture"] else None
    return {name: stored[name] for name in [*COLUMNS, "id", "mark", "fields"]} | {"picture": picture}


def _as_csv_line(stored: Stored) -> Stored:
    fields = json.dumps(stored["fields"], ensure_ascii=False) if stored["fields"] else ""
    record = _record(stored) | {"id": str(stored["id"]), "fields": fields}
    return {name: record[name] for name in CSV_COLUMNS}

"""The station's routes."""

import io
import sqlite3
from collections.abc import Iterator, Mapping
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, Query, Request, Response
from fastapi.responses import FileResponse, JSONResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from ccicl.inspection.outputs.table import as_csv_lines
from ccicl.inspection.station.guard import guard
from ccicl.inspection.station.line import RECENT, ConflictError, Line, MissingError
from ccicl.inspection.station.store import Store, Stored
from ccicl.inspection.station.uploads import Uploads
from ccicl.inspection.verdicts import COLUMNS
from ccicl_core import images
from ccicl_core.errors import DataError, EvalError
from ccicl_core.parallel import count_cores
from ccicl_core.terminal import printable
from ccicl_core.vision.pictures import Side

PAGE = Path(__file__).with_name("page")
SHOWN_SIDE, EXAMPLE_SIDE, MODEL_WORKERS = 900, 448, 8
STATUSES = {MissingError: 404, ConflictError: 409, DataError: 422, EvalError: 502, OSError: 500, sqlite3.Error: 500}
_LASTING = {"Cache-Control": "private, max-age=86400"}  # A picture's address follows from its content.
_TAKES_IMAGE = {"requestBody": {"content": {"image/*": {"schema": {"type": "string", "format": "binary"}}}}}
FileName = Annotated[str, Query(min_length=1, max_length=255, description="becomes the verdict's `path`")]


class Lines(dict[str, Line]):
    def __missing__(self, name: str) -> Line:
        raise MissingError(f"there is no criterion '{name}'; this station has {', '.join(self)}")


def make_app(lines: Lines, store: Store, key: str | None) -> FastAPI:
    app = FastAPIOffline(
        title="ccicl station", version=version("ccicl"), redoc_url=None, swagger_ui_parameters={"validatorUrl": None}
    )
    app.middleware("http")(guard(key))
    for kind, status in STATUSES.items():
        app.add_exception_handler(kind, partial(_as_reply, status))
    app.include_router(_judging(lines, store))
    app.include_router(_reviewing(lines, store), include_in_schema=False)
    app.mount("/page", StaticFiles(directory=PAGE))
    return app


def _as_reply(status: int, request: Request, error: Exception) -> Response:
    return JSONResponse({"detail": printable(str(error))}, status)


def _judging(lines: Lines, store: Store) -> APIRouter:
    """For programs. These stay compatible."""
    asks_model = any(line.loaded.settings.endpoint for line in lines.values())
    routes, uploads = APIRouter(), Uploads(max(count_cores(), MODEL_WORKERS if asks_model else 1))

    @routes.post("/v1/criteria/{name}/judge", openapi_extra=_TAKES_IMAGE)
    async def judge(name: str, request: Request, path: FileName = "upload") -> Stored:
        """The body is one image, and the reply is its verdict."""
        line = lines[name]
        return await uploads.take(request, lambda content: _for_programs(line.judge(content, printable(path))))

    @routes.post("/v1/judge", openapi_extra=_TAKES_IMAGE)
    async def judge_by_all(request: Request, path: FileName = "upload") -> dict[str, Stored]:
        """The body is one image, and the reply has its verdict under each criterion, by name."""
        return await uploads.take(
            request,
            lambda content: {name: _for_programs(line.judge(content, printable(path))) for name, line in lines.items()},
        )

    @routes.get("/v1/verdicts.csv", response_class=StreamingResponse)
    def verdicts() -> Response:
        """Every verdict in the store, with the mark that a person gave it."""
        columns = [*COLUMNS[:-1], "mark", "regions"]

        def pages() -> Iterator[bytes]:
            yield as_csv_lines([], columns)
            for page in store.pages():
                yield as_csv_lines({name: stored.get(name) for name in columns} for stored in page)

        return StreamingResponse(pages(), headers={"Content-Disposition": "attachment"}, media_type="text/csv")

    @routes.get("/healthz")
    async def health() -> Mapping[str, str]:
        """It needs no key."""
        return {"status": "ok"}

    return routes


def _for_programs(stored: Stored) -> Stored:
    return {name: stored[name] for name in [*COLUMNS, "id"]}


def _reviewing(lines: Lines, store: Store) -> APIRouter:
    """For the page alone."""
    routes = APIRouter()

    @routes.get("/")
    def page() -> Response:
        return FileResponse(PAGE / "index.html", headers={"Content-Security-Policy": "default-src 'self'"})

    @routes.get("/page/state")
    def state() -> dict[str, Any]:
        queue, waiting = store.waiting(list(lines), RECENT)
        return {
            "criteria": [
                {"name": name, "title": line.current().title, **store.counts_today(name)}
                for name, line in lines.items()
            ],
            "recent": [store.of_picture(picture) for picture in store.recent(list(lines), RECENT)],
            "queue": queue,
            "waiting": waiting,
        }

    @routes.get("/page/pictures/{picture}")
    def picture(picture: str) -> Response:
        """Never the upload itself, which a browser may not show, or may take for something else."""
        if not (content := store.content(picture)):
            raise MissingError("the store has no such picture, or no longer")
        image = images.decode(io.BytesIO(content), picture).image
        image.thumbnail((SHOWN_SIDE, SHOWN_SIDE))
        return Response(images.as_jpeg(image), headers=_LASTING, media_type="image/jpeg")

    @routes.get("/page/criteria/{name}/examples/{digest}")
    def example(name: str, digest: str) -> Response:
        image = images.padded(lines[name].past_example(digest).frames()[0], EXAMPLE_SIDE)
        return Response(images.as_jpeg(image), headers=_LASTING, media_type="image/jpeg")

    @routes.post("/page/criteria/{name}/marks/{picture}/preview")
    def preview(name: str, picture: str, label: Side) -> dict[str, Any]:
        turned, among = lines[name].preview(picture, label)
        return {"turned": turned, "among": among}

    @routes.put("/page/criteria/{name}/marks/{picture}")
    def mark(name: str, picture: str, label: Side) -> Mapping[str, str]:
        lines[name].mark(picture, label)
        return {"title": lines[name].loaded.title}

    @routes.delete("/page/criteria/{name}/marks/{picture}")
    def undo(name: str, picture: str) -> Mapping[str, str]:
        lines[name].unmark(picture)
        return {"title": lines[name].loaded.title}

    return routes

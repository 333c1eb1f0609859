"""The station as a web application."""

import mimetypes
from functools import partial
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from ccicl.inspection.station.errors import ConflictError, MissingError, StoreError
from ccicl.inspection.station.guard import guard
from ccicl.inspection.station.page_routes import PAGE, page_routes
from ccicl.inspection.station.routes import routes
from ccicl.inspection.station.station import Station
from ccicl_core.errors import DataError, EvalError
from ccicl_core.terminal import printable

STATUSES = {MissingError: 404, ConflictError: 409, DataError: 422, OSError: 500, StoreError: 500, EvalError: 502}


def make_app(station: Station, key: str | None) -> FastAPI:
    app = FastAPIOffline(
        title="ccicl station", version=version("ccicl"), redoc_url=None, swagger_ui_parameters={"validatorUrl": None}
    )
    app.middleware("http")(guard(key))
    for kind, status in STATUSES.items():
        app.add_exception_handler(kind, partial(_as_reply, status))
    app.include_router(routes(station))
    app.include_router(page_routes(station), include_in_schema=False)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say plain text, which browsers do not run.
    app.mount("/page", StaticFiles(directory=PAGE))
    return app


def _as_reply(status: int, request: Request, error: Exception) -> Response:
    return JSONResponse({"detail": printable(str(error))}, status)

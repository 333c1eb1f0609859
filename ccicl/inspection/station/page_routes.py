"""The routes that only the station's own page uses. They may change with it."""

import io
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import FileResponse
from pydantic import Field

from ccicl.inspection.station.errors import StoreError
from ccicl.inspection.station.routes import Number
from ccicl.inspection.station.search import Mark, Search
from ccicl.inspection.station.station import Station, is_unlike
from ccicl.inspection.station.store import Stored
from ccicl_core import images
from ccicl_core.terminal import printable
from ccicl_core.vision.pictures import Side
from data_prep.sources.annotations.marked import Outline

PAGE = Path(__file__).with_name("page")
CARD_SIDE, EXAMPLE_SIDE, LARGEST_SIDE, QUEUE_SHOWN = 480, 448, 8192, 200
_LASTING = {"Cache-Control": "private, max-age=86400"}  # A picture's address follows from its content.
Share = Annotated[float, Field(ge=0, le=1)]  # of a picture's side


def _who(request: Request, who: Annotated[str, Query(max_length=100)] = "") -> str:
    """The name that was typed on the page, or else the machine's address. Nobody has checked it."""
    return printable(who.strip()) or (request.client.host if request.client else "")


def _drawn(box: Annotated[list[Share] | None, Query(min_length=4, max_length=4)] = None) -> Outline | None:
    return Outline.box(*box, is_in_shares=True) if box else None


Who = Annotated[str, Depends(_who)]
Drawn = Annotated[Outline | None, Depends(_drawn)]


def page_routes(station: Station) -> APIRouter:
    router, store = APIRouter(), station.store

    @router.get("/")
    def page() -> Response:
        return FileResponse(PAGE / "index.html", headers={"Content-Security-Policy": "default-src 'self'"})

    @router.get("/page/state")
    def state() -> dict[str, Any]:
        waiting, lines = store.waiting(station.taught), station.lines.items()
        return {
            "now": datetime.now().astimezone().isoformat(),
            "criteria": [
                {"name": n, "title": line.loaded.criterion.title, **store.counts_today(n)} for n, line in lines
            ],
            "recent": station.recent(),
            "queue": waiting[:QUEUE_SHOWN],
            "waiting": len(waiting),
            "troubles": list(
                filter(None, [_store_trouble(station), station.camera_trouble, *(x.trouble for _, x in lines)])
            ),
        }

    @router.get("/page/verdicts")
    def verdicts(search: Annotated[Search, Query()]) -> list[Stored]:
        return store.find(search, station.taught)

    @router.get("/page/verdicts/{number}")
    def verdict(number: Number) -> Stored:
        return (found := store.get(number, station.taught)) | {"is_unlike": is_unlike(found)}

    @router.get("/page/pictures/{picture}")
    def picture(picture: str, large: bool = False) -> Response:
        """Never the upload itself, which a browser may not show, or not upright."""
        image = images.decode(io.BytesIO(store.content(picture)), picture).image
        image.thumbnail((LARGEST_SIDE if large else CARD_SIDE,) * 2)
        return Response(images.as_jpeg(image), headers=_LASTING, media_type="image/jpeg")

    @router.get("/page/criteria/{name}/examples/{digest}")
    def example(name: str, digest: str, left: Share = 0, top: Share = 0, side: Share = 1) -> Response:
        """A square cut from it, once it is padded square."""
        image = station.line(name).past_example(digest).frames()[0]
        whole = max(image.size)
        x, y = (round(whole * (edge - 0.5) + own / 2) for edge, own in zip((left, top), image.size, strict=True))
        image = images.padded(image.crop((x, y, x + whole * side + 1, y + whole * side + 1)), EXAMPLE_SIDE)
        return Response(images.as_jpeg(image), headers=_LASTING, media_type="image/jpeg")

    @router.get("/page/corrections")
    def corrections(count: Annotated[int, Query(ge=1, le=10**6)] = 100) -> list[dict[str, Any]]:
        return station.corrections(count)

    @router.post("/page/verdicts/{number}/mark")
    def mark(number: Number, mark: Mark, who: Who, all_alike: bool = False) -> dict[str, int]:
        return station.mark(number, mark, who, all_alike=all_alike)

    @router.delete("/page/reviews/{number}")
    def unmark(number: Number, who: Who) -> None:
        store.unmark(number, who)

    @router.post("/page/criteria/{name}/marks/{picture}/preview")
    def preview(name: str, picture: str, label: Side, defect: Drawn) -> dict[str, Any]:
        turned, among = station.preview(name, picture, label, defect)
        return {"turned": turned, "among": among}

    @router.put("/page/criteria/{name}/marks/{picture}")
    def teach(name: str, picture: str, label: Side, who: Who, defect: Drawn, sure: bool = False) -> dict[str, Any]:
        """Gives what undoes it. Of a picture that is such an example already, only the part is marked."""
        taught = station.teach(name, picture, label, defect, who, sure=sure)
        if lesson := station.line(name).loaded.in_force.get(taught["digest"]):
            return {"name": name, "digest": taught["digest"], "version": lesson[0]}
        return station.mark(taught["id"], label, who)

    @router.delete("/page/criteria/{name}/marks/{picture}")
    def unteach(name: str, picture: str, who: Who, version: int | None = None) -> None:
        """Another station may have taught it, so its digest names it too."""
        digest = store.digest_of(picture, name) or picture
        station.line(name).unteach(digest, version, who)

    return router


def _store_trouble(station: Station) -> str:
    try:
        station.store.check()
    except StoreError as error:
        return f"Verdicts cannot be stored: {error}"
    return "The store is over its limit. Records and parts that wait for review are kept." * station.store.is_full

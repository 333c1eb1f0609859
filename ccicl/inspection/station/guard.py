"""Keeps out strangers, and other sites' pages in the user's browser."""

import base64
import hmac
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from ccicl_core.chat.addresses import is_loopback

KEY_VARIABLE = "CCICL_STATION_KEY"
_HEADERS = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
Next = Callable[[Request], Awaitable[Response]]


def guard(key: str | None) -> Callable[[Request, Next], Awaitable[Response]]:
    async def guarded(request: Request, answer: Next) -> Response:
        try:
            refusal = _refusal(request, key)
        except ValueError:
            refusal = JSONResponse({"detail": "the Host, Origin or Authorization header cannot be read"}, 400)
        response = refusal or await answer(request)
        response.headers.update(_HEADERS)
        return response

    return guarded


def _refusal(request: Request, key: str | None) -> Response | None:
    headers, host = request.headers, request.headers.get("host", "")
    # A site can make its own name lead to this machine. It cannot know the key, but without one only this stops it.
    if not key and not is_loopback(urlsplit(f"//{host}").hostname or ""):
        return JSONResponse({"detail": f"under another name than localhost, the station needs {KEY_VARIABLE}"}, 403)
    is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
    if is_foreign or ("origin" in headers and urlsplit(headers["origin"]).netloc != host):
        return JSONResponse({"detail": "other sites' pages may not use the station"}, 403)
    if key and request.scope["path"] != "/healthz" and not hmac.compare_digest(_given_key(request), key.encode()):
        detail = "give the station's key as a bearer token, or as the password with any user name"
        return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": 'Basic realm="ccicl station"'})
    return None


def _given_key(request: Request) -> bytes:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    return base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else value.encode()

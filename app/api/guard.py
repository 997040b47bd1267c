"""Decide who may use the service, before any of a request's body is read."""

import re
from ipaddress import ip_address
from secrets import compare_digest

from fastapi import Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.problems import problem_reply
from app.settings import Settings, is_loopback

_PUBLIC_PATHS = ("/", "/healthz", "/docs", "/openapi.json")
_HOST = re.compile(r"\[?(.*?)\]?(:\d+)?")


class Guard:
    """With a key, requests must carry it. Without one, only this machine and this service's page get in."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._key = settings.api_key.get_secret_value().encode() if settings.api_key else None
        self._free_places = settings.max_requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
        elif refusal := self._refusal(scope):
            await refusal(scope, receive, send)
        else:
            self._free_places -= 1
            try:
                await self._app(scope, receive, send)
            finally:
                self._free_places += 1

    def _refusal(self, scope: Scope) -> Response | None:
        headers, path = Headers(scope=scope), scope["path"]
        is_public = path in _PUBLIC_PATHS or path.startswith("/static/")
        if not self._key:
            if reason := _foreignness(scope, headers, is_public):
                return problem_reply("forbidden", f"{reason}; set BETIMES_API_KEY to serve others")
        elif not is_public and not compare_digest(_bearer_token(headers), self._key):
            detail = "send the service's key in the header Authorization: Bearer KEY"
            return problem_reply("unauthorized", detail, {"WWW-Authenticate": "Bearer"})
        if self._free_places <= 0 and path not in ("/healthz", "/metrics"):
            return problem_reply("overloaded", "too many requests are under way; try again shortly")
        return None


def _bearer_token(headers: Headers) -> bytes:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip(" ").encode("latin-1") if scheme.lower() == "bearer" else b""


def _foreignness(scope: Scope, headers: Headers, is_public: bool) -> str | None:
    host = headers.get("host", "localhost").lower()
    if not ((name := _HOST.fullmatch(host)) and is_loopback(name[1])):
        # Another site can point its own name at 127.0.0.1, and then counts as the same origin.
        return "the header Host must be localhost or a loopback address"
    if _is_outer_address((scope.get("server") or [""])[0]):  # under a server other than `betimes serve`
        return "the request did not come over loopback"
    has_other_origin = headers.get("origin", f"http://{host}").partition("://")[2] != host
    # Images and links carry no Origin.
    is_embedded = not is_public and headers.get("sec-fetch-site") in ("cross-site", "same-site")
    return "pages from another origin may not use this service" if has_other_origin or is_embedded else None


def _is_outer_address(address: str) -> bool:
    try:
        return not ip_address(address).is_loopback
    except ValueError:
        return False  # a Unix socket

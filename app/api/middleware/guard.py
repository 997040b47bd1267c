"""Decide who may use the service, before any of a request's body is read."""

import re
from functools import lru_cache
from ipaddress import ip_address
from secrets import compare_digest

from fastapi import FastAPI, Response
from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.middleware.scopes import KEY_NAME, allows
from app.api.problems import problem_reply
from app.settings import Settings, is_loopback

_PUBLIC_PATHS = ("/", "/healthz", "/docs", "/openapi.json")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")
_HOST = re.compile(r"\[?(.*?)\]?(:\d+)?")


class Guard:
    """With a key, requests must carry it. Without one, only this machine and trusted pages get in."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._keys = [(key.secret.get_secret_value().encode(), key) for key in settings.keys]
        self._free_places, self._origins = settings.max_requests, settings.cors_origins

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
        if not self._keys:
            if reason := _foreignness(scope, headers):
                return problem_reply("forbidden", f"{reason}; set BETIMES_API_KEY to serve others")
            if _is_from_other_site(headers, is_public) and headers.get("origin") not in self._origins:
                detail = "pages from another origin may not use this service; name it in BETIMES_CORS_ORIGINS"
                return problem_reply("forbidden", detail)
        elif not is_public and (refusal := self._refusal_of_key(scope, _bearer_token(headers))):
            return refusal
        if self._free_places <= 0 and path not in ("/healthz", "/metrics"):
            return problem_reply("overloaded", "too many requests are under way; try again shortly")
        return None

    def _refusal_of_key(self, scope: Scope, token: bytes) -> Response | None:
        if not (matches := [key for secret, key in self._keys if compare_digest(token, secret)]):
            detail = "send the service's key in the header Authorization: Bearer KEY"
            return problem_reply("unauthorized", detail, {"WWW-Authenticate": "Bearer"})
        key = matches[0]
        scope[KEY_NAME] = key.name
        if not allows(key.scope, scope["method"], scope["path"]):
            detail = (
                f"the key {key.name} has the scope {key.scope}, which does not allow this; use another key"
            )
            return problem_reply("forbidden", detail)
        return None


def admit_named_sites(app: FastAPI, settings: Settings) -> None:
    """Add this outside the guard: a browser's preflight carries no key, and a page must read its refusals."""
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=["Content-Disposition", "Location", "Retry-After", "X-Request-Id"],
        )


def _bearer_token(headers: Headers) -> bytes:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip(" ").encode("latin-1") if scheme.lower() == "bearer" else b""


def _foreignness(scope: Scope, headers: Headers) -> str | None:
    if any(name in headers for name in _PROXY_HEADERS):
        return "the request came through a proxy"
    return _fault_of_address(_host(headers), (scope.get("server") or [""])[0])


@lru_cache(16)
def _fault_of_address(host: str, server: str) -> str | None:
    if not ((name := _HOST.fullmatch(host)) and is_loopback(name[1])):
        # Another site can point its own name at 127.0.0.1, and then counts as the same origin.
        return "the header Host must be localhost or a loopback address"
    if _is_outer_address(server):  # under a server other than `betimes serve`
        return "the request did not come over loopback"
    return None


def _host(headers: Headers) -> str:
    return headers.get("host", "localhost").lower()


def _is_from_other_site(headers: Headers, is_public: bool) -> bool:
    host = _host(headers)
    has_other_origin = headers.get("origin", f"http://{host}").partition("://")[2] != host
    # Images and links carry no Origin.
    is_embedded = not is_public and headers.get("sec-fetch-site") in ("cross-site", "same-site")
    return has_other_origin or is_embedded


def _is_outer_address(address: str) -> bool:
    try:
        return not ip_address(address).is_loopback
    except ValueError:
        return False  # a Unix socket

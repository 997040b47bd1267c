"""Give each request an id, a line in the log and a place in the metrics."""

import logging
import re
import secrets
import time

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.middleware.scopes import KEY_NAME
from app.api.problems import problem_reply
from app.logs import request_id
from app.metrics import REQUEST_SECONDS

_PLAIN_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
# OSRM's clients put coordinates in the path, and a mistaken or refused request has them too.
_FROM_COORDINATES = re.compile(r"/[^/,(]*[,(].*", re.DOTALL)
_BROWSER_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"x-frame-options", b"DENY")]
_log = logging.getLogger(__name__)


class Tracing:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        given = Headers(scope=scope).get("x-request-id", "")
        token = request_id.set(name := given if _PLAIN_ID.fullmatch(given) else secrets.token_hex(8))
        start, status = time.perf_counter(), 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = [*message.get("headers", ()), (b"x-request-id", name.encode()), *_BROWSER_HEADERS]
                message = {**message, "headers": headers}
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception:
            if status:
                raise  # the server cuts the connection, so that a part cannot pass for the whole
            _log.exception("the request failed")
            reply = problem_reply(
                "internal_error", f"the service failed; its log has the cause, under {name}"
            )
            await reply(scope, receive, send_with_id)
        finally:
            _record(scope, status, time.perf_counter() - start)
            request_id.reset(token)


def _record(scope: Scope, status: int, seconds: float) -> None:
    operation = getattr(scope.get("route"), "name", None) or "other"
    REQUEST_SECONDS.labels(operation, status).observe(seconds)
    level = logging.DEBUG if scope["path"] in ("/healthz", "/metrics") else logging.INFO
    fields = {"operation": operation, "status": status, "duration_ms": round(1000 * seconds, 1)}
    fields["key"] = scope.get(KEY_NAME)
    path = _FROM_COORDINATES.sub("/...", scope["path"])
    _log.log(level, "%s %.300a %d", scope["method"], path, status, extra={"fields": fields})

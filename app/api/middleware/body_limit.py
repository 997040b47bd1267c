"""Refuse a body that is past its limit with a problem document."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.problems import MEDIA_TYPE, TOO_LARGE, problem_reply


class BodyLimitProblems:
    """Starlette answers a body past its limit in plain text, from outside the exception handlers."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_replaced = False

        async def send_or_replace(message: Message) -> None:
            nonlocal is_replaced
            if message.get("status") == 413 and MEDIA_TYPE.encode() not in dict(message["headers"]).values():
                is_replaced = True
                await problem_reply("too_large", TOO_LARGE)(scope, receive, send)
            if not is_replaced:
                await send(message)

        await self._app(scope, receive, send_or_replace)

"""Who may ask: no other site's page, and only with the token if there is one."""

import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

OPEN_PATHS = ("/health",)  # a container's health check has no token


class Guard:
    def __init__(self, app: ASGIApp, token: str | None = None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(scope)
        respond = self._app if refusal is None else refusal
        await respond(scope, receive, send)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if "origin" in headers and urlsplit(headers["origin"]).netloc != headers.get("host"):
            return JSONResponse({"detail": "Pages of other sites may not use this service."}, 403)
        if self._token and scope["path"] not in OPEN_PATHS:
            scheme, _, given = headers.get("authorization", "").encode("latin-1").partition(b" ")
            is_right = secrets.compare_digest(given, self._token.encode())
            if scheme.lower() != b"bearer" or not is_right:
                detail = "Send the header Authorization: Bearer TOKEN."
                return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        return None

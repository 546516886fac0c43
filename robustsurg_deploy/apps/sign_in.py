"""The password. A browser has one sign-in, which all its tabs share and which every route needs."""

import io
import secrets
from collections.abc import Callable
from pathlib import Path
from urllib.parse import parse_qs

from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from robustsurg_deploy.hosting.serving import receive
from robustsurg_deploy.support.errors import TooLargeError

FORM = Path(__file__).with_name("sign_in.html").read_text("utf-8")
MAX_FORM_MB = 0.01
NO_STORE = {"Cache-Control": "no-store"}  # or a browser keeps pictures after a sign-out
SIGN_IN = "robustsurg.sign_in"  # its key in a request's scope


def sign_in_of(request: Request) -> str | None:
    """None if the app has no password."""
    return request.scope.get(SIGN_IN)


class PasswordGate:
    def __init__(self, app: ASGIApp, password: str, on_sign_out: Callable[[str], None]) -> None:
        self._app = app
        self._password = password
        self._on_sign_out = on_sign_out
        self._sign_ins: set[str] = set()
        self._cookie = f"robustsurg-{secrets.token_hex(4)}"  # a host's ports share their cookies

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        respond = self._app if scope["type"] == "lifespan" else await self._answer(scope, receive)
        await respond(scope, receive, send)

    async def _answer(self, scope: Scope, receive: Receive) -> ASGIApp:
        given = HTTPConnection(scope).cookies.get(self._cookie)
        sign_in = given if given in self._sign_ins else None
        asked = scope.get("method"), scope["path"]
        if asked == ("POST", "/sign-in"):
            return await self._sign_in(Request(scope, receive), sign_in)
        if asked == ("POST", "/sign-out"):
            return await self._sign_out(sign_in)
        if asked == ("GET", "/sign-in"):
            return RedirectResponse("./", 303)
        if sign_in:
            scope[SIGN_IN] = sign_in
            return self._app
        if scope["type"] == "websocket":
            return WebSocketClose()
        if asked == ("GET", "/"):
            return _form()
        return JSONResponse({"detail": "Sign in first."}, 401)

    async def _sign_in(self, request: Request, earlier: str | None) -> Response:
        """A second tab's form keeps the first's sign-in, so that one sign-out ends both."""
        body = io.BytesIO()
        try:
            await receive(request, body, MAX_FORM_MB)
        except (HTTPException, TooLargeError):
            return _form("That did not arrive whole. Try again.", 400)
        given = parse_qs(body.getvalue().decode(errors="replace")).get("password", [""])[0]
        if not secrets.compare_digest(given.encode(), self._password.encode()):
            return _form("That is not the password.", 401)
        sign_in = earlier or secrets.token_urlsafe(24)
        self._sign_ins.add(sign_in)
        response = RedirectResponse("./", 303)
        is_https = request.url.scheme == "https"
        response.set_cookie(self._cookie, sign_in, secure=is_https, httponly=True)
        return response

    async def _sign_out(self, sign_in: str | None) -> Response:
        response = Response(status_code=204)
        if sign_in:
            self._sign_ins.remove(sign_in)
            response.delete_cookie(self._cookie)
            await run_in_threadpool(self._on_sign_out, sign_in)
        return response


def _form(complaint: str = "", status: int = 200) -> Response:
    page = FORM.replace("{complaint}", complaint)
    return HTMLResponse(page, status, NO_STORE)

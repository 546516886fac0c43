"""Who may ask: only by the server's own names, no other site's page, and only with the token."""

import ipaddress
import re
import secrets
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from robustsurg_deploy.support.errors import SettingError

OPEN_PATHS = ("/health",)  # a container's health check has no token
SITE = re.compile(r"(?:https?://)?(?P<site>(?P<name>[\w.-]+|\[[\da-f:.]+\])(?::\d+)?)/?", re.ASCII)


def public_site(given: str) -> str:
    """A host's name and its port, if it has one, from that or from the site's address."""
    match = SITE.fullmatch(given.strip().lower())
    if not match:
        raise SettingError(f"--allow-host {given}: expected one name, such as surg.example.org")
    return match["site"]


def _name(site: str) -> str:
    match = SITE.fullmatch(site)
    return match["name"].strip("[]").removesuffix(".") if match else ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _is_loopback(name: str) -> bool:
    return ipaddress.ip_address(name).is_loopback if _is_address(name) else name == "localhost"


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(scope)
        respond = self._app if refusal is None else refusal
        await respond(scope, receive, send)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        raise NotImplementedError


class SiteGuard(Guard):
    """Another site can point a name of its own at this machine, so names are checked.

    It cannot do that with an address. A server that is open to the network and was told no public
    site cannot know its names, and takes them all.
    """

    def __init__(self, app: ASGIApp, listens_on: str, public_sites: Collection[str]) -> None:
        super().__init__(app)
        self._public_sites = public_sites
        self._names = {"localhost", listens_on.lower(), *map(_name, public_sites)}
        self._takes_any_name = not _is_loopback(listens_on) and not public_sites

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "localhost").lower()  # some load balancers' checks send none
        name = _name(host)
        if not (self._takes_any_name or name in self._names or _is_address(name)):
            detail = "This server does not go by that name. Start it with --allow-host NAME."
            return JSONResponse({"detail": detail}, 400)
        if self._is_from_another_site(headers, host):
            return JSONResponse({"detail": "Pages of other sites may not use this server."}, 403)
        return None

    def _is_from_another_site(self, headers: Headers, host: str) -> bool:
        # The browser's own word holds even where a proxy has rewritten Host.
        if "origin" not in headers or headers.get("sec-fetch-site") == "same-origin":
            return False
        origin = SITE.fullmatch(headers["origin"].lower())
        return not origin or origin["site"] not in (host, *self._public_sites)


class TokenGuard(Guard):
    def __init__(self, app: ASGIApp, token: str) -> None:
        super().__init__(app)
        self._token = token.encode()

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        authorization = Headers(scope=scope).get("authorization", "").encode("latin-1")
        scheme, _, given = authorization.partition(b" ")
        is_right = scheme.lower() == b"bearer" and secrets.compare_digest(given, self._token)
        if is_right or scope["path"] in OPEN_PATHS:
            return None
        detail = "Send the header Authorization: Bearer TOKEN."
        return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})

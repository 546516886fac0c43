"""What the service and the app share: taking bodies, explaining errors, and listening."""

import asyncio
import functools
import logging
import socket
from collections.abc import Collection
from typing import Any, BinaryIO

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from robustsurg_deploy.hosting.connections import ImpatientConnection
from robustsurg_deploy.hosting.guards import SiteGuard, public_site
from robustsurg_deploy.hosting.stopping import GracefulServer
from robustsurg_deploy.support.console import print_status
from robustsurg_deploy.support.errors import (
    RobustSurgError,
    SettingError,
    TooLargeError,
    without_folders,
)

SILENCE_S = 30  # before a request's headers are whole, or in the middle of its body
SLOWEST_BYTES_PER_S = 1000  # a body may fall behind this rate by SILENCE_S
# FastAPI would give addresses, which hold tokens and files' names, to a site's OpenTelemetry.
NO_TELEMETRY: Any = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}


async def receive(request: Request, target: BinaryIO, limit_mb: float) -> None:
    """Copy the request's body to a file object, stopping as soon as it is past the limit."""
    limit = limit_mb * 1_000_000
    count = 0
    refusal = TooLargeError(f"That file is past the limit of {limit_mb:g} MB.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    now = asyncio.get_running_loop().time
    due = now() + SILENCE_S
    try:
        async with asyncio.timeout_at(due) as deadline:
            async for chunk in request.stream():
                count += len(chunk)
                if count > limit:
                    raise refusal
                target.write(chunk)
                due = min(due + len(chunk) / SLOWEST_BYTES_PER_S, now() + SILENCE_S)
                deadline.reschedule(due)
    except (ClientDisconnect, TimeoutError):
        raise upload_too_slow() from None


def upload_too_slow() -> HTTPException:
    return HTTPException(408, "The upload broke off or took too long.", {"Connection": "close"})


async def _explain(request: Request, error: Exception) -> JSONResponse:
    return JSONResponse(
        {"detail": without_folders(error)}, 413 if isinstance(error, TooLargeError) else 400
    )


ERROR_HANDLERS: dict[Any, Any] = {RobustSurgError: _explain, OSError: _explain}


def refuse_empty(secret: str | None, name: str) -> None:
    if secret is not None and not secret.strip():
        raise SettingError(f"the {name} is empty; give one, or leave the option out")


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A client that sends an image as text is told so by code 1007, and needs no traceback here."""
    return "Invalid UTF-8 sequence" not in record.getMessage()


def listen(
    app: FastAPI,
    host: str,
    port: int,
    greeting: str,
    allowed_hosts: Collection[str] = (),
    grace_s: float = 2,
    **settings: Any,
) -> None:
    """Serve until Ctrl-C or SIGTERM. Requests are not logged.

    `greeting` has {} where the address goes. `allowed_hosts` are the names that clients use, such
    as a proxy's. `grace_s` is the time that requests in progress get when the server stops.
    """
    server = GracefulServer(
        SiteGuard(app, host, [public_site(each) for each in allowed_hosts]),
        grace_s,
        http=functools.partial(ImpatientConnection, SILENCE_S),
        log_level="error",
        **settings,
    )
    logging.getLogger("uvicorn.error").addFilter(_is_our_fault)
    name = f"[{host}]" if ":" in host else host
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        print_status(greeting.format(f"http://{name}:{port}"))
        server.run([listener])

"""What the service and the app share: taking bodies, explaining errors, and listening."""

import asyncio
import socket
from typing import Any, BinaryIO

import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from robustsurg_deploy.support.console import print_status
from robustsurg_deploy.support.errors import (
    RobustSurgError,
    SettingError,
    TooLargeError,
    without_folders,
)

LOOPBACK = ["127.0.0.1", "localhost", "[::1]"]
SILENCE_S = 30  # in the middle of a body
# FastAPI would give addresses, which hold tokens and files' names, to a site's OpenTelemetry.
NO_TELEMETRY: Any = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}


async def receive(request: Request, target: BinaryIO, limit_mb: float) -> None:
    """Copy the request's body to a file object, stopping as soon as it is past the limit."""
    limit = limit_mb * 1_000_000
    count = 0
    refusal = TooLargeError(f"That file is past the limit of {limit_mb:g} MB.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    try:
        async with asyncio.timeout(SILENCE_S) as deadline:
            async for chunk in request.stream():
                count += len(chunk)
                if count > limit:
                    raise refusal
                target.write(chunk)
                deadline.reschedule(asyncio.get_running_loop().time() + SILENCE_S)
    except (ClientDisconnect, TimeoutError):
        raise HTTPException(408, "The upload broke off.") from None


async def _explain(request: Request, error: Exception) -> JSONResponse:
    return JSONResponse(
        {"detail": without_folders(error)}, 413 if isinstance(error, TooLargeError) else 400
    )


ERROR_HANDLERS: dict[Any, Any] = {RobustSurgError: _explain, OSError: _explain}


def refuse_empty(secret: str | None, name: str) -> None:
    if secret is not None and not secret.strip():
        raise SettingError(f"the {name} is empty; give one, or leave the option out")


def listen(app: FastAPI, host: str, port: int, greeting: str, **settings: Any) -> None:
    """`greeting` has {} where the address goes. Requests are not logged."""
    name = f"[{host}]" if ":" in host else host
    if name in LOOPBACK:  # or another site could reach it by pointing its own name here
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=LOOPBACK)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        print_status(greeting.format(f"http://{name}:{port}"))
        config = uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=2, **settings)
        uvicorn.Server(config).run([listener])

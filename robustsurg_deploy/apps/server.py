"""Put the page and its routes together, and serve them."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator
from pathlib import Path

import gradio as gr
import uvicorn
from fastapi import FastAPI, Request
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse

from robustsurg_deploy.apps.page import build_page
from robustsurg_deploy.console import say
from robustsurg_deploy.errors import RobustSurgError, one_line
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.server.routes import build_routes
from robustsurg_deploy.server.visits import Visits
from robustsurg_deploy.video.sources import open_source

HERE = Path(__file__).parent
LOOPBACK = ["127.0.0.1", "localhost"]
MAX_UPLOAD_MB = 4000
SWEEP_S = 30
# The browser itself then refuses any request to another host.
CONTENT_POLICY = "default-src 'self' blob: data: 'unsafe-inline' 'unsafe-eval'"


def create_app(
    segmenter: Segmenter,
    source: str | None = None,
    password: str | None = None,
    max_upload_mb: int = MAX_UPLOAD_MB,
) -> FastAPI:
    source_name = None if source is None else open_source(source).name
    visits = Visits(segmenter)

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async def sweep() -> None:
            while True:
                await asyncio.sleep(SWEEP_S)
                await asyncio.to_thread(visits.end_idle)

        sweeper = asyncio.create_task(sweep())
        yield
        sweeper.cancel()
        visits.close()

    async def explain(request: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": one_line(error)}, 400)

    def admits(user: str, given: str) -> bool:
        return secrets.compare_digest(given.encode(), (password or "").encode())

    app = FastAPI(
        lifespan=lifespan, openapi_url=None, exception_handlers={RobustSurgError: explain}
    )
    app.include_router(build_routes(segmenter, visits, source, max_upload_mb))
    fonts = ["system-ui", "sans-serif"]  # the default ones come from another host
    return gr.mount_gradio_app(
        app,
        build_page(segmenter, visits, source_name, max_upload_mb),
        "/",
        auth=admits if password else None,
        auth_message="Enter any name, and the password.",
        theme=gr.themes.Default(
            primary_hue="teal",
            secondary_hue="teal",
            neutral_hue="slate",
            font=fonts,
            font_mono=["monospace"],
        ),
        css=(HERE / "page.css").read_text("utf-8"),
        head=f"<script>{(HERE / 'player.js').read_text('utf-8')}</script>",
        footer_links=[],
        max_file_size=1,  # closes Gradio's own upload route
        ssr_mode=False,
    )


def serve(app: FastAPI, host: str = LOOPBACK[0], port: int = 7860) -> None:
    if host in LOOPBACK:  # or another site could reach the app by pointing its own name here
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=LOOPBACK)
    say(f"Open http://{host}:{port} in a browser; Ctrl-C stops the app.")
    headers = [("Content-Security-Policy", CONTENT_POLICY)]
    uvicorn.run(
        app, host=host, port=port, log_level="warning", headers=headers, timeout_graceful_shutdown=2
    )

"""Put the page and its routes together, and serve them."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Collection
from pathlib import Path

import gradio as gr
from fastapi import FastAPI

from robustsurg_deploy.analysis.page import CHARTS_SCRIPT, CHARTS_STYLE
from robustsurg_deploy.apps.feed import SharedFeed
from robustsurg_deploy.apps.page import build_page
from robustsurg_deploy.apps.routes import image, live, recording, tracks, visit
from robustsurg_deploy.apps.routes.common import Site
from robustsurg_deploy.apps.sign_in import PasswordGate
from robustsurg_deploy.apps.visits import Visits
from robustsurg_deploy.hosting.serving import ERROR_HANDLERS, NO_TELEMETRY, listen, refuse_empty
from robustsurg_deploy.runtime.segmenter import Segmenter

HERE = Path(__file__).parent
SCRIPTS = "tab", "requests", "panel", "tracks", "video", "live", "image", "page"
MAX_UPLOAD_MB = 4000
SWEEP_S = 30
# The browser itself then refuses any request to another host.
CONTENT_POLICY = "default-src 'self' blob: data: 'unsafe-inline' 'unsafe-eval'"


def _script() -> str:
    parts = (HERE / "scripts" / f"{name}.js" for name in SCRIPTS)
    body = "\n".join([CHARTS_SCRIPT, *(path.read_text("utf-8") for path in parts)])
    return f"<script>(() => {{\n{body}\n}})();</script>"


def create_app(
    segmenter: Segmenter,
    source: str | None = None,
    password: str | None = None,
    max_upload_mb: int = MAX_UPLOAD_MB,
) -> FastAPI:
    refuse_empty(password, "password")
    feed = None if source is None else SharedFeed(segmenter, source)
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

    app = FastAPI(
        lifespan=lifespan,
        openapi_url=None,
        exception_handlers=ERROR_HANDLERS,
        telemetry=NO_TELEMETRY,
    )
    app.state.site = Site(segmenter, visits, feed, max_upload_mb)
    for part in visit, recording, tracks, live, image:
        app.include_router(part.routes)
    if password:
        app.add_middleware(PasswordGate, password, visits.end_those_of)
    fonts = ["system-ui", "sans-serif"]  # the default ones come from another host
    return gr.mount_gradio_app(
        app,
        build_page(segmenter, feed.name if feed else None, max_upload_mb, bool(password)),
        "/",
        theme=gr.themes.Default(
            primary_hue="teal",
            secondary_hue="teal",
            neutral_hue="slate",
            font=fonts,
            font_mono=["monospace"],
        ),
        css=CHARTS_STYLE + (HERE / "page.css").read_text("utf-8"),
        head=_script(),
        footer_links=[],
        max_file_size=1,  # closes Gradio's own upload route
        ssr_mode=False,
        app_kwargs={"telemetry": NO_TELEMETRY},
    )


def serve(
    app: FastAPI, host: str = "127.0.0.1", port: int = 7860, allowed_hosts: Collection[str] = ()
) -> None:
    """`allowed_hosts` are the names that browsers use for it, such as a proxy's."""
    headers = [("Content-Security-Policy", CONTENT_POLICY)]
    greeting = "Open {} in a browser; Ctrl-C stops the app."
    listen(app, host, port, greeting, allowed_hosts, headers=headers)

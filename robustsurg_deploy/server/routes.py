"""The routes behind the page. Frames bypass Gradio's queue, which cannot carry 25 a second.

All of them need a visit's token, which only a page that has passed the password can get.
"""

import io
import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import cv2
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from robustsurg_deploy.arrays import Image
from robustsurg_deploy.drawing.overlay import Overlay, OverlayStyle
from robustsurg_deploy.errors import InputError
from robustsurg_deploy.jobs.report.areas import shares_and_confidence
from robustsurg_deploy.pictures import read_image
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.server.playback import DOWNLOADS, Playback
from robustsurg_deploy.server.visits import Visit, Visits
from robustsurg_deploy.video.file_source import FileSource, open_container
from robustsurg_deploy.video.frame import Span
from robustsurg_deploy.video.phantom import LABEL, PhantomSource
from robustsurg_deploy.video.sources import open_source

MAX_IMAGE_MB = 50
POLL_S = 1
QUALITY = (cv2.IMWRITE_JPEG_QUALITY, 85)


def jpeg(pixels: Image, status: dict[str, Any]) -> Response:
    encoded = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), QUALITY)[1]
    return Response(encoded.tobytes(), 200, {"X-Status": json.dumps(status)}, "image/jpeg")


async def receive(request: Request, target: Any, limit_mb: int) -> None:
    """Copy the request's body to a file object, stopping as soon as it is past the limit."""
    limit, count = limit_mb * 1_000_000, 0
    refusal = HTTPException(413, f"That file is past the limit of {limit_mb} MB.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    async for chunk in request.stream():
        if (count := count + len(chunk)) > limit:
            raise refusal
        target.write(chunk)


async def posted_image(request: Request, name: str = "image") -> Image:
    await receive(request, content := io.BytesIO(), MAX_IMAGE_MB)
    return await run_in_threadpool(read_image, content, name)


def build_routes(
    segmenter: Segmenter, visits: Visits, live_source: str | None, max_upload_mb: int
) -> APIRouter:
    routes = APIRouter(prefix="/visit/{token}")

    async def find_visit(token: str) -> Visit:
        if visit := visits.get(token):
            return visit
        raise HTTPException(404, "This page has expired. Reload it.")

    async def read_style(
        classes: str = "", opacity: float = OverlayStyle.opacity, outlines: bool = True
    ) -> OverlayStyle:
        ids = classes.split(",")
        names = tuple(name for index, name in enumerate(segmenter.classes) if str(index) in ids)
        return OverlayStyle(classes=names, opacity=opacity, outlines=outlines)

    Visitor = Annotated[Visit, Depends(find_visit)]
    Style = Annotated[OverlayStyle, Depends(read_style)]
    Posted = Annotated[Image, Depends(posted_image)]

    def painted(result: Result, style: OverlayStyle, **more: Any) -> Response:
        status = {
            "familiar": result.familiar,
            "latency_ms": 1000 * result.seconds,
            "pixel_aspect": float(result.source.pixel_aspect),
        }
        return jpeg(Overlay(segmenter.description, style)(result), status | more)

    @routes.post("/recording")
    async def play_upload(visit: Visitor, style: Style, request: Request, name: str) -> None:
        upload = visit.new_path()

        def delete() -> None:
            upload.unlink(missing_ok=True)

        def start() -> Playback:
            source = FileSource(name, lambda: open_container(upload, name), Span())
            return Playback(segmenter, source, style, visit.new_path(), delete)

        try:
            with upload.open("wb") as file:
                await receive(request, file, max_upload_mb)
            await run_in_threadpool(visit.play, start)
        except BaseException:
            delete()
            raise

    @routes.post("/phantom")
    def play_phantom(visit: Visitor, style: Style) -> None:
        labelled = replace(style, caption=LABEL)
        visit.play(lambda: Playback(segmenter, PhantomSource(), labelled, visit.new_path()))

    @routes.post("/source")
    def play_live_source(visit: Visitor, style: Style) -> None:
        if live_source is None:
            raise InputError("the app was started without --source")
        visit.play(lambda: Playback(segmenter, open_source(live_source, live=True), style, None))

    @routes.get("/frame")
    def next_frame(visit: Visitor, style: Style, after: int, real_speed: bool = True) -> Response:
        """The newest frame past `after`; 204 if none came in time, 205 once it has ended."""
        if (playback := visit.playback) is None:
            return Response(status_code=205)
        playback.real_speed = real_speed
        count, result = playback.newer_than(after, POLL_S)
        if result is None:
            return Response(status_code=205 if playback.is_finished else 204)
        style = replace(style, caption=playback.style.caption)
        return painted(result, style, count=count, total=playback.source.frame_count)

    @routes.post("/stop")
    def stop(visit: Visitor) -> None:
        if visit.playback:
            visit.playback.stop()

    @routes.get("/outcome")
    def outcome(visit: Visitor) -> dict[str, Any]:
        playback = visit.playback
        files = playback.downloads() if playback else {}
        titles = {name: DOWNLOADS[name] for name in files}
        page = files["report.html"].read_text("utf-8") if "report.html" in files else ""
        timeline = page[page.find("<svg") : page.find("</svg>")] + "</svg>"
        message = playback.message if playback else ""
        return {"message": message, "downloads": titles, "timeline": timeline}

    @routes.get("/files/{name}")
    def download(visit: Visitor, name: str) -> FileResponse:
        files: dict[str, Path] = visit.playback.downloads() if visit.playback else {}
        if name not in files:
            raise HTTPException(404, "No such result.")
        return FileResponse(files[name])

    @routes.post("/camera")
    def camera_frame(visit: Visitor, style: Style, pixels: Posted) -> Response:
        return painted(visit.camera_frame(pixels), style)

    @routes.post("/image")
    def take_image(visit: Visitor, pixels: Posted) -> Response:
        visit.still = segmenter(pixels)
        return jpeg(pixels, {})

    @routes.get("/image")
    def paint_image(visit: Visitor, style: Style) -> Response:
        if visit.still is None:
            raise HTTPException(404, "Choose an image first.")
        shares = shares_and_confidence(visit.still)[0].round(4).tolist()
        return painted(visit.still, replace(style, legend=False), shares=shares)

    @routes.post("/alive")
    def stay(visit: Visitor) -> None:
        """Finding the visit is what keeps it."""

    @routes.post("/end")
    def end(token: str) -> None:
        visits.end(token)

    return routes

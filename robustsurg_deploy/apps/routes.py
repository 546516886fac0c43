"""The routes behind the page. Frames bypass Gradio's queue, which cannot carry 25 a second.

All of them need a visit's token, which only a page that has passed the password can get.
"""

import io
import json
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import replace
from typing import Annotated, Any, Literal

import cv2
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from robustsurg_deploy.analysis.areas import shares_by_paint
from robustsurg_deploy.apps.downloads import TITLES, Download
from robustsurg_deploy.apps.feed import SharedFeed
from robustsurg_deploy.apps.playback import Playback
from robustsurg_deploy.apps.visits import Visit, Visits
from robustsurg_deploy.drawing.overlay import Overlay, OverlayStyle
from robustsurg_deploy.drawing.paints import paints_of
from robustsurg_deploy.hosting.serving import receive
from robustsurg_deploy.outputs.masks.stored import StoredMask, encode_mask
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.video.phantom import LABEL, PhantomSource
from robustsurg_deploy.video.reading.sources import open_recording
from robustsurg_deploy.video.span import Span

MAX_IMAGE_MB = 50
POLL_S = 0.5
QUALITY = (cv2.IMWRITE_JPEG_QUALITY, 85)
Watched = Literal["recording", "source"]


def picture(pixels: Image, status: dict[str, Any], kind: str = "jpeg") -> Response:
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    _, encoded = cv2.imencode(f".{kind}", bgr, QUALITY if kind == "jpeg" else ())
    return Response(encoded.tobytes(), 200, {"X-Status": json.dumps(status)}, f"image/{kind}")


async def posted_image(request: Request, name: str = "image") -> Image:
    content = io.BytesIO()
    await receive(request, content, MAX_IMAGE_MB)
    return await run_in_threadpool(read_image, content, name)


def build_routes(
    segmenter: Segmenter, visits: Visits, feed: SharedFeed | None, max_upload_mb: int
) -> APIRouter:
    routes = APIRouter(prefix="/visit/{token}")

    async def find_visit(token: str) -> Visit:
        if visit := visits.get(token):
            return visit
        raise HTTPException(404, "This page has expired or was signed out. Reload it.")

    async def read_style(
        classes: str = "",
        opacity: float = OverlayStyle.opacity,
        outlines: bool = True,
        labels: bool = True,
        trails: bool = False,
        legend: bool = True,
    ) -> OverlayStyle:
        ids = classes.split(",")
        paints = enumerate(paints_of(segmenter.description))
        names = tuple(paint.info.name for index, paint in paints if str(index) in ids)
        return OverlayStyle(names, opacity, outlines, legend, tips=labels, trails=trails)

    Visitor = Annotated[Visit, Depends(find_visit)]
    Style = Annotated[OverlayStyle, Depends(read_style)]

    def painted(
        result: Result, style: OverlayStyle, is_moving: bool, numbered: bool = False, **more: Any
    ) -> Response:
        status = {
            "familiar": result.familiar,
            "latency_ms": 1000 * result.seconds,
            "pixel_aspect": float(result.source.pixel_aspect),
        }
        overlay = Overlay(segmenter.description, style, numbered=numbered)
        pixels = overlay.video_frame(result).preview if is_moving else overlay(result)
        return picture(pixels, status | more)

    def play(visit: Visit, start: Callable[[], Playback]) -> None:
        visit.play(start)
        stop(visit, "source")

    @routes.post("/recording")
    async def play_upload(visit: Visitor, style: Style, request: Request, name: str) -> None:
        upload = visit.new_path()

        def delete() -> None:
            upload.unlink(missing_ok=True)

        def start() -> Playback:
            return Playback(
                segmenter, open_recording(upload, Span(), name), style, visit.new_path(), delete
            )

        try:
            with upload.open("wb") as file:
                await receive(request, file, max_upload_mb)
            await run_in_threadpool(play, visit, start)
        except BaseException:
            delete()
            raise

    @routes.post("/phantom")
    def play_phantom(visit: Visitor, style: Style) -> None:
        labelled = replace(style, caption=LABEL)
        play(visit, lambda: Playback(segmenter, PhantomSource(), labelled, visit.new_path()))

    @routes.post("/source")
    def watch_live_source(visit: Visitor) -> None:
        if feed is None:
            raise InputError("the app was started without --source")
        visit.feed = feed.join(visit)

    @routes.get("/frame")
    def next_frame(
        visit: Visitor, style: Style, of: Watched, after: int, real_speed: bool = True
    ) -> Response:
        """The newest frame past `after`; 204 if none came in time, 205 once it has ended."""
        total = None
        headers = {}
        playback = visit.playback
        latest = visit.feed
        if of == "source" and feed and latest:
            feed.keep_alive(visit)
            headers["X-Status"] = json.dumps({"trouble": feed.trouble})
        elif of == "recording" and playback:
            playback.real_speed = real_speed
            latest = playback.latest
            total = playback.source.frame_count
            style = _captioned(style, playback)
        else:
            return Response(status_code=205)
        count, result = latest.newer_than(after, POLL_S)
        if result is None:
            return Response(None, 205 if latest.has_ended else 204, headers)
        return painted(result, style, is_moving=True, count=count, total=total)

    @routes.post("/stop")
    def stop(visit: Visitor, of: Watched) -> None:
        if of == "source" and feed:
            visit.feed = None
            feed.leave(visit)
        elif of == "recording" and visit.playback:
            visit.playback.stop()

    @routes.get("/outcome")
    def outcome(visit: Visitor, style: Style) -> dict[str, Any]:
        playback = visit.playback
        still = visit.still
        answer: dict[str, Any] = {
            "state": "idle",
            "message": "",
            "image": still[0] if still else None,
            "downloads": {},
            "timeline": "",
        }
        if playback:
            answer |= {
                "state": playback.state,
                "message": playback.message,
                "name": playback.source.name,
            }
        if playback and playback.report and playback.state != "playing":
            style = _captioned(style, playback)
            answer |= {
                "downloads": TITLES,
                "timeline": playback.review.report_in(style).charts(style),
                "warnings": playback.report.warnings(),
                "frames": len(playback.review),
            }
        return answer

    @routes.get("/review")
    def review(
        visit: Visitor,
        style: Style,
        position: int = 0,
        time: float | None = None,
        moving: bool = False,
    ) -> Response:
        """A frame of the finished run, by its place or its time, drawn without the model."""
        playback = visit.playback
        if playback is None or playback.report is None:
            raise HTTPException(404, "There is no finished recording.")
        frames = playback.review
        if time is None:
            position = min(max(position, 0), len(frames) - 1)
        else:
            position = frames.position_at(time)
        result = frames.result(position)
        style = _captioned(style, playback)
        return painted(
            result,
            style,
            moving,
            numbered=True,
            position=position,
            index=result.index,
            time=result.time,
        )

    def find_download(visit: Visitor, style: Style, name: str) -> Download:
        playback = visit.playback
        if playback is None or playback.downloads is None or name not in TITLES:
            raise HTTPException(404, "No such result.")
        return playback.downloads.prepare(name, _captioned(style, playback))

    @routes.post("/files/{name}")
    def prepare(file: Annotated[Download, Depends(find_download)]) -> dict[str, Any]:
        """Begins the file in this style, and says how far it is."""
        is_ready = bool(wait([file.path], POLL_S).done)
        if is_ready:
            file.path.result()  # raises if it failed
        return {"ready": is_ready, "progress": file.progress}

    @routes.get("/files/{name}")
    def download(file: Annotated[Download, Depends(find_download)]) -> FileResponse:
        return FileResponse(file.path.result(), headers={"Cache-Control": "no-store"})

    @routes.post("/clear")
    def clear(visit: Visitor, of: Literal["recording", "image"]) -> None:
        if of == "image":
            visit.still = None
        else:
            visit.play(None)

    @routes.post("/camera")
    def camera_frame(
        visit: Visitor, style: Style, pixels: Annotated[Image, Depends(posted_image)]
    ) -> Response:
        return painted(visit.camera_frame(pixels), style, is_moving=True)

    @routes.post("/image")
    async def take_image(visit: Visitor, request: Request, name: str = "image") -> Response:
        visit.still = None
        visit.images_sent += 1
        turn = visit.images_sent
        result = await run_in_threadpool(segmenter, await posted_image(request, name))
        if turn == visit.images_sent:  # a small image can overtake a large one
            visit.still = name, result
        return await run_in_threadpool(picture, result.frame, {})

    def still(visit: Visitor) -> Result:
        if visit.still is None:
            raise HTTPException(404, "Choose an image first.")
        return visit.still[1]

    @routes.get("/image")
    def paint_image(result: Annotated[Result, Depends(still)], style: Style) -> Response:
        shares = shares_by_paint(result, paints_of(segmenter.description))
        return painted(result, replace(style, legend=False), is_moving=False, shares=shares)

    @routes.get("/image/{name}")
    def save_image(
        result: Annotated[Result, Depends(still)],
        style: Style,
        name: Literal["original.jpg", "overlay.png", "mask.png"],
    ) -> Response:
        if name == "mask.png":
            png = encode_mask(StoredMask(0, 0, result.mask), segmenter.description.classes)
            return Response(png, media_type="image/png")
        if name == "overlay.png":
            return picture(Overlay(segmenter.description, style)(result), {}, "png")
        return picture(result.frame, {})

    @routes.post("/alive")
    def keep_alive(visit: Visitor) -> None:
        """Finding the visit is what keeps it."""

    @routes.post("/end")
    def end(token: str) -> None:
        visits.end(token)

    return routes


def _captioned(style: OverlayStyle, playback: Playback) -> OverlayStyle:
    return replace(style, caption=playback.style.caption)

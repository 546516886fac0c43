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

from robustsurg_deploy.analysis.areas import shares_and_confidence
from robustsurg_deploy.apps.downloads import TITLES, Making
from robustsurg_deploy.apps.feed import SharedFeed
from robustsurg_deploy.apps.playback import Playback
from robustsurg_deploy.apps.visits import Visit, Visits
from robustsurg_deploy.drawing.overlay import Overlay, OverlayStyle
from robustsurg_deploy.hosting.serving import receive
from robustsurg_deploy.outputs.masks.stored import StoredMask, encode_mask
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.video.frame import Span
from robustsurg_deploy.video.phantom import LABEL, PhantomSource
from robustsurg_deploy.video.reading.sources import open_recording

MAX_IMAGE_MB = 50
POLL_S = 0.5
QUALITY = (cv2.IMWRITE_JPEG_QUALITY, 85)
Watched = Literal["recording", "source"] | None  # None: the source while it is watched


def picture(pixels: Image, status: dict[str, Any], kind: str = "jpeg") -> Response:
    encoded = cv2.imencode(
        f".{kind}", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), QUALITY if kind == "jpeg" else ()
    )[1]
    return Response(encoded.tobytes(), 200, {"X-Status": json.dumps(status)}, f"image/{kind}")


async def posted_image(request: Request, name: str = "image") -> Image:
    await receive(request, content := io.BytesIO(), MAX_IMAGE_MB)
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
        names = tuple(name for index, name in enumerate(segmenter.classes) if str(index) in ids)
        return OverlayStyle(names, opacity, outlines, legend, tips=labels, trails=trails)

    Visitor = Annotated[Visit, Depends(find_visit)]
    Style = Annotated[OverlayStyle, Depends(read_style)]

    def painted(result: Result, style: OverlayStyle, is_moving: bool, **more: Any) -> Response:
        status = {
            "familiar": result.familiar,
            "latency_ms": 1000 * result.seconds,
            "pixel_aspect": float(result.source.pixel_aspect),
        }
        overlay = Overlay(segmenter.description, style)
        return picture(
            overlay.video_frame(result).preview if is_moving else overlay(result), status | more
        )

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
        visit: Visitor, style: Style, after: int, real_speed: bool = True, of: Watched = None
    ) -> Response:
        """The newest frame past `after`; 204 if none came in time, 205 once it has ended."""
        latest, total, headers = visit.feed, None, {}
        if feed and latest and of != "recording":
            feed.stay(visit)
            headers["X-Status"] = json.dumps({"trouble": feed.trouble})
        elif of != "source" and (playback := visit.playback):
            playback.real_speed, latest, total = (
                real_speed,
                playback.latest,
                playback.source.frame_count,
            )
            style = replace(style, caption=playback.style.caption)
        else:
            return Response(status_code=205)
        count, result = latest.newer_than(after, POLL_S)
        if result is None:
            return Response(None, 205 if latest.has_ended else 204, headers)
        return painted(result, style, is_moving=of is not None, count=count, total=total)

    @routes.post("/stop")
    def stop(visit: Visitor, of: Watched = None) -> None:
        if feed and of != "recording":
            visit.feed = None
            feed.leave(visit)
        if visit.playback and of != "source":
            visit.playback.stop()

    @routes.get("/outcome")
    def outcome(visit: Visitor, style: Style, request: Request) -> dict[str, Any]:
        playback, image = visit.playback, visit.still and visit.still[0]
        answer: dict[str, Any] = {"state": "idle", "message": "", "image": image}
        answer |= {"downloads": {}, "timeline": ""}
        if playback:
            answer |= {
                "state": playback.state,
                "message": playback.message,
                "name": playback.source.name,
            }
        if playback and playback.report and playback.state != "playing":
            return answer | {
                "downloads": TITLES,
                "timeline": playback.report.charts(_style_for(playback, style, request)),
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
        if not ((playback := visit.playback) and playback.report):
            raise HTTPException(404, "There is no finished recording.")
        frames = playback.review
        position = (
            min(max(position, 0), len(frames) - 1) if time is None else frames.position_at(time)
        )
        result, style = frames.result(position), replace(style, caption=playback.style.caption)
        return painted(
            result, style, moving, position=position, index=result.index, time=result.time
        )

    def making(visit: Visitor, style: Style, request: Request, name: str) -> Making:
        if not ((playback := visit.playback) and playback.downloads and name in TITLES):
            raise HTTPException(404, "No such result.")
        return playback.downloads.prepare(name, _style_for(playback, style, request))

    @routes.post("/files/{name}")
    def prepare(file: Annotated[Making, Depends(making)]) -> dict[str, Any]:
        """Begins the file in this style, and says how far it is."""
        is_ready = bool(wait([file.path], POLL_S).done and file.path.result())
        return {"ready": is_ready, "share": file.share}

    @routes.get("/files/{name}")
    def download(file: Annotated[Making, Depends(making)]) -> FileResponse:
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
        visit.still, visit.images_sent = None, (turn := visit.images_sent + 1)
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
        shares = shares_and_confidence(result)[0].round(4).tolist()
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
    def stay(visit: Visitor) -> None:
        """Finding the visit is what keeps it."""

    @routes.post("/end")
    def end(token: str) -> None:
        visits.end(token)

    return routes


def _style_for(playback: Playback, asked: OverlayStyle, request: Request) -> OverlayStyle:
    """A request that states no style gets the one that the run began with."""
    if "classes" not in request.query_params:
        return playback.style
    return replace(asked, caption=playback.style.caption)

"""The Video tab: run a recording, watch it, review it and download its files."""

from concurrent.futures import wait
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from robustsurg_deploy.apps.downloads import TITLES, Downloads
from robustsurg_deploy.apps.history import in_words
from robustsurg_deploy.apps.playback import Playback
from robustsurg_deploy.apps.routes.common import (
    POLL_S,
    PREFIX,
    Style,
    TheSite,
    Visitor,
    painted,
)
from robustsurg_deploy.apps.sign_in import NO_STORE
from robustsurg_deploy.drawing.overlay import Overlay
from robustsurg_deploy.hosting.serving import receive
from robustsurg_deploy.video.phantom import LABEL, PhantomSource
from robustsurg_deploy.video.reading.sources import open_recording
from robustsurg_deploy.video.span import Span

routes = APIRouter(prefix=f"{PREFIX}/video")


async def _find_run(visit: Visitor, run: str) -> Playback:
    """By its id, so that a page is never given another recording than the one that it names."""
    playback = visit.recording.shown
    if playback is None or playback.id != run:
        raise HTTPException(409, "That recording was cleared or replaced.")
    return playback


Run = Annotated[Playback, Depends(_find_run)]


async def _find_finished(playback: Run) -> Playback:
    if not playback.has_results:
        raise HTTPException(404, "There is no finished recording.")
    return playback


Finished = Annotated[Playback, Depends(_find_finished)]


async def _find_downloads(playback: Run, name: str) -> Downloads:
    if playback.downloads is None or name not in TITLES:
        raise HTTPException(404, "No such result.")
    return playback.downloads


Files = Annotated[Downloads, Depends(_find_downloads)]


@routes.post("/upload")
async def play_upload(
    site: TheSite, visit: Visitor, style: Style, request: Request, name: str
) -> None:
    turn = visit.recording.next_turn()
    upload = visit.new_path()

    def delete() -> None:
        upload.unlink(missing_ok=True)

    def start() -> None:
        source = open_recording(upload, Span(), name)
        visit.play(Playback(site.segmenter, source, style, visit.new_path(), delete), turn)

    try:
        with upload.open("wb") as file:
            await receive(request, file, site.max_upload_mb)
        await run_in_threadpool(start)
    except BaseException:
        delete()
        raise


@routes.post("/phantom")
def play_phantom(site: TheSite, visit: Visitor, style: Style) -> None:
    turn = visit.recording.next_turn()
    labelled = replace(style, caption=LABEL)
    visit.play(Playback(site.segmenter, PhantomSource(), labelled, visit.new_path()), turn)


@routes.get("/frame")
def next_frame(
    site: TheSite, playback: Run, style: Style, after: int, real_speed: bool = True
) -> Response:
    """The newest frame past `after`; 204 if none came in time, 205 once it has ended."""
    playback.real_speed = real_speed
    count, result = playback.latest.newer_than(after, POLL_S)
    if result is None:
        return Response(None, 205 if playback.latest.has_ended else 204)
    overlay = Overlay(site.segmenter.description, playback.captioned(style))
    return painted(overlay, result, is_moving=True, count=count, total=playback.source.frame_count)


@routes.post("/stop")
def stop(visit: Visitor) -> None:
    visit.recording.next_turn()
    if playback := visit.recording.shown:
        playback.stop()


@routes.post("/clear")
def clear(visit: Visitor) -> None:
    visit.clear_recording()


@routes.get("/outcome")
def outcome(visit: Visitor, style: Style) -> dict[str, Any]:
    playback = visit.recording.shown
    if playback is None:
        return {"state": "idle"}
    answer: dict[str, Any] = {
        "run": playback.id,
        "state": playback.state,
        "message": playback.message,
        "name": playback.source.name,
    }
    if answer["state"] != "playing" and playback.has_results:
        style = playback.captioned(style)
        report = playback.review.report_in(style)
        answer |= {
            "downloads": TITLES,
            "timeline": report.charts(style),
            "warnings": report.warnings(),
            "tracks": {track.number: track.name for track in report.findings.tracks.all},
            "corrections": list(map(in_words, playback.corrections)),
            "frames": len(playback.review),
        }
    return answer


@routes.get("/review")
def review(
    site: TheSite,
    playback: Finished,
    style: Style,
    position: int = 0,
    time: float | None = None,
    step: int = 0,
    moving: bool = False,
) -> Response:
    """The frame that is `step` on from a place or a time, drawn without the model."""
    frames = playback.review
    if time is not None:
        position = frames.position_at(time)
    position = frames.nearest_position(position + step)
    result = frames.result(position)
    overlay = Overlay(site.segmenter.description, playback.captioned(style), numbered=True)
    return painted(overlay, result, moving, position=position, index=result.index, time=result.time)


@routes.post("/files/{name}")
def prepare(playback: Run, files: Files, style: Style, name: str) -> dict[str, Any]:
    """Begins the file in this style, and says how far it is."""
    file = files.prepare(name, playback.captioned(style))
    is_ready = bool(wait([file.path], POLL_S).done) and not file.stop.is_set()
    if is_ready:
        file.path.result()  # raises if it failed
    return {"ready": is_ready, "progress": file.progress}


@routes.get("/files/{name}")
def download(playback: Run, files: Files, style: Style, name: str) -> FileResponse:
    path = files.prepare(name, playback.captioned(style)).path.result()
    return FileResponse(path, headers=NO_STORE, filename=files.saved_as(name))

"""The Live tab: the browser's webcam, and the app's own feed."""

import io
from typing import Annotated

from fastapi import APIRouter, Depends, Response

from robustsurg_deploy.apps.feed import SharedFeed
from robustsurg_deploy.apps.routes.common import (
    POLL_S,
    PREFIX,
    Style,
    TheSite,
    Visitor,
    painted,
    posted_image,
    status_header,
)
from robustsurg_deploy.drawing.overlay import Overlay
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.pictures import read_image

routes = APIRouter(prefix=PREFIX)


async def _find_feed(site: TheSite) -> SharedFeed:
    if site.feed is None:
        raise InputError("the app was started without --source")
    return site.feed


Feed = Annotated[SharedFeed, Depends(_find_feed)]


@routes.post("/source")
def watch(visit: Visitor, feed: Feed) -> None:
    visit.feed = feed.join(visit)


@routes.get("/source/frame")
def next_frame(site: TheSite, visit: Visitor, feed: Feed, style: Style, after: int) -> Response:
    """The newest frame past `after`; 204 if none came in time, 205 once it has ended."""
    latest = visit.feed
    if latest is None or not feed.keep_alive(visit):
        return Response(None, 204, status_header(must_rejoin=True))
    count, result = latest.newer_than(after, POLL_S)
    if result is None:
        has_ended = latest.has_ended and feed.keep_alive(visit)
        return Response(None, 205 if has_ended else 204, status_header(trouble=feed.trouble))
    return painted(Overlay(site.segmenter.description, style), result, is_moving=True, count=count)


@routes.post("/source/stop")
def leave(visit: Visitor, feed: Feed) -> None:
    visit.feed = None
    feed.leave(visit)


@routes.post("/camera")
def camera_frame(
    site: TheSite,
    visit: Visitor,
    style: Style,
    content: Annotated[io.BytesIO, Depends(posted_image)],
) -> Response:
    result = visit.camera_frame(read_image(content, "the camera's picture"))
    return painted(Overlay(site.segmenter.description, style), result, is_moving=True)

"""What the routes share: whose visit a request is, the style that it asks for, and pictures."""

import io
import json
from dataclasses import dataclass
from typing import Annotated, Any

import cv2
from fastapi import Depends, HTTPException, Request, Response

from robustsurg_deploy.apps.feed import SharedFeed
from robustsurg_deploy.apps.sign_in import NO_STORE, sign_in_of
from robustsurg_deploy.apps.visits import Visit, Visits
from robustsurg_deploy.drawing.overlay import Overlay, OverlayStyle
from robustsurg_deploy.drawing.paints import paints_of
from robustsurg_deploy.hosting.serving import receive
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.arrays import Image

PREFIX = "/visit/{token}/{page}"
MAX_IMAGE_MB = 50
POLL_S = 0.5
QUALITY = (cv2.IMWRITE_JPEG_QUALITY, 85)


@dataclass(frozen=True)
class Site:
    """What all visits share. It is the app's `state.site`."""

    segmenter: Segmenter
    visits: Visits
    feed: SharedFeed | None
    max_upload_mb: int


async def _find_site(request: Request) -> Site:
    return request.app.state.site


TheSite = Annotated[Site, Depends(_find_site)]


async def _find_visit(site: TheSite, request: Request, token: str, page: int) -> Visit:
    visit = site.visits.get(token, sign_in_of(request))
    if visit is None or visit.page != page:
        raise HTTPException(410, "This page's visit has ended.")
    return visit


async def _read_style(
    site: TheSite,
    classes: str = "",
    opacity: float = OverlayStyle.opacity,
    outlines: bool = True,
    labels: bool = True,
    trails: bool = False,
    legend: bool = True,
) -> OverlayStyle:
    ids = classes.split(",")
    paints = enumerate(paints_of(site.segmenter.description))
    names = tuple(paint.info.name for index, paint in paints if str(index) in ids)
    return OverlayStyle(
        names, opacity, outlines, legend, labels=labels, tips=labels or trails, trails=trails
    )


Visitor = Annotated[Visit, Depends(_find_visit)]
Style = Annotated[OverlayStyle, Depends(_read_style)]


async def posted_image(request: Request) -> io.BytesIO:
    content = io.BytesIO()
    await receive(request, content, MAX_IMAGE_MB)
    return content


def status_header(**status: Any) -> dict[str, str]:
    return NO_STORE | {"X-Status": json.dumps(status)}


def picture(pixels: Image, **status: Any) -> Response:
    _, encoded = cv2.imencode(".jpeg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), QUALITY)
    return Response(encoded.tobytes(), 200, status_header(**status), "image/jpeg")


def painted(overlay: Overlay, result: Result, is_moving: bool, **status: Any) -> Response:
    return picture(
        overlay.video_frame(result).preview if is_moving else overlay(result),
        familiar=result.familiar,
        latency_ms=1000 * result.seconds,
        pixel_aspect=float(result.source.pixel_aspect),
        **status,
    )

"""The Image tab."""

import io
from dataclasses import replace
from typing import Annotated, Literal

import PIL.Image
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from robustsurg_deploy.analysis.areas import shares_and_confidence, shares_by_paint
from robustsurg_deploy.apps.routes.common import (
    PREFIX,
    Style,
    TheSite,
    Visitor,
    painted,
    picture,
    posted_image,
)
from robustsurg_deploy.apps.sign_in import NO_STORE
from robustsurg_deploy.apps.visits import Still
from robustsurg_deploy.drawing.overlay import NOT_PAINTED, Overlay
from robustsurg_deploy.drawing.paints import paints_of
from robustsurg_deploy.outputs.masks.stored import StoredMask, encode_mask
from robustsurg_deploy.sharing.tags import content_tag
from robustsurg_deploy.support.pictures import read_image

routes = APIRouter(prefix=f"{PREFIX}/image")


async def _find_still(visit: Visitor, tag: str) -> Still:
    """By its tag, so that a page is never given another image than the one that it names."""
    still = visit.image.shown
    if still is None or still.tag != tag:
        raise HTTPException(409, "That image was cleared or replaced.")
    return still


Shown = Annotated[Still, Depends(_find_still)]


@routes.post("")
async def take(site: TheSite, visit: Visitor, request: Request, name: str = "image") -> None:
    turn = visit.image.next_turn()
    content = await posted_image(request)
    tag = content_tag(content)
    pixels = await run_in_threadpool(read_image, content, name)
    visit.image.put(Still(name, tag, await run_in_threadpool(site.segmenter, pixels)), turn)


@routes.get("/outcome")
async def outcome(visit: Visitor) -> dict[str, str]:
    still = visit.image.shown
    return {"name": still.name, "tag": still.tag} if still else {}


@routes.get("/original")
def original(still: Shown) -> Response:
    return picture(still.result.frame)


@routes.get("/painted")
def paint(site: TheSite, still: Shown, style: Style) -> Response:
    description = site.segmenter.description
    return painted(
        Overlay(description, replace(style, legend=False)),
        still.result,
        is_moving=False,
        note=NOT_PAINTED.get(still.result.view, ""),
        shares=shares_by_paint(still.result, paints_of(description)),
        unnamed=float(shares_and_confidence(still.result)[0][0]),
    )


@routes.get("/files/{name}")
def download(
    site: TheSite, still: Shown, style: Style, name: Literal["overlay.png", "mask.png"]
) -> Response:
    description = site.segmenter.description
    png = io.BytesIO()
    if name == "mask.png":
        png.write(encode_mask(StoredMask(0, 0, still.result.mask), description.classes))
    else:
        PIL.Image.fromarray(Overlay(description, style)(still.result)).save(png, "PNG")
    headers = NO_STORE | {"Content-Disposition": f'attachment; filename="{still.tag}-{name}"'}
    return Response(png.getvalue(), 200, headers, "image/png")


@routes.post("/clear")
async def clear(visit: Visitor) -> None:
    visit.image.clear()

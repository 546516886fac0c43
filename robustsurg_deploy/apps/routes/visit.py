"""Begin a tab's visit, and keep it."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Request

from robustsurg_deploy.apps.routes.common import PREFIX, TheSite, Visitor
from robustsurg_deploy.apps.sign_in import sign_in_of
from robustsurg_deploy.drawing.captions import class_title
from robustsurg_deploy.drawing.paints import paints_of

routes = APIRouter()


@routes.post("/visit")
async def begin(
    site: TheSite, request: Request, earlier: Annotated[str, Body(embed=True)] = ""
) -> dict[str, Any]:
    """A page that was reloaded takes over its `earlier` visit."""
    sign_in = sign_in_of(request)
    visit = site.visits.get(earlier, sign_in) or site.visits.begin(sign_in)
    visit.turn_page()
    infos = [paint.info for paint in paints_of(site.segmenter.description)]
    classes = [(class_title(info), info.colour, info.role) for info in infos]
    return {"token": visit.token, "page": visit.page, "classes": classes}


@routes.post(f"{PREFIX}/alive")
async def keep_alive(visit: Visitor) -> None:
    """Finding the visit is what keeps it."""

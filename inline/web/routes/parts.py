"""One part in detail: its pictures, its spectra, and what the operator decided."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import Field

from inline.web.access import AsOperator
from inline.web.dependencies import LanesDep, PicturesDep, StoreDep
from inline.web.parameters import Body, Seq, Text
from inline.web.part_pictures import PictureKind

router = APIRouter()

Share = Annotated[float, Query(ge=0, le=1)]


class NewDecision(Body):
    verdict: Literal["pass", "reject"]
    note: Text | None = None
    replaces: Text | None = Field(None, description="To correct a decision: its `time`")


@router.get("/results/{seq}/{kind}.jpg")
async def picture(request: Request, lanes: LanesDep, pictures: PicturesDep, seq: Seq, kind: PictureKind) -> Response:
    return Response(await lanes.pictures.run(request, lambda: pictures.picture(seq, kind)), media_type="image/jpeg")


@router.get("/results/{seq}/bands/{band}.jpg")
async def band(
    request: Request,
    lanes: LanesDep,
    pictures: PicturesDep,
    seq: Seq,
    band: Annotated[int, Path(ge=0)],
    raw: bool = False,
) -> Response:
    """Bands count from zero. `raw` is the camera's own frame."""
    return Response(await lanes.pictures.run(request, lambda: pictures.band(seq, band, raw)), media_type="image/jpeg")


@router.get("/results/{seq}/spectrum")
async def spectrum(
    request: Request, lanes: LanesDep, pictures: PicturesDep, seq: Seq, x: Share, y: Share
) -> dict[str, list[float | None]]:
    return {"reflectance": await lanes.pictures.run(request, lambda: pictures.spectrum(seq, x, y))}


@router.put("/results/{seq}/decision", status_code=204)
def decide(store: StoreDep, seq: Seq, decision: NewDecision, who: AsOperator) -> None:
    """For a `manual` part. It is stored beside the machine's result, which stays as it is."""
    store.results.decide(seq, decision.verdict, decision.note, who, decision.replaces)

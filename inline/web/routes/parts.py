"""One part in detail: its pictures, its spectra, and what the operator decided."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Response

from inline.web.access import AsOperator
from inline.web.dependencies import PicturesDep, StoreDep
from inline.web.parameters import Body, Seq, Text
from inline.web.part_pictures import PictureKind

router = APIRouter()

Share = Annotated[float, Query(ge=0, le=1)]


class NewDecision(Body):
    verdict: Literal["pass", "reject"]
    note: Text | None = None


@router.get("/results/{seq}/{kind}.jpg")
def picture(pictures: PicturesDep, seq: Seq, kind: PictureKind) -> Response:
    return Response(pictures.picture(seq, kind), media_type="image/jpeg")


@router.get("/results/{seq}/bands/{band}.jpg")
def band(pictures: PicturesDep, seq: Seq, band: Annotated[int, Path(ge=0)], raw: bool = False) -> Response:
    """Bands count from zero. `raw` is the camera's own frame."""
    return Response(pictures.band(seq, band, raw), media_type="image/jpeg")


@router.get("/results/{seq}/spectrum")
def spectrum(pictures: PicturesDep, seq: Seq, x: Share, y: Share) -> dict[str, list[float | None]]:
    return {"reflectance": pictures.spectrum(seq, x, y)}


@router.put("/results/{seq}/decision", status_code=204)
def decide(store: StoreDep, seq: Seq, decision: NewDecision, who: AsOperator) -> None:
    """For a `manual` part. It is stored beside the machine's result, which stays as it is."""
    store.results.decide(seq, decision.verdict, decision.note, who)

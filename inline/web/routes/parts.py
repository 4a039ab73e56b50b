"""One part in detail: its pictures, its spectra, and what the operator decided."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Path, Query, Request, Response

from inline.store.results import Filter, Result
from inline.web.access import Operator
from inline.web.parameters import Body, Running, Seq, Text, found
from inline.web.part_pictures import PartPictures

router = APIRouter()

Share = Annotated[float, Query(ge=0, le=1)]


class Decision(Body):
    verdict: Literal["pass", "reject"]
    note: Text | None = None


@contextmanager
def _studio(request: Request) -> Iterator[PartPictures]:
    try:
        yield request.app.state.studio
    except LookupError:
        raise HTTPException(404, "No picture of this part is kept.") from None


@router.get("/history/{seq}")
def part(service: Running, seq: Seq) -> Result:
    """A result with its later weight and decision, and whether its frames are still kept."""
    return service.station.with_frames(found(next(iter(service.station.results.history(Filter(seq=seq), 1)), None)))


@router.get("/results/{seq}/{kind}.jpg")
def picture(request: Request, seq: Seq, kind: Literal["color", "overlay", "height", "thumbnail"]) -> Response:
    with _studio(request) as studio:
        return Response(studio.picture(seq, kind), media_type="image/jpeg")


@router.get("/results/{seq}/bands/{band}.jpg")
def band(request: Request, seq: Seq, band: Annotated[int, Path(ge=0)], raw: bool = False) -> Response:
    """Bands count from zero. `raw` is the camera's own frame."""
    with _studio(request) as studio:
        return Response(studio.band(seq, band, raw), media_type="image/jpeg")


@router.get("/results/{seq}/spectrum")
def spectrum(request: Request, seq: Seq, x: Share, y: Share) -> dict[str, Any]:
    with _studio(request) as studio:
        return {"reflectance": studio.spectrum(seq, x, y)}


@router.put("/results/{seq}/decision", status_code=204)
def decide(service: Running, seq: Seq, decision: Decision, who: Operator) -> None:
    """For a `manual` part. It is stored beside the machine's result, which stays as it is."""
    service.station.results.decide(seq, decision.verdict, decision.note, who)

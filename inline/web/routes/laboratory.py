"""Laboratory samples."""

from typing import Any

from fastapi import APIRouter, Request
from pydantic import Field

from inline.domain.record import LARGEST_ID
from inline.store.laboratory import LabSample
from inline.web.access import AsOperator
from inline.web.dependencies import LanesDep, StationDep, StoreDep
from inline.web.parameters import LARGEST_PAGE, Body, Text

router = APIRouter()


class Mark(Body):
    seq: int = Field(ge=1, le=LARGEST_ID)


class LabValues(Body):
    values: dict[Text, float] = Field(max_length=50)
    group: Text | None = None


@router.get("/lab-samples")
async def lab_samples(request: Request, lanes: LanesDep, store: StoreDep) -> dict[str, list[LabSample]]:
    return {"samples": await lanes.pages.run(request, lambda: store.laboratory.samples(LARGEST_PAGE))}


@router.post("/lab-samples", status_code=201)
def mark_lab_sample(station: StationDep, mark: Mark, who: AsOperator) -> dict[str, Any]:
    return {"id": station.mark_for_laboratory(mark.seq), "seq": mark.seq}


@router.put("/lab-samples/{sample_id}", status_code=204)
def enter_lab_values(store: StoreDep, sample_id: str, entry: LabValues, who: AsOperator) -> None:
    store.laboratory.enter({sample_id: (entry.values, entry.group)})

"""The checked values that routes take."""

from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException, Path, Query
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from inline.domain.clock import typed_time
from inline.domain.reasons import Verdict
from inline.domain.record import LARGEST_ID
from inline.store.filters import Filter
from inline.web.dependencies import StationDep

LARGEST_PAGE = 1000

Found = TypeVar("Found")

Seq = Annotated[int, Path(ge=1, le=LARGEST_ID)]
Position = Annotated[int, Query(ge=0, le=LARGEST_ID)]
Limit = Annotated[int, Query(ge=1, description=f"At most {LARGEST_PAGE} are returned")]
Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=r"^[^\x00-\x1f\x7f]*$")
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class Answer(Body):
    cancel: bool = False
    question: int | None = Field(None, description="The one that was seen, from `/instrument` or `/guide`")


async def _filter(
    station: StationDep,
    since: str | None = None,
    until: str | None = None,
    product: str | None = None,
    lot: str | None = None,
    verdict: Verdict | None = None,
    part_id: str | None = None,
    undecided: bool = False,
    on_hold: bool = False,
    first_seq: Annotated[int | None, Query(ge=1, le=LARGEST_ID)] = None,
    last_seq: Annotated[int | None, Query(ge=1, le=LARGEST_ID)] = None,
) -> Filter:
    zone = station.config.plant.time_zone
    period = typed_time(since, zone), typed_time(until, zone)
    return Filter(
        *period, product, lot, verdict, part_id, undecided, first_seq=first_seq, last_seq=last_seq, on_hold=on_hold
    )


Wanted = Annotated[Filter, Depends(_filter)]


def or_404(found: Found | None, what: str = "result") -> Found:
    if found is None:
        raise HTTPException(404, f"There is no such {what}.")
    return found

"""What routes ask for: the running service, who acts, and checked values."""

from typing import Annotated, Literal

from fastapi import Depends, HTTPException, Path, Query, Request
from pydantic import BaseModel, ConfigDict, StringConstraints

from inline.domain.clock import typed_time
from inline.service import Service
from inline.store.results import Filter, Result

LARGEST = 2**63 - 1
LARGEST_PAGE = 1000

Seq = Annotated[int, Path(ge=1, le=LARGEST)]
Position = Annotated[int, Query(ge=0, le=LARGEST)]
Limit = Annotated[int, Query(ge=1, description=f"At most {LARGEST_PAGE} are returned")]
Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=r"^[^\x00-\x1f\x7f]*$")
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Running = Annotated[Service, Depends(_service)]


async def _filter(
    service: Running,
    since: str | None = None,
    until: str | None = None,
    product: str | None = None,
    lot: str | None = None,
    verdict: Literal["pass", "reject", "manual"] | None = None,
    part_id: str | None = None,
    undecided: bool = False,
) -> Filter:
    zone = service.station.config.plant.time_zone
    return Filter(typed_time(since, zone), typed_time(until, zone), product, lot, verdict, part_id, undecided)


Wanted = Annotated[Filter, Depends(_filter)]


def found(result: Result | None) -> Result:
    if result is None:
        raise HTTPException(404, "There is no such result.")
    return result

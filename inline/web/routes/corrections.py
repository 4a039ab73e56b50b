"""Corrections against the laboratory. Those in force are part of `/limits`."""

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from inline.domain.correction import Correction
from inline.domain.record import Record
from inline.errors import UserError
from inline.quality.proposal import propose, without_correction
from inline.reports.assessment import Assessment
from inline.reports.correction import correction_report
from inline.web.access import AsQuality
from inline.web.dependencies import LabPairsDep, LanesDep, StationDep
from inline.web.exports import page_to_save
from inline.web.parameters import Text

router = APIRouter()


class Proposed(Record):
    product: str
    name: str
    correction: Correction | None
    """Null if the samples cannot give one."""
    is_warranted: bool
    assessment: Assessment


@router.get("/correction")
async def fit(
    request: Request,
    lanes: LanesDep,
    station: StationDep,
    pairs: LabPairsDep,
    product: Text,
    name: Text,
    source: Text | None = None,
) -> Proposed:
    """What the samples suggest for the laboratory's value `name`. The product `all` takes every sample."""

    def proposed() -> Proposed:
        own = propose(station.setup, pairs, product, name, source)
        return Proposed(
            product=own.product,
            name=own.name,
            correction=own.correction,
            is_warranted=own.is_warranted,
            assessment=correction_report(own),
        )

    return await lanes.searches.run(request, proposed)


@router.get("/correction.html")
async def fit_page(
    request: Request,
    lanes: LanesDep,
    station: StationDep,
    pairs: LabPairsDep,
    product: Text,
    name: Text,
    source: Text | None = None,
) -> Response:
    def page() -> Response:
        return page_to_save("correction.html", correction_report(propose(station.setup, pairs, product, name, source)))

    return await lanes.searches.run(request, page)


@router.put("/correction", status_code=204)
async def put_in_force(
    request: Request,
    lanes: LanesDep,
    station: StationDep,
    pairs: LabPairsDep,
    product: Text,
    name: Text,
    seen: Correction,
    who: AsQuality,
) -> None:
    """The body is the `correction` that GET gave. It is refused unless the samples still give the same."""
    setup = station.setup
    proposal = await lanes.searches.run(request, lambda: propose(setup, pairs, product, name, seen.source))
    limits = proposal.applied_to(setup.limits)
    if proposal.correction != seen:
        raise UserError("The samples and the model in force give another correction. Fit it again, and look at that.")
    await run_in_threadpool(station.install_limits, limits, who, replaces=setup.limits.id)


@router.delete("/correction", status_code=204)
def remove_correction(station: StationDep, product: Text, name: Text, who: AsQuality) -> None:
    setup = station.setup
    station.install_limits(without_correction(setup, product, name), who, replaces=setup.limits.id)

"""Corrections against the laboratory. Those in force are part of `/limits`."""

from fastapi import APIRouter, Request, Response

from inline.domain.correction import Correction
from inline.errors import UserError
from inline.reports.correction import Proposal, product_of_a_correction, propose
from inline.web.access import AsQuality
from inline.web.dependencies import LabPairsDep, LanesDep, StationDep
from inline.web.parameters import Text
from inline.web.routes.quality import page_of

router = APIRouter()


@router.get("/correction")
async def proposal(
    request: Request,
    lanes: LanesDep,
    station: StationDep,
    pairs: LabPairsDep,
    product: Text,
    name: Text,
    source: Text | None = None,
) -> Proposal:
    """What the samples suggest for the laboratory's value `name`. The product `all` takes every sample."""
    return await lanes.searches.run(request, lambda: propose(station.setup, pairs, product, name, source))


@router.get("/correction.html")
async def proposal_page(
    request: Request,
    lanes: LanesDep,
    station: StationDep,
    pairs: LabPairsDep,
    product: Text,
    name: Text,
    source: Text | None = None,
) -> Response:
    page = page_of("correction.html", lambda: propose(station.setup, pairs, product, name, source).assessment)
    return await lanes.searches.run(request, page)


@router.put("/correction", status_code=204)
def put_in_force(station: StationDep, product: Text, name: Text, correction: Correction, who: AsQuality) -> None:
    """The body is the `correction` that GET gave."""
    setup = station.setup
    if correction.model not in setup.ids.models.values():
        raise UserError("That correction was made for another model than the one in force. Fit it again.")
    limits = setup.limits.with_correction(product_of_a_correction(setup, product), name, correction)
    station.install_limits(limits, who, replaces=setup.limits.id)


@router.delete("/correction", status_code=204)
def remove_correction(station: StationDep, product: Text, name: Text, who: AsQuality) -> None:
    in_force = station.setup.limits
    station.install_limits(in_force.with_correction(product, name, None), who, replaces=in_force.id)

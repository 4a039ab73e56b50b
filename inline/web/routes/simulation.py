"""The switches of a simulated line. A real line has no such route."""

from fastapi import APIRouter

from inline.web.access import AsOperator
from inline.web.dependencies import ServiceDep
from inline.web.parameters import Text

router = APIRouter()


@router.patch("/simulation", status_code=204)
def set_switches(service: ServiceDep, switches: dict[Text, bool], who: AsOperator) -> None:
    """`/instrument` lists the switches that this line has."""
    assert service.simulation is not None
    service.simulation.set_switches(switches)

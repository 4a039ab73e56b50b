"""What judges the parts, and changing it."""

from typing import Any

from fastapi import APIRouter

from inline.domain.limits import Limits
from inline.domain.section import checked
from inline.web.access import Engineer
from inline.web.parameters import Running

router = APIRouter()


@router.get("/limits")
def limits(service: Running) -> dict[str, Any]:
    return service.station.setup.limits.model_dump(exclude_none=True)


@router.put("/limits", status_code=204)
def set_limits(service: Running, limits: dict[str, Any], who: Engineer) -> None:
    """All limits and the box, in the shape that GET gives."""
    service.changer.set_limits(checked(Limits, limits, "The limits"), who)


@router.post("/reload", status_code=204)
def reload(service: Running, who: Engineer) -> None:
    """Take over the models, limits and calibration in the station's folder."""
    service.changer.reload(who)


@router.post("/rollback", status_code=204)
def roll_back(service: Running, who: Engineer) -> None:
    """Go back to the models, limits and calibration before the last change."""
    service.changer.go_back(who)

"""Changing what judges the parts, and the log of changes."""

from typing import Any

from fastapi import APIRouter, Request

from inline.domain.limits import Limits
from inline.domain.record import LARGEST_ID, Record
from inline.domain.section import checked
from inline.store.changes import Change
from inline.store.state import SetupVersion
from inline.web.access import AsEngineer, SignedIn
from inline.web.anonymous import anonymous_change, anonymous_version
from inline.web.dependencies import LanesDep, StationDep, StoreDep
from inline.web.parameters import LARGEST_PAGE, Limit, Position, Seq

router = APIRouter()


class Setups(Record):
    versions: list[SetupVersion]
    limits: dict[str, Any]
    """By the ids that the versions name."""


@router.get("/limits")
def limits(station: StationDep) -> dict[str, Any]:
    return station.setup.limits.model_dump(exclude_none=True)


@router.put("/limits", status_code=204)
def set_limits(station: StationDep, limits: dict[str, Any], who: AsEngineer, replaces: str | None = None) -> None:
    """In the shape that GET gives. Without `corrections`, those stay. With `replaces`, only in place of those."""
    station.install_limits(checked(Limits, limits, "The limits"), who, replaces)


@router.post("/reload", status_code=204)
def reload(station: StationDep, who: AsEngineer) -> None:
    """Take over the models, limits and calibration in the station's folder."""
    station.reload(who)


@router.post("/rollback", status_code=204)
def roll_back(station: StationDep, who: AsEngineer) -> None:
    """Go back to the models, limits and calibration before the last change."""
    station.roll_back(who)


@router.get("/setups")
def setups(station: StationDep, store: StoreDep, account: SignedIn) -> Setups:
    """The versions of the models, limits and calibration. The first is in force."""
    versions = station.setup_versions()[::-1]
    limits = {version.ids.limits: store.results.limits(version.ids.limits) for version in versions}
    return Setups(versions=versions if account else list(map(anonymous_version, versions)), limits=limits)


@router.post("/setups/{number}/restore", status_code=204)
def restore(station: StationDep, number: Seq, who: AsEngineer, replaces: int | None = None) -> None:
    """Put a version in force again, as a new version. With `replaces`, only while that one is in force."""
    station.restore_setup(number, who, replaces)


@router.get("/changes")
async def changes(
    request: Request,
    lanes: LanesDep,
    store: StoreDep,
    account: SignedIn,
    before: Position = LARGEST_ID,
    limit: Limit = 100,
) -> dict[str, list[Change]]:
    """Who changed what, newest first. It takes a credential to see the names."""
    latest = await lanes.pages.run(request, lambda: store.changes.latest(min(limit, LARGEST_PAGE), before))
    return {"changes": latest if account else [anonymous_change(change) for change in latest]}

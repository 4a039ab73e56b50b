"""Alarms, and the charts behind them."""

from typing import Any

from fastapi import APIRouter
from pydantic import Field

from inline.domain.alarm import ShownAlarm
from inline.domain.clock import typed_time
from inline.domain.limits import EVERY_PRODUCT
from inline.domain.record import LARGEST_ID
from inline.web.access import AsEngineer, AsOperator, SignedIn
from inline.web.anonymous import anonymous_alarm
from inline.web.dependencies import ServiceDep
from inline.web.parameters import LARGEST_PAGE, Body, Limit, Position, Seq, Text

router = APIRouter()


class Shelving(Body):
    minutes: float = Field(ge=0, le=24 * 60)


class NewBaseline(Body):
    product: Text
    since: Text | None = None
    until: Text | None = None


@router.get("/alarms")
def alarms(
    service: ServiceDep, account: SignedIn, closed: bool = False, before: Position = LARGEST_ID, limit: Limit = 100
) -> dict[str, list[ShownAlarm]]:
    """The open alarms, most urgent first; or with `closed`, the latest of all."""
    shown = service.alarms.latest(min(limit, LARGEST_PAGE), before) if closed else service.alarms.current()
    return {"alarms": shown if account else [anonymous_alarm(alarm) for alarm in shown]}


@router.post("/alarms/{number}/acknowledge", status_code=204)
def acknowledge(service: ServiceDep, number: Seq, who: AsOperator) -> None:
    service.alarms.acknowledge(number, who)


@router.post("/alarms/{number}/shelve", status_code=204)
def shelve(service: ServiceDep, number: Seq, shelving: Shelving, who: AsOperator) -> None:
    """Zero minutes takes it off the shelf."""
    service.alarms.shelve(number, shelving.minutes, who)


@router.get("/baselines")
def baselines(service: ServiceDep) -> dict[str, Any]:
    return {"baselines": service.drift.baselines()}


@router.post("/baselines", status_code=204)
def set_baseline(service: ServiceDep, new: NewBaseline, who: AsEngineer) -> None:
    """Learn a product's baseline from a period or, without `since`, from the parts to come."""
    zone = service.station.config.plant.time_zone
    product = new.product
    if product != EVERY_PRODUCT:
        product = service.station.setup.product_named(product) or product
    service.drift.set_baseline(product, typed_time(new.since, zone), typed_time(new.until, zone), who)

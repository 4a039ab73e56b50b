"""Alarms, and the charts behind them."""

from typing import Any

from fastapi import APIRouter
from pydantic import Field

from inline.domain.clock import typed_time
from inline.store.changes import latest_changes
from inline.web.access import Engineer, Operator
from inline.web.parameters import LARGEST, LARGEST_PAGE, Body, Limit, Position, Running, Seq, Text

router = APIRouter()


class Shelving(Body):
    minutes: float = Field(ge=0, le=24 * 60)


class NewBaseline(Body):
    product: Text
    since: Text | None = None
    until: Text | None = None


@router.get("/alarms")
def alarms(service: Running, closed: bool = False, limit: Limit = 100) -> dict[str, Any]:
    """The open alarms, most urgent first; or with `closed`, the latest of all."""
    book = service.supervisor.alarms
    return {"alarms": book.latest(min(limit, LARGEST_PAGE)) if closed else book.current()}


@router.post("/alarms/{number}/acknowledge", status_code=204)
def acknowledge(service: Running, number: Seq, who: Operator) -> None:
    service.supervisor.alarms.acknowledge(number, who)


@router.post("/alarms/{number}/shelve", status_code=204)
def shelve(service: Running, number: Seq, shelving: Shelving, who: Operator) -> None:
    """Zero minutes takes it off the shelf."""
    service.supervisor.alarms.shelve(number, shelving.minutes, who)


@router.get("/baselines")
def baselines(service: Running) -> dict[str, Any]:
    return {"baselines": service.supervisor.drift.describe()}


@router.post("/baselines", status_code=204)
def set_baseline(service: Running, new: NewBaseline, who: Engineer) -> None:
    """Learn a product's baseline from a period or, without `since`, from the parts to come."""
    zone, product = service.station.config.plant.time_zone, new.product
    product = product if product == "all" else service.station.product_named(product) or product
    service.supervisor.drift.set_baseline(product, typed_time(new.since, zone), typed_time(new.until, zone), who)


@router.get("/changes")
def changes(service: Running, before: Position = LARGEST, limit: Limit = 100) -> dict[str, Any]:
    """Who changed what, newest first."""
    return {"changes": latest_changes(service.station.database, min(limit, LARGEST_PAGE), before)}

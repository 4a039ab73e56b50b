"""Running the line: triggers, labels, weights and laboratory samples."""

from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import AliasChoices, Field

from inline.station.kept_parts import mark_for_laboratory
from inline.station.tracking import Label
from inline.store.laboratory import Laboratory
from inline.web.access import Controller, Engineer, Operator
from inline.web.parameters import LARGEST, LARGEST_PAGE, Body, Running, Text

router = APIRouter()

Kilograms = Annotated[float, Field(gt=0, le=100_000)]


class Run(Body):
    product: Text | None = Field(None, validation_alias=AliasChoices("product", "expected_product"))
    lot: Text | None = None


class Announcement(Run):
    part_id: Text
    weight_kg: Kilograms | None = None


class Weight(Body):
    part_id: Text
    weight_kg: Kilograms


class Belt(Body):
    running: bool


class Mark(Body):
    seq: int = Field(ge=1, le=LARGEST)


class LabValues(Body):
    values: dict[Text, float] = Field(max_length=50)
    group: Text | None = None


@router.get("/status")
def status(service: Running) -> dict[str, Any]:
    return service.status()


@router.post("/trigger", status_code=202)
def trigger(service: Running, who: Controller) -> dict[str, str]:
    service.station.trigger()
    return {"status": "triggered"}


@router.put("/running", status_code=204)
def set_running(service: Running, run: Run, who: Controller) -> None:
    """The product and lot from now on."""
    service.station.labels.set_running(service.station.product_named(run.product), run.lot, who)


@router.post("/parts", status_code=202)
def announce(service: Running, part: Announcement, who: Controller) -> dict[str, str]:
    """Announce the next part, shortly before its trigger."""
    station = service.station
    station.labels.announce(Label(part.part_id, station.product_named(part.product), part.lot, part.weight_kg))
    return {"status": "announced"}


@router.post("/weights", status_code=204)
def weigh(service: Running, weight: Weight, who: Controller) -> None:
    """A part's weight, before its trigger or after its result."""
    if not service.station.labels.weigh(weight.part_id, weight.weight_kg):
        service.station.results.weigh(weight.part_id, weight.weight_kg)


@router.post("/halt", status_code=204)
def halt(service: Running, who: Controller) -> None:
    """For wash-down: lights off, and triggers count for nothing."""
    service.washdown.halt(who)


@router.post("/resume", status_code=204)
def resume(service: Running, who: Controller) -> None:
    """Refused unless the empty belt is seen without fog or droplets."""
    service.washdown.resume(who)


@router.post("/resume-unchecked", status_code=204)
def resume_unchecked(service: Running, who: Engineer) -> None:
    service.washdown.resume(who, check=False)


@router.put("/belt", status_code=204)
def set_belt(service: Running, belt: Belt, who: Controller) -> None:
    service.supervisor.set_belt(belt.running)


@router.patch("/simulation", status_code=204)
def make_mischief(service: Running, switches: dict[Text, bool], who: Operator) -> None:
    """On a simulated line: `faded_led`, `fatter_meat`, `new_product`."""
    service.mischief.set(switches)


@router.get("/lab-samples")
def lab_samples(service: Running) -> dict[str, Any]:
    return {"samples": Laboratory(service.station.database).samples(LARGEST_PAGE)}


@router.post("/lab-samples", status_code=201)
def mark_lab_sample(service: Running, mark: Mark, who: Operator) -> dict[str, Any]:
    return {"id": mark_for_laboratory(service.station, mark.seq), "seq": mark.seq}


@router.put("/lab-samples/{sample_id}", status_code=204)
def enter_lab_values(service: Running, sample_id: str, entry: LabValues, who: Operator) -> None:
    Laboratory(service.station.database).enter({sample_id: (entry.values, entry.group)})

"""What the dashboard knows about the station itself, and the guided calibration."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Request
from pydantic import Field

from calibration.corners import Board
from inline.commissioning.guide import Plan
from inline.grading.cube import measured_by
from inline.web.access import Engineer
from inline.web.parameters import Body, Running
from inline.web.routes.teach import teachable

router = APIRouter()

Corners = Annotated[int, Field(ge=3, le=100)]


class NewCalibration(Body):
    columns: Corners = 17
    rows: Corners = 12
    square_mm: float = Field(40, ge=0.1, le=500)
    heights_mm: list[Annotated[float, Field(ge=0, le=800)]] = Field(min_length=1, max_length=5)
    white_reflectance: float = Field(1, gt=0, le=1)


class Answer(Body):
    cancel: bool = False


@router.get("/station")
def describe(request: Request, service: Running) -> dict[str, Any]:
    """What changes only with the models, limits or calibration."""
    station = service.station
    calibration, models = station.setup.calibration, station.setup.models.values()
    names = [name for saved in models for name in saved.content.measurement_names()]
    return {
        "wavelengths_nm": station.config.wavelengths_nm,
        "time_zone": station.config.plant.time_zone.key,
        "products": station.products(),
        "measurements": names + measured_by((calibration and calibration.content) or None),
        "estimates": [name for saved in models for name in saved.content.value_names()[:1]],
        "teachable": teachable(station),
        "legend": request.app.state.studio.legend(),
        "heights_mm": sorted(calibration.content.geometry.heights_mm) if calibration else [],
        "can_go_back": service.changer.can_go_back,
    }


@router.get("/instrument")
def instrument(request: Request, service: Running) -> dict[str, Any]:
    station = service.station
    rig, config = station.rig, station.config
    faults, cameras = (rig.faults(), rig.cameras()) if rig else ({}, [])
    watched = station.watch.bands if station.watch else []
    bands = [
        {"wavelength_nm": band.wavelength_nm, "light_pct": band.light_pct}
        | {"fault": faults.get(f"camera {band.wavelength_nm:g} nm") or faults.get("camera")}
        | (asdict(camera) if cameras and (camera := cameras[index]) else {})
        | (watched[index] if watched else {})
        for index, band in enumerate(config.bands)
    ]
    return {
        "bands": bands,
        "seq": station.gallery.latest_seq,
        "switches": service.mischief.state,
        "calibration": request.app.state.calibrating.state,
    }


@router.post("/calibration", status_code=204)
def calibrate(request: Request, new: NewCalibration, who: Engineer) -> None:
    """Start the guided calibration of a halted station. `/instrument` then says what to do."""
    plan = Plan(Board(new.columns, new.rows, new.square_mm), new.heights_mm, (new.white_reflectance,))
    request.app.state.calibrating.start(plan, who)


@router.post("/calibration/answer", status_code=204)
def answer(request: Request, answer: Answer, who: Engineer) -> None:
    request.app.state.calibrating.answer(answer.cancel)

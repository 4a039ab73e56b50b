"""What the dashboard knows about the station itself, and the guided calibration."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Field

from calibration.corners import Board
from inline.commissioning.guide import Plan
from inline.domain.advice import ON_MANUAL_PARTS
from inline.monitoring.health import BandHealth
from inline.pictures.overlay import legend
from inline.quality.proposal import correctable
from inline.web.access import AsEngineer
from inline.web.dependencies import ServiceDep, StationDep
from inline.web.parameters import Answer, Body
from inline.web.routes.teach import teachable
from models.estimation.step import Estimate
from models.sieving.step import Sieve

router = APIRouter()

Corners = Annotated[int, Field(ge=3, le=100)]


class NewCalibration(Body):
    columns: Corners = 17
    rows: Corners = 12
    square_mm: float = Field(40, ge=0.1, le=500)
    heights_mm: list[Annotated[float, Field(ge=0, le=800)]] = Field(min_length=1, max_length=5)
    white_reflectance: float = Field(1, gt=0, le=1)


@router.get("/station")
def describe(station: StationDep) -> dict[str, Any]:
    """What changes only with the models, limits or calibration."""
    setup = station.setup
    models = list(setup.loaded_models.values())
    estimates = [name for model in models if (step := model.step(Estimate)) for name in step.value_names()[:1]]
    estimates += [name for model in models if (sieve := model.step(Sieve)) for name in sieve.curve_names]
    return {
        "wavelengths_nm": station.config.wavelengths_nm,
        "has_cameras": station.config.watch is None,
        "time_zone": station.config.plant.time_zone.key,
        "products": setup.products(),
        "measurements": setup.measurement_names(),
        "estimates": estimates,
        "correctable": correctable(setup),
        "has_a_check": station.config.check is not None,
        "measures_moisture": station.config.moisture.measurement in setup.measurement_names(),
        "teachable": teachable(station),
        "legend": legend(models[0]) if models else [],
        "heights_mm": sorted(setup.calibration.content.geometry.heights_mm) if setup.calibration else [],
        "advice": ON_MANUAL_PARTS,
        "can_go_back": station.can_roll_back,
    }


@router.get("/instrument")
def instrument(station: StationDep, service: ServiceDep) -> dict[str, Any]:
    health = station.health()
    return {
        "bands": [_band(band) for band in health.bands],
        "seq": health.latest_seq_with_frames,
        "switches": service.simulation.switches if service.simulation else {},
        "calibration": service.calibration.dialogue.state,
    }


@router.post("/calibration", status_code=204)
def calibrate(service: ServiceDep, new: NewCalibration, who: AsEngineer) -> None:
    """Start the guided calibration of a halted station. `/instrument` then says what to do."""
    plan = Plan(Board(new.columns, new.rows, new.square_mm), new.heights_mm, (new.white_reflectance,))
    service.calibration.start(plan, who)


@router.post("/calibration/answer", status_code=204)
def answer(service: ServiceDep, answer: Answer, who: AsEngineer) -> None:
    service.calibration.dialogue.answer(answer.cancel, answer.question)


def _band(band: BandHealth) -> dict[str, Any]:
    camera = asdict(band.camera) if band.camera else {}
    return {
        "wavelength_nm": band.wavelength_nm,
        "light_pct": band.light_pct,
        "fault": band.camera_fault,
        **{name: value for name, value in camera.items() if name not in ("nodes", "link")},
        **(asdict(band.drift) if band.drift else {}),
    }

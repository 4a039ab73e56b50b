"""Teaching: a training folder for each model, and the candidate that is trained from it."""

import threading
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from inline.domain.record import LARGEST_ID
from inline.errors import UserError
from inline.files.bundles import read_model
from inline.pictures.color import jpeg
from inline.pictures.overlay import kohonen_map
from inline.service import Service
from inline.station.station import Station
from inline.training.collecting import add_sample
from inline.training.workspace import Workspace
from inline.web.access import AsEngineer
from inline.web.dependencies import LanesDep, ServiceDep, StationDep
from inline.web.parameters import Body, Text
from models.core.findings import measurement_name
from models.core.model import Model
from models.core.painting import Role
from models.core.recipe import built_in_recipes
from models.estimation.step import Estimate

router = APIRouter(prefix="/teach")

_editing = threading.Lock()  # samples.csv is read, changed and written whole


class Pick(Body):
    seq: int = Field(ge=1, le=LARGEST_ID)
    label: Text | None = None


class Truth(Body):
    label: Text | None = None
    value: float | None = None
    group: Text | None = None


class NewClass(Body):
    name: Text
    color: str = Field(pattern="^#[0-9a-f]{6}$")
    role: Role | None = None


class ClassRole(Body):
    name: Text
    role: Role


class Activation(Body):
    id: Text


def teachable(station: Station) -> list[str]:
    """The station's models, or the built-in recipes while it has none."""
    return list(station.setup.models or built_in_recipes())


def _workspace(station: StationDep, name: str) -> Workspace:
    if name not in teachable(station):
        raise HTTPException(404, "The station has no such model.")
    return Workspace(station.folder.training / measurement_name(name, ""))


Folder = Annotated[Workspace, Depends(_workspace)]


def _active(station: Station, name: str) -> Model | None:
    return station.setup.loaded_models.get(name)


def _target(model: Model | None) -> str:
    """The column of samples.csv that a model learns."""
    estimate = model.step(Estimate) if model else None
    return estimate.target if estimate else "value"


@router.get("/{name}")
async def describe(request: Request, lanes: LanesDep, service: ServiceDep, name: str, folder: Folder) -> dict[str, Any]:
    return await lanes.pictures.run(request, lambda: _described(service, name, folder))


def _described(service: Service, name: str, folder: Workspace) -> dict[str, Any]:
    station = service.station
    active = _active(station, name)
    shown = folder.candidate() or active
    roles = folder.roles(folder.recipe(name, active))
    estimate = active.step(Estimate) if active else None
    takes_values = active is None or bool(estimate and estimate.value_names())
    job = service.training.state
    return {
        "samples": folder.rows(),
        "classes": [entry | {"role": roles[entry["name"]]} for entry in folder.palette()],
        "value_column": _target(active) if takes_values else None,
        "job": job if job["model"] == name else {"stage": "idle"},
        "map": kohonen_map(shown) if shown else None,
    }


@router.post("/{name}/samples", status_code=201)
def pick(who: AsEngineer, station: StationDep, folder: Folder, pick: Pick) -> dict[str, str]:
    if (part := station.find_part(pick.seq)) is None:
        raise UserError(f"The frames of part {pick.seq} are not kept.")
    with _editing:
        return {"sample": add_sample(folder.path, part, station.config.wavelengths_nm, {"label": pick.label or ""})}


@router.put("/{name}/samples/{sample}", status_code=204)
def set_truth(who: AsEngineer, station: StationDep, name: str, folder: Folder, sample: str, truth: Truth) -> None:
    value = "" if truth.value is None else f"{truth.value:.10g}"
    cells = {"label": truth.label or "", "group": truth.group or "", _target(_active(station, name)): value}
    with _editing:
        folder.set_cells(sample, cells)


@router.delete("/{name}/samples/{sample}", status_code=204)
def remove(who: AsEngineer, folder: Folder, sample: str) -> None:
    with _editing:
        folder.remove(sample)


@router.get("/{name}/samples/{sample}/preview.jpg")
async def preview(request: Request, lanes: LanesDep, folder: Folder, sample: str) -> Response:
    return Response(await lanes.pictures.run(request, lambda: jpeg(folder.preview(sample))), media_type="image/jpeg")


@router.get("/{name}/samples/{sample}/unsure.png")
async def unsure(
    request: Request, lanes: LanesDep, station: StationDep, name: str, folder: Folder, sample: str
) -> Response:
    def draw() -> bytes:
        return folder.unsure(sample, folder.candidate() or _active(station, name))

    return Response(await lanes.pictures.run(request, draw), media_type="image/png")


@router.get("/{name}/samples/{sample}/mask.png")
async def mask(request: Request, lanes: LanesDep, folder: Folder, sample: str) -> Response:
    return Response(await lanes.pictures.run(request, lambda: folder.mask(sample)), media_type="image/png")


@router.put("/{name}/samples/{sample}/mask.png", status_code=204)
async def paint(who: AsEngineer, request: Request, folder: Folder, sample: str) -> None:
    """The body is a PNG in the classes' colours."""

    def save(png: bytes) -> None:
        with _editing:
            folder.paint(sample, png)

    await run_in_threadpool(save, await request.body())


@router.post("/{name}/classes", status_code=204)
def add_class(who: AsEngineer, folder: Folder, new: NewClass) -> None:
    with _editing:
        folder.add_class(new.name, new.color, new.role)


@router.patch("/{name}/classes", status_code=204)
def set_role(who: AsEngineer, folder: Folder, change: ClassRole) -> None:
    with _editing:
        folder.set_role(change.name, change.role)


@router.post("/{name}/train", status_code=204)
def train(who: AsEngineer, service: ServiceDep, station: StationDep, name: str, folder: Folder) -> None:
    if not folder.rows():
        raise UserError("Add some parts first.")
    active = station.setup.models.get(name)
    service.training.start(name, folder, active, _target(_active(station, name)))


@router.post("/{name}/activate", status_code=204)
def activate(who: AsEngineer, station: StationDep, name: str, folder: Folder, activation: Activation) -> None:
    """`id` is that of the candidate whose figures were seen."""
    if (candidate := read_model(folder.candidate_file)).id != activation.id:
        raise UserError("Another candidate has been trained since. Look at its figures first.")
    station.install_model(name, candidate, who)

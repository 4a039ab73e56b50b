"""Teaching: a training folder for each model, and the candidate that is trained from it."""

import threading
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from inline.errors import UserError
from inline.files.bundles import read_model
from inline.pictures.color import jpeg
from inline.pictures.overlay import kohonen_map
from inline.station.kept_parts import find_part
from inline.station.station import Station
from inline.training.collecting import add_sample
from inline.training.workspace import Workspace
from inline.web.access import Engineer
from inline.web.parameters import LARGEST, Body, Running, Text
from models.core.findings import measurement_name
from models.core.model import Model
from models.core.recipe import built_in_recipes
from models.core.roles import Role

router = APIRouter(prefix="/teach")

_editing = threading.Lock()  # samples.csv is read, changed and written whole


class Pick(Body):
    seq: int = Field(ge=1, le=LARGEST)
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


def _workspace(service: Running, name: str) -> Workspace:
    if name not in teachable(service.station):
        raise HTTPException(404, "The station has no such model.")
    return Workspace(service.station.hardware.folder.training / measurement_name(name, ""))


Folder = Annotated[Workspace, Depends(_workspace)]


def _active(station: Station, name: str) -> Model | None:
    return saved.content if (saved := station.setup.models.get(name)) else None


def _target(model: Model | None) -> str:
    return (model and model.about.target) or "value"


@router.get("/{name}")
def describe(request: Request, service: Running, name: str, folder: Folder) -> dict[str, Any]:
    active, job = _active(service.station, name), request.app.state.training.state
    shown, roles = folder.candidate() or active, folder.roles(folder.recipe(name, active))
    return {
        "samples": folder.rows(),
        "classes": [entry | {"role": roles[entry["name"]]} for entry in folder.palette()],
        "value_column": _target(active) if active is None or active.value_names() else None,
        "job": job if job["model"] == name else {"stage": "idle"},
        "map": kohonen_map(shown) if shown else None,
    }


@router.post("/{name}/samples", status_code=201)
def pick(who: Engineer, service: Running, folder: Folder, pick: Pick) -> dict[str, str]:
    if (part := find_part(service.station, pick.seq)) is None:
        raise UserError(f"The frames of part {pick.seq} are not kept.")
    with _editing:
        wavelengths_nm, cells = service.station.config.wavelengths_nm, {"label": pick.label or ""}
        return {"sample": add_sample(folder.path, part.capture, part.result, part.setup, wavelengths_nm, cells)}


@router.put("/{name}/samples/{sample}", status_code=204)
def set_truth(who: Engineer, service: Running, name: str, folder: Folder, sample: str, truth: Truth) -> None:
    value = "" if truth.value is None else f"{truth.value:.10g}"
    with _editing:
        folder.describe(
            sample,
            {"label": truth.label or "", "group": truth.group or "", _target(_active(service.station, name)): value},
        )


@router.delete("/{name}/samples/{sample}", status_code=204)
def remove(who: Engineer, folder: Folder, sample: str) -> None:
    with _editing:
        folder.remove(sample)


@router.get("/{name}/samples/{sample}/preview.jpg")
def preview(folder: Folder, sample: str) -> Response:
    return Response(jpeg(folder.preview(sample)), media_type="image/jpeg")


@router.get("/{name}/samples/{sample}/unsure.png")
def unsure(service: Running, name: str, folder: Folder, sample: str) -> Response:
    return Response(folder.unsure(sample, folder.candidate() or _active(service.station, name)), media_type="image/png")


@router.get("/{name}/samples/{sample}/mask.png")
def mask(folder: Folder, sample: str) -> Response:
    return Response(folder.mask(sample), media_type="image/png")


@router.put("/{name}/samples/{sample}/mask.png", status_code=204)
async def paint(who: Engineer, request: Request, folder: Folder, sample: str) -> None:
    """The body is a PNG in the classes' colours."""

    def save(png: bytes) -> None:
        with _editing:
            folder.paint(sample, png)

    await run_in_threadpool(save, await request.body())


@router.post("/{name}/classes", status_code=204)
def add_class(who: Engineer, folder: Folder, new: NewClass) -> None:
    with _editing:
        folder.add_class(new.name, new.color, new.role)


@router.patch("/{name}/classes", status_code=204)
def set_role(who: Engineer, folder: Folder, change: ClassRole) -> None:
    with _editing:
        folder.set_role(change.name, change.role)


@router.post("/{name}/train", status_code=204)
def train(who: Engineer, request: Request, service: Running, name: str, folder: Folder) -> None:
    if not folder.rows():
        raise UserError("Add some parts first.")
    active = service.station.setup.models.get(name)
    request.app.state.training.start(name, folder, active, _target(_active(service.station, name)))


@router.post("/{name}/activate", status_code=204)
def activate(who: Engineer, service: Running, name: str, folder: Folder, activation: Activation) -> None:
    """`id` is that of the candidate whose figures were seen."""
    if (candidate := read_model(folder.candidate_file)).id != activation.id:
        raise UserError("Another candidate has been trained since. Look at its figures first.")
    service.changer.set_model(name, candidate, who)

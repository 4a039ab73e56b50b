"""Teaching: a training folder for each model, and the candidate that is trained from it."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from inline.domain.names import folded
from inline.domain.quantities import check_possible
from inline.domain.record import LARGEST_ID, Record
from inline.domain.renames import Renames, only_in
from inline.domain.setup import Saved
from inline.errors import UserError
from inline.files.bundles import read_model
from inline.files.recipes import read_recipe
from inline.pictures.color import jpeg
from inline.pictures.overlay import kohonen_map
from inline.service import Service
from inline.station.station import Station
from inline.training.collecting import add_sample
from inline.training.job import TrainingState
from inline.training.workspace import Workspace, for_training, value_column
from inline.web.access import AsEngineer
from inline.web.dependencies import LanesDep, ServiceDep, StationDep
from inline.web.parameters import Body, Text
from models.core.findings import measurement_name
from models.core.model import Model
from models.core.painting import Role
from models.core.recipe import built_in_recipes

router = APIRouter(prefix="/teach")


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


class ClassChange(Body):
    name: Text
    new_name: Text | None = None
    role: Role | None = None


class Renaming(Body):
    name: Text
    new_name: Text


class Activation(Body):
    id: Text
    renames: Renames = Field(
        Renames(), description="For each name with limits that the model lacks: its new one, or null"
    )


class NameChanges(Record):
    """Between the setup in force and the one with the candidate."""

    made: Renames
    """Null for a name that goes without having been renamed."""
    new_products: list[str]
    new_measurements: list[str]


class Teaching(Record):
    samples: dict[str, dict[str, str]]
    """The rows of samples.csv."""
    classes: list[dict[str, Any]]
    value_column: str | None
    laboratory_samples: int
    """With what the model learns. Training adds them."""
    job: TrainingState
    samples_have_changed: bool
    """Since the candidate was trained."""
    name_changes: NameChanges | None
    map: dict[str, Any] | None


def teachable(station: Station) -> list[str]:
    """The station's models, or the built-in recipes while it has none. Teaching needs cameras."""
    if station.config.watch:
        return []
    return list(station.setup.models) or [name for name in built_in_recipes() if read_recipe(name).reads == "cube"]


def _workspace(station: StationDep, name: str) -> Workspace:
    if name not in teachable(station):
        raise HTTPException(404, "The station has no such model.")
    return Workspace(station.folder.training / measurement_name(name, ""))


Folder = Annotated[Workspace, Depends(_workspace)]


def _active(station: Station, name: str) -> Model | None:
    return station.setup.loaded_models.get(name)


@router.get("/{name}")
async def describe(request: Request, lanes: LanesDep, service: ServiceDep, name: str, folder: Folder) -> Teaching:
    return await lanes.searches.run(request, lambda: _described(service, name, folder))


def _described(service: Service, name: str, folder: Workspace) -> Teaching:
    job = service.training.state(name, folder)
    active, candidate = _active(service.station, name), folder.candidate()
    shown = candidate or active
    roles = folder.roles(folder.recipe(name, active))
    laboratory = for_training(service.store.laboratory.samples(), name, active) or []
    fingerprint = job.candidate and folder.fingerprint(laboratory)
    return Teaching(
        samples=folder.rows(),
        classes=[entry | {"role": roles[entry["name"]]} for entry in folder.palette()],
        value_column=value_column(active),
        laboratory_samples=len(laboratory),
        job=job,
        samples_have_changed=bool(job.candidate and job.candidate.samples != fingerprint),
        name_changes=_name_changes(service.station, name, folder, candidate) if candidate else None,
        map=kohonen_map(shown) if shown else None,
    )


def _name_changes(station: Station, name: str, folder: Workspace, candidate: Model) -> NameChanges:
    in_force = station.setup
    proposed = replace(in_force, models=in_force.models | {name: Saved(candidate, "candidate")})
    made = folder.renames(in_force, proposed)
    in_use = {*station.plc_config.measurements, *(key for own in in_force.limits.limits.values() for key in own.ranges)}
    measurements = {old: new for old, new in made.measurements.items() if old in in_use}
    return NameChanges(
        made=Renames(products=made.products, measurements=measurements),
        new_products=only_in(proposed.products(), in_force.products()),
        new_measurements=only_in(proposed.measurement_names(), in_force.measurement_names()),
    )


@router.post("/{name}/samples", status_code=201)
def pick(who: AsEngineer, station: StationDep, folder: Folder, pick: Pick) -> dict[str, str]:
    if (part := station.find_part(pick.seq)) is None:
        raise UserError(f"The frames of part {pick.seq} are not kept.")
    with folder.editing():
        return {"sample": add_sample(folder.path, part, station.config.wavelengths_nm, {"label": pick.label or ""})}


@router.put("/{name}/samples/{sample}", status_code=204)
def set_truth(who: AsEngineer, station: StationDep, name: str, folder: Folder, sample: str, truth: Truth) -> None:
    _write_truth(folder, sample, truth, _active(station, name), Truth.model_fields)


@router.patch("/{name}/samples/{sample}", status_code=204)
def change_truth(who: AsEngineer, station: StationDep, name: str, folder: Folder, sample: str, truth: Truth) -> None:
    """What is left out stays as it is."""
    _write_truth(folder, sample, truth, _active(station, name), truth.model_fields_set)


def _write_truth(folder: Workspace, sample: str, truth: Truth, model: Model | None, fields: Collection[str]) -> None:
    cells = {field: getattr(truth, field) or "" for field in ("label", "group") if field in fields}
    if "value" in fields and (column := value_column(model)):
        if truth.value is not None:
            check_possible(column, truth.value, "The value")
        cells[column] = "" if truth.value is None else f"{truth.value:.10g}"
    with folder.editing():
        folder.set_cells(sample, cells)


@router.patch("/{name}/products", status_code=204)
def rename_product(who: AsEngineer, folder: Folder, renaming: Renaming) -> None:
    """In all of its samples."""
    with folder.editing():
        folder.rename_product(renaming.name, renaming.new_name)


@router.delete("/{name}/samples/{sample}", status_code=204)
def remove(who: AsEngineer, folder: Folder, sample: str) -> None:
    with folder.editing():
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
    await run_in_threadpool(_edit, folder, folder.paint, sample, await request.body())


@router.patch("/{name}/samples/{sample}/mask.png", status_code=204)
async def add_stroke(who: AsEngineer, request: Request, folder: Folder, sample: str) -> None:
    """As PUT, but transparent pixels stay as they are, and half-transparent ones are erased."""
    await run_in_threadpool(_edit, folder, folder.add_stroke, sample, await request.body())


def _edit(folder: Workspace, paint: Callable[[str, bytes], None], sample: str, png: bytes) -> None:
    with folder.editing():
        paint(sample, png)


@router.post("/{name}/classes", status_code=204)
def add_class(who: AsEngineer, folder: Folder, new: NewClass) -> None:
    with folder.editing():
        folder.add_class(new.name, new.color, new.role)


@router.patch("/{name}/classes", status_code=204)
def change_class(who: AsEngineer, station: StationDep, name: str, folder: Folder, change: ClassChange) -> None:
    with folder.editing():
        # A role may follow from the old name alone, so it is written down.
        role = change.role or folder.roles(folder.recipe(name, _active(station, name))).get(folded(change.name))
        folder.change_class(change.name, change.new_name or change.name, role)


@router.delete("/{name}/classes", status_code=204)
def remove_class(who: AsEngineer, folder: Folder, class_name: str) -> None:
    """With all its strokes."""
    with folder.editing():
        folder.remove_class(class_name)


@router.post("/{name}/train", status_code=204)
def train(who: AsEngineer, service: ServiceDep, station: StationDep, name: str, folder: Folder) -> None:
    if not (folder.rows() or for_training(service.store.laboratory.samples(), name, _active(station, name))):
        raise UserError("Add some parts first.")
    service.training.start(name, folder, station.setup.ids)


@router.post("/{name}/activate", status_code=204)
def activate(who: AsEngineer, station: StationDep, name: str, folder: Folder, activation: Activation) -> None:
    """`id` is that of the candidate whose figures were seen."""
    if (candidate := read_model(folder.candidate_file)).id != activation.id:
        raise UserError("Another candidate has been trained since. Look at its figures first.")
    station.install_model(name, candidate, who, activation.renames)

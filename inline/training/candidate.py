"""Trains a candidate model from a workspace, as a process of its own. It reads its order as JSON.

It prints its progress, a line at a time. If it refuses the samples, the last line says why.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TypeVar

from inline.config.folder import StationFolder
from inline.domain.clock import SYSTEM_CLOCK
from inline.domain.finding import Finding
from inline.domain.names import listing
from inline.domain.renames import Renames
from inline.errors import UserError
from inline.files.atomic import replacing
from inline.files.bundles import read_model, write_model
from inline.files.recordings import RecordedPart, read_recording
from inline.files.setup_archive import read_setup
from inline.reports import fitness
from inline.reports import training as report
from inline.store import Store
from inline.training.collecting import follow_laboratory
from inline.training.comparison import compare
from inline.training.order import REFUSED, CandidateReport, Order
from inline.training.trainer import train_recipe
from inline.training.training_data import Options
from inline.training.workspace import Workspace, for_training
from models.core.model import Model
from models.estimation.step import Estimate
from models.sieving.step import Sieve

Item = TypeVar("Item")


def main() -> None:
    order = Order.model_validate_json(sys.stdin.read())
    try:
        _make(order)
    except UserError as error:
        print(" ".join(str(error).split()))
        sys.exit(REFUSED)


def _make(order: Order) -> None:
    folder, workspace = StationFolder(order.station), Workspace(order.workspace)
    in_force = read_setup(folder.versions, order.in_force)
    active = in_force.loaded_models.get(order.name)
    with closing(Store(folder.database, create=False)) as store:
        laboratory = for_training(store.laboratory.samples(), order.name, active)
    if laboratory is not None:
        follow_laboratory(workspace, folder.laboratory, laboratory, _progress)
    workspace.fill_groups()
    fingerprint = workspace.fingerprint(laboratory or ())
    if active and not workspace.recipe_file.exists():
        workspace.recipe_file.write_text(active.about.recipe, encoding="utf-8")

    recipe = workspace.recipe(order.name, active)
    trained = train_recipe(recipe, workspace.path, _options(workspace, active), _progress)
    model, figures = trained.model, trained.figures
    # The candidate before it stays until this one is whole.
    with replacing(workspace.candidate_file) as model_file, replacing(workspace.report_file) as report_file:
        write_model(model_file, model)
        candidate = read_model(model_file)
        proposed = replace(in_force, models=in_force.models | {order.name: candidate})
        renames = workspace.renames(in_force, proposed)
        findings = [*fitness.findings(figures), *_forgotten(renames)]
        made = CandidateReport(
            id=candidate.id,
            trained_at=SYSTEM_CLOCK.stamp(),
            samples=fingerprint,
            against=order.in_force,
            verdict=fitness.verdict(findings),
            findings=findings,
            comparison=compare(in_force, proposed, renames, _recorded(folder), _progress),
            facts=report.facts(figures | {"id": candidate.id}),
            tables=report.tables(figures),
            scatter=report.scatter(figures),
        )
        report_file.write_text(made.model_dump_json(), encoding="utf-8")


def _options(workspace: Workspace, active: Model | None) -> Options:
    if active is None or not (active.step(Estimate) or active.step(Sieve)):
        return Options()
    estimate = active.step(Estimate)
    keeps_its_pixel_map = "sort_pixels" in active.steps and not workspace.is_painted()
    return Options(target=estimate.target if estimate else None, pixel_map=active if keeps_its_pixel_map else None)


def _forgotten(renames: Renames) -> Iterator[Finding]:
    if dropped := [name for name, new_name in renames.products.items() if new_name is None]:
        yield Finding(False, f"It does not know {listing(dropped)}. Add samples of each product that you still run.")


def _recorded(folder: StationFolder) -> list[RecordedPart]:
    try:
        return read_recording(folder.path)
    except UserError:  # nothing has been recorded
        return []


def _progress(items: Sequence[Item], description: str) -> Iterator[Item]:
    for done, item in enumerate(items):
        print(f"{description}: {done} of {len(items)}", flush=True)
        yield item


if __name__ == "__main__":
    main()

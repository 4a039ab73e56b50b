"""recipes, train, evaluate, inspect."""

from pathlib import Path
from typing import Annotated, Any

import typer

from inline.cli import console
from inline.cli.console import CalibrationFile, Json, Output, Report, Wavelengths, numbers, progress, shown
from inline.errors import UserError

app = typer.Typer()

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL")]
Data = Annotated[Path, typer.Argument(metavar="DATA", help="A folder with samples.csv, or of class folders.")]


@app.command()
def recipes(name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None) -> None:
    """List the built-in recipes, or print one to edit."""
    from inline.files.recipes import read_recipe
    from models.recipe import built_in_recipes

    if name:
        print(read_recipe(name).text, end="")
    else:
        console.print_table([{"recipe": each, "does": read_recipe(each).description} for each in built_in_recipes()])


@app.command()
def train(
    recipe: Annotated[str, typer.Argument(metavar="RECIPE", help="A built-in recipe's name, or a TOML file.")],
    data: Data,
    output: Output,
    calibration: CalibrationFile = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    as_json: Json = False,
    report: Report = None,
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="What to learn.")] = None,
    group: Annotated[str | None, typer.Option(metavar="COLUMN", help="Rows that validation keeps together.")] = None,
    wavelengths: Wavelengths = None,
    bands: Annotated[str | None, typer.Option(metavar="NM,...", help="Use only these bands.")] = None,
) -> None:
    """Train a recipe, and print its cross-validated figures."""
    from inline.files.bundles import write_model
    from inline.files.recipes import read_recipe
    from inline.files.samples import read_training_folder
    from inline.training.dataset import Dataset
    from inline.training.trainer import train_and_validate

    chosen, folder = read_recipe(recipe), read_training_folder(data, target=target, group=group)
    console.refuse_to_overwrite(output, [data, Path(recipe), calibration, *(each.image for each in folder.samples)])
    dataset = Dataset(data, folder, console.calibration_in(calibration), numbers("--wavelengths", wavelengths))
    trained = train_and_validate(chosen, dataset, numbers("--bands", bands), seed, progress)
    _show({"model": str(output), "id": write_model(output, trained.model)} | trained.report, as_json, report)


@app.command()
def evaluate(
    model: ModelFile,
    data: Data,
    calibration: CalibrationFile = None,
    as_json: Json = False,
    report: Report = None,
    wavelengths: Wavelengths = None,
) -> None:
    """Score a model on samples whose truth is known."""
    from inline.files.bundles import read_model
    from inline.files.samples import read_training_folder
    from inline.training.dataset import Dataset
    from inline.training.scoring import score, summary

    saved, folder = read_model(model), read_training_folder(data)
    dataset = Dataset(data, folder, console.calibration_in(calibration), numbers("--wavelengths", wavelengths))
    scores = [score(saved.content, dataset, sample) for sample in progress(folder.samples, "Scoring")]
    _show({"model": str(model), "id": saved.id} | summary(scores), as_json, report)


def _show(figures: dict[str, Any], as_json: bool, report: Path | None) -> None:
    from inline.training.report import facts, tables, write_report

    if report:
        write_report(report, figures)
    if as_json:
        console.print_json(figures)
        return
    for name, value in facts(figures):
        print(f"{name}: {shown(value)}")
    for title, rows in tables(figures).items():
        console.print_table(rows[:20], f"\n{title}" + (f" (20 of {len(rows)})" if len(rows) > 20 else ""))


@app.command()
def inspect(
    model: ModelFile,
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...")],
    calibration: CalibrationFile = None,
    limits: Annotated[Path | None, typer.Option(metavar="FILE", help="A station.toml, or its limits.")] = None,
    labels: Annotated[Path | None, typer.Option(metavar="DIR", help="Write each pixel's class here.")] = None,
    as_json: Json = False,
    wavelengths: Wavelengths = None,
) -> None:
    """Measure images with a model. An input that cannot be read does not stop the others."""
    from inline.training.inspector import Inspector

    inspector = Inspector.load(model, calibration, limits, numbers("--wavelengths", wavelengths))
    if labels:
        inspector.check_label_files(inputs, labels)
    failed = False
    for path in inputs:
        try:
            result = inspector.inspect(path, labels)
        except UserError as error:
            console.note(f"Error: {error}")
            failed = True
            continue
        if as_json:
            console.print_json(result)
        else:
            words = [result["label"], *(f"{name} {shown(value)}" for name, value in result["measurements"].items())]
            verdict = f" - {result['verdict']}: {result['reason']}" if result["verdict"] else ""
            print(f"{result['source']}: {', '.join(filter(None, words))}{verdict}")
    if failed:
        raise typer.Exit(1)

"""recipes, train, evaluate, inspect."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from inline.cli import console
from inline.cli.console import (
    CalibrationFile,
    Json,
    Output,
    Report,
    Wavelengths,
    optional_numbers,
    progress,
    shown,
)
from inline.errors import UserError

if TYPE_CHECKING:
    from inline.domain.result import Outcome

app = typer.Typer()

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL")]
Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="A folder with samples.csv, one of class folders, or a table.")
]


@app.command()
def recipes(name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None) -> None:
    """List the built-in recipes, or print one to edit."""
    from inline.files.recipes import read_recipe
    from models.core.recipe import built_in_recipes

    if name:
        print(read_recipe(name).text, end="")
    else:
        console.print_table(
            [{"recipe": recipe, "does": read_recipe(recipe).description} for recipe in built_in_recipes()]
        )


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
    features: Annotated[str | None, typer.Option(metavar="GLOB", help="The columns of a table to learn from.")] = None,
    pixel_map: Annotated[Path | None, typer.Option(metavar="MODEL", help="Sort pixels as this model does.")] = None,
    group: Annotated[str | None, typer.Option(metavar="COLUMN", help="Rows that validation keeps together.")] = None,
    wavelengths: Wavelengths = None,
    bands: Annotated[str | None, typer.Option(metavar="NM,...", help="Use only these bands.")] = None,
) -> None:
    """Train a recipe, and print its cross-validated figures."""
    from inline.files.bundles import read_model, write_model
    from inline.files.recipes import read_recipe
    from inline.training.trainer import Options, train_recipe

    console.refuse_to_overwrite(output, [data, Path(recipe), calibration])
    options = Options(
        console.calibration_in(calibration),
        optional_numbers("--wavelengths", wavelengths),
        optional_numbers("--bands", bands),
        target,
        features,
        group,
        read_model(pixel_map).content if pixel_map else None,
        seed,
    )
    if output.exists():
        _refuse_unless_a_model(output)
    model, figures = train_recipe(read_recipe(recipe), data, options, progress)
    _show({"model": str(output), "id": write_model(output, model)} | figures, as_json, report)


def _refuse_unless_a_model(output: Path) -> None:
    """A slip in -o must not cost the user an input."""
    if output.suffix.lower() in (
        ".tif",
        ".tiff",
        ".png",
        ".jpg",
        ".csv",
        ".xlsx",
        ".toml",
        ".npy",
        ".mat",
        ".calibration",
    ):
        raise UserError(f"{output} exists and is no model. Write to another file.")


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
    from inline.training import scoring

    saved = read_model(model)
    named = optional_numbers("--wavelengths", wavelengths)
    figures = scoring.evaluate(saved.content, data, console.calibration_in(calibration), named, progress)
    _show({"model": str(model), "id": saved.id} | figures, as_json, report)


def _show(figures: dict[str, Any], as_json: bool, report: Path | None) -> None:
    from inline.reports.training import facts, tables, write_report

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
    from inline.training.inspector import Inspector, check_label_files

    inspector = Inspector.load(model, calibration, limits, optional_numbers("--wavelengths", wavelengths))
    if labels:
        check_label_files(inputs, labels)
    failed = False
    for path in inputs:
        try:
            results = inspector.inspect(path, labels)
        except UserError as error:
            console.note(f"Error: {error}")
            failed = True
            continue
        for inspected in results:
            if as_json:
                console.print_json(inspected.to_json())
            else:
                print(f"{inspected.source}: {_in_words(inspected.outcome)}")
    if failed:
        raise typer.Exit(1)


def _in_words(outcome: "Outcome") -> str:
    words = [outcome.label, *(f"{name} {shown(value)}" for name, value in outcome.measurements.items())]
    verdict = f" - {outcome.verdict}: {outcome.reason}" if outcome.verdict else ""
    return ", ".join(filter(None, words)) + verdict

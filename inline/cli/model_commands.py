"""recipes, train, evaluate, inspect."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inline.cli import console
from inline.cli.console import (
    Bands,
    CalibrationFile,
    Features,
    Group,
    Json,
    Output,
    Report,
    Scale,
    Seed,
    Target,
    Wavelengths,
    optional_numbers,
    progress,
    shown,
)
from inline.errors import UserError

if TYPE_CHECKING:
    from inline.domain.result import Outcome
    from inline.training.scoring import Scored

app = typer.Typer()

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL")]
DATA_HELP = "A folder with samples.csv, one of class folders, or a table."
Data = Annotated[Path, typer.Argument(metavar="DATA", help=DATA_HELP)]
PixelMap = Annotated[Path | None, typer.Option(metavar="MODEL", help="Sort pixels as this model does.")]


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
    data: Annotated[Path | None, typer.Argument(metavar="[DATA]", help=f"{DATA_HELP} Some recipes need none.")] = None,
    *,
    output: Output,
    calibration: CalibrationFile = None,
    seed: Seed = 0,
    as_json: Json = False,
    report: Report = None,
    target: Target = None,
    features: Features = None,
    pixel_map: PixelMap = None,
    group: Group = None,
    wavelengths: Wavelengths = None,
    bands: Bands = None,
    mm_per_px: Scale = None,
) -> None:
    """Train a recipe, and print its cross-validated figures."""
    from inline.files.bundles import read_model, refuse_to_replace_an_input, write_model
    from inline.files.recipes import read_recipe
    from inline.training.trainer import train_recipe
    from inline.training.training_data import Options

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
        mm_per_px,
    )
    refuse_to_replace_an_input(output, "model")
    trained = train_recipe(read_recipe(recipe), data, options, progress)
    _show(trained, output, write_model(output, trained.model), as_json, report)


@app.command()
def evaluate(
    model: ModelFile,
    data: Data,
    calibration: CalibrationFile = None,
    as_json: Json = False,
    report: Report = None,
    wavelengths: Wavelengths = None,
    mm_per_px: Scale = None,
) -> None:
    """Score a model on samples whose truth is known."""
    from inline.files.bundles import read_model
    from inline.training import scoring

    saved = read_model(model)
    named = optional_numbers("--wavelengths", wavelengths)
    scored = scoring.evaluate(saved.content, data, console.calibration_in(calibration), named, progress, mm_per_px)
    _show(scored, model, saved.id, as_json, report)


def _show(scored: "Scored", model_file: Path, model_id: str, as_json: bool, report: Path | None) -> None:
    from inline.reports.training import facts, tables, write_report
    from inline.training.illustrations import illustrations

    figures = {"model": str(model_file), "id": model_id} | scored.figures
    if report:
        write_report(report, figures, illustrations(scored, progress))
    if as_json:
        console.print_json(figures)
        return
    for name, value in facts(figures):
        print(f"{name}: {shown(value)}")
    for title, rows in tables(figures).items():
        console.print_table(rows[:20], f"\n{title}" + (f" (20 of {len(rows)})" if len(rows) > 20 else ""))


@app.command()
def inspect(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL_OR_RECIPE", help="A model, or a recipe that needs no training.")
    ],
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...")],
    calibration: CalibrationFile = None,
    limits: Annotated[Path | None, typer.Option(metavar="FILE", help="A station.toml, or its limits.")] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each pixel's class or estimate here.")
    ] = None,
    as_json: Json = False,
    wavelengths: Wavelengths = None,
    mm_per_px: Scale = None,
    report: Report = None,
) -> None:
    """Measure images, CT scans or videos with a model. An input that cannot be read does not stop the others."""
    from inline.pictures.overlay import legend
    from inline.reports.inspections import MOST_PICTURED, ShownPart, write_inspections
    from inline.training.inspector import Inspector
    from inline.training.label_folder import LabelFolder

    inspector = Inspector.load(model, calibration, limits, optional_numbers("--wavelengths", wavelengths), mm_per_px)
    if report:
        console.refuse_to_overwrite(report, [model, calibration, limits, *inputs])
    label_folder = LabelFolder(labels, inspector.model) if labels else None
    if label_folder:
        label_folder.check(inputs)
    failed = False
    reported: list[ShownPart] = []
    for path in inputs:
        try:
            for inspected in inspector.inspect(path):
                if label_folder:
                    label_folder.write(path, inspected)
                if report:
                    reported.append(inspected.shown(with_pictures=len(reported) < MOST_PICTURED))
                if as_json:
                    console.print_json(inspected.to_json())
                else:
                    print(f"{inspected.source}: {_in_words(inspected.outcome)}")
                    if inspected.map_in_words:
                        print(f"  {inspected.map_in_words}")
        except UserError as error:
            console.note(f"Error: {error}")
            failed = True
    if report:
        write_inspections(report, reported, inspector.limits, legend(inspector.model))
    if failed:
        raise typer.Exit(1)


def _in_words(outcome: "Outcome") -> str:
    """A grading curve or a set of colours is too long for one line, so it follows as a list."""
    from models.color.step import AXES
    from models.sieving.analysis import MODULUS, is_of_a_curve

    values = outcome.measurements
    listed = [name for name in values if is_of_a_curve(name) or name == MODULUS or name.endswith(AXES)]
    others = [name for name in values if name.removesuffix("_low").removesuffix("_high") not in listed]
    words = [outcome.label, *(f"{name} {shown(values[name])}" for name in others)]
    verdict = outcome.verdict and f"{outcome.verdict}: {outcome.reason}"
    lines = [" - ".join(filter(None, [", ".join(filter(None, words)), verdict]))]
    for name in listed:
        value, low, high = (shown(float(f"{values[name + end]:.3g}")) for end in ("", "_low", "_high"))
        lines.append(f"  {name:<20}{value:>7}  ({low} to {high})")
    return "\n".join(lines)

"""bands, features."""

from pathlib import Path
from typing import Annotated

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
)
from inline.cli.model_commands import Data, PixelMap
from inline.errors import UserError
from inline.files.atomic import check_page_name

app = typer.Typer()


@app.command()
def bands(
    data: Data,
    count: Annotated[int, typer.Option(metavar="N", help="How many bands to choose.")],
    width_nm: Annotated[float, typer.Option(metavar="W", help="Of each filter, at half its height.")] = 10,
    wavelengths: Wavelengths = None,
    between: Annotated[str | None, typer.Option(metavar="NM,NM", help="The range to choose from.")] = None,
    target: Target = None,
    features: Features = None,
    group: Group = None,
    calibration: CalibrationFile = None,
    seed: Seed = 0,
    as_json: Json = False,
    report: Report = None,
) -> None:
    """Choose the few bands that are worth buying, from cubes with many bands or a table of spectra."""
    from inline.training.band_study import study_bands
    from inline.training.training_data import Options

    check_page_name(report)
    options = Options(
        calibration=console.calibration_in(calibration),
        wavelengths_nm=optional_numbers("--wavelengths", wavelengths),
        target=target,
        features=features,
        group=group,
        seed=seed,
    )
    study = study_bands(data, count, width_nm, options, progress, optional_numbers("--between", between))
    console.tell(study.assessment(), report, study.to_json() if as_json else None)


@app.command()
def features(
    model: Annotated[Path, typer.Argument(metavar="MODEL_OR_RECIPE")],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A training folder, a folder of images, or an image.")],
    output: Output,
    calibration: CalibrationFile = None,
    pixel_map: PixelMap = None,
    wavelengths: Wavelengths = None,
    bands: Bands = None,
    mm_per_px: Scale = None,
) -> None:
    """Write a table of each sample's features, and of the mean spectrum of each class in it."""
    from inline.files.bundles import read_model
    from inline.training.feature_export import feature_rows, model_or_recipe, write_rows
    from inline.training.training_data import Options

    if output.suffix.lower() != ".csv":
        raise UserError(f"The table is written as CSV. Name it {output.with_suffix('.csv')}.")
    if output.name.lower() in ("samples.csv", "classes.csv"):
        raise UserError(f"{output.name} is the name of a training folder's own file. Write to another file.")
    console.refuse_to_overwrite(output, [data])
    options = Options(
        calibration=console.calibration_in(calibration),
        wavelengths_nm=optional_numbers("--wavelengths", wavelengths),
        bands_nm=optional_numbers("--bands", bands),
        pixel_map=read_model(pixel_map).content if pixel_map else None,
        mm_per_px=mm_per_px,
    )
    rows = feature_rows(model_or_recipe(model), data, options, progress)
    write_rows(output, rows)
    in_doubt = sum(bool(row["manual"]) for row in rows)
    doubts = f" {in_doubt} would be manual, and the column `manual` says why." if in_doubt else ""
    console.note(f"Wrote {output}, with {len(rows)} samples.{doubts}")

"""lab, export."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from inline.cli import console
from inline.cli.console import Directory, Json

app = typer.Typer()


@app.command()
def lab(
    directory: Directory,
    values: Annotated[
        Path | None, typer.Option("--import", metavar="CSV", help="id, group, and a column a value.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Write a training folder.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List a station's laboratory samples with laboratory minus estimate, import values, or make training data."""
    from contextlib import closing

    from inline.config.folder import StationFolder
    from inline.store.database import Database
    from inline.store.laboratory import Laboratory
    from inline.training.collecting import collect_laboratory, read_lab_values

    folder = StationFolder(directory)
    folder.read_config()
    with closing(Database(folder.database)) as database:
        if values:
            Laboratory(database).enter(read_lab_values(values))
        samples = Laboratory(database).samples()
    if output:
        added = collect_laboratory(folder.laboratory, samples, output, console.progress)
        console.note(f"{output} has {added} samples with values. Train with --target, and --pixel-map or masks.")
    if as_json:
        console.print_json({"samples": samples})
        return
    console.print_table(
        [
            {key: each[key] for key in ("id", "time", "label", "group")}
            | each["values"]
            | {f"{name}: lab - estimate": value for name, value in each["differences"].items()}
            for each in samples
        ]
    )


Moment = Annotated[str | None, typer.Option(metavar="TIME", help="Such as 2026-03-02T06:00, on the plant's clock.")]


@app.command()
def export(
    directory: Directory,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="By default, standard output.")] = None,
    by: Annotated[Literal["shift", "day", "lot"] | None, typer.Option("--yield", help="Totals, not results.")] = None,
    since: Moment = None,
    until: Moment = None,
    product: str | None = None,
    lot: str | None = None,
) -> None:
    """Write a station's results, or its yield, as CSV."""
    import sys
    from contextlib import closing

    from inline.config.folder import StationFolder
    from inline.domain.clock import typed_time
    from inline.files.atomic import replacing
    from inline.reports.export import results_csv, table_csv
    from inline.reports.totals import totals
    from inline.store.database import Database
    from inline.store.results import Filter, Results

    folder = StationFolder(directory)
    plant = folder.read_config().plant
    wanted = Filter(typed_time(since, plant.time_zone), typed_time(until, plant.time_zone), product, lot)
    with closing(Database(folder.database)) as database:
        results = Results(database)
        lines = table_csv(totals(results.every(wanted), by, plant)) if by else results_csv(results, wanted, plant)
        if output is None:
            sys.stdout.writelines(lines)
            return
        console.refuse_to_overwrite(output, [folder.config, folder.database, folder.calibration])
        with replacing(output) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
            file.writelines(lines)

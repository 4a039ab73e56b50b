"""lab, export."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from inline.cli import console
from inline.cli.console import Directory, Json, Moment, Seq

app = typer.Typer()


@app.command()
def lab(
    directory: Directory,
    values: Annotated[
        Path | None, typer.Option("--import", metavar="TABLE", help="id, group, and a column a value.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Write a training folder.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List a station's laboratory samples with laboratory minus estimate, import values, or make training data."""
    from contextlib import closing

    from inline.config.folder import StationFolder
    from inline.domain.quantities import measurement_named
    from inline.files.lab_values import read_lab_values
    from inline.station.rescue import open_store
    from inline.station.setup_checks import load_setup
    from inline.training.collecting import collect_laboratory

    folder = StationFolder(directory)
    config = folder.read_config()  # refuses a folder that is no station
    with closing(open_store(folder)) as store:
        if values:
            imported = read_lab_values(values)
            measurements = load_setup(folder, config).measurement_names()
            store.laboratory.enter(imported.entries, measurements, console.who())
            names = [measurement_named(name, measurements) for name in imported.names]
            console.note_columns("Imported", names, imported.left_out)
        samples = store.laboratory.samples()
    if output:
        added = collect_laboratory(folder.laboratory, samples, output, console.progress)
        console.note(f"{output} has {added} samples with values. Train with --target, and --pixel-map or masks.")
    if as_json:
        console.print_json({"samples": [sample.to_json() for sample in samples]})
        return
    rows = []
    for sample in samples:
        differences = {f"{name}: lab - estimate": value for name, value in sample.differences.items()}
        rows.append(sample.model_dump(include={"id", "time", "label", "group"}) | sample.values | differences)
    console.print_table(rows)


@app.command()
def export(
    directory: Directory,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="By default, standard output.")] = None,
    by: Annotated[Literal["shift", "day", "lot"] | None, typer.Option("--yield", help="Totals, not results.")] = None,
    since: Moment = None,
    until: Moment = None,
    product: str | None = None,
    lot: str | None = None,
    first_seq: Seq = None,
    last_seq: Seq = None,
    on_hold: Annotated[bool, typer.Option("--on-hold", help="Only the parts that are on hold.")] = False,
) -> None:
    """Write a station's results, or its yield, as CSV."""
    import sys
    from contextlib import closing

    from inline.config.folder import StationFolder
    from inline.domain.clock import typed_time
    from inline.files.atomic import replacing
    from inline.reports.export import export
    from inline.station.rescue import open_store
    from inline.store.filters import Filter

    folder = StationFolder(directory)
    plant = folder.read_config().plant
    period = typed_time(since, plant.time_zone), typed_time(until, plant.time_zone)
    wanted = Filter(*period, product, lot, first_seq=first_seq, last_seq=last_seq, on_hold=on_hold)
    with closing(open_store(folder)) as store:
        lines = export(store, wanted, by, plant)
        if output is None:
            sys.stdout.writelines(lines)
            return
        console.refuse_to_overwrite(output, [folder.config, folder.database, folder.calibration])
        with replacing(output) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
            file.writelines(lines)

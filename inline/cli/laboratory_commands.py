"""lab."""

from pathlib import Path
from typing import Annotated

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

    from inline.files.config import StationFolder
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

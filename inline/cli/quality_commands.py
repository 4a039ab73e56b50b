"""gauge, report."""

from pathlib import Path
from typing import Annotated

import typer

from inline.cli import console
from inline.cli.console import Directory, Json, Moment, Output, Report
from inline.errors import UserError

app = typer.Typer()


@app.command()
def gauge(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="With the columns part, operator and value.")],
    tolerance: Annotated[float | None, typer.Option(metavar="X", help="The upper limit less the lower.")] = None,
    reference: Annotated[float | None, typer.Option(metavar="X", help="The true value of a single part.")] = None,
    column: Annotated[str | None, typer.Option(metavar="NAME", help="The readings, if not in `value`.")] = None,
    as_json: Json = False,
    report: Report = None,
) -> None:
    """Say whether a gauge is fit: by a crossed study of several parts, or a type-1 study of one."""
    from inline.reports.gauge import study_table

    if report:
        console.refuse_to_overwrite(report, [table])
    study = study_table(table, column, tolerance, reference)
    console.note_columns("Studying", [study.readings.column], study.readings.left_out)
    if report:
        study.write(report)
    if as_json:
        console.print_json(study.figures)
        return
    for finding in study.findings:
        print(finding.text)
    for title, rows in study.tables.items():
        console.print_table(rows, f"\n{title}")


@app.command()
def report(
    directory: Directory, output: Output, lot: str | None = None, since: Moment = None, until: Moment = None
) -> None:
    """Write the report of a lot, or of a period, as one page."""
    from contextlib import closing

    from inline.config.folder import StationFolder
    from inline.domain.clock import typed_time
    from inline.reports.lot import LotReport
    from inline.station.rescue import open_store
    from inline.store.filters import Filter

    if (bool(since), bool(until)) != (not lot, not lot):
        raise UserError("Give either --lot, or both --since and --until.")
    if output.suffix.lower() not in (".html", ".htm"):  # so a slip cannot cost a station one of its files
        raise UserError(f"{output} is no name for a page. End it in .html.")
    folder = StationFolder(directory)
    config = folder.read_config()
    zone = config.plant.time_zone
    with closing(open_store(folder)) as store:
        wanted = Filter(typed_time(since, zone), typed_time(until, zone), lot=lot)
        LotReport(folder, config, store, wanted).write(output, console.progress)

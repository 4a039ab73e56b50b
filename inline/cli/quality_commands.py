"""gauge."""

from pathlib import Path
from typing import Annotated

import typer

from inline.cli import console
from inline.cli.console import Json, Report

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

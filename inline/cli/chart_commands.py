"""chart."""

from pathlib import Path
from typing import Annotated

import typer

from inline.cli import console
from inline.cli.console import Json, Report

app = typer.Typer()


@app.command()
def chart(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="A CSV or workbook with a row a part, in time order.")],
    baseline: Annotated[Path, typer.Option(metavar="TABLE", help="The same columns from normal running.")],
    false_alarm_rate: Annotated[
        float, typer.Option(metavar="P", help="The share of normal rows that may be flagged.", show_default="1/12,000")
    ] = 1 / 12_000,
    features: Annotated[str | None, typer.Option(metavar="GLOB", help="Chart only these columns.")] = None,
    as_json: Json = False,
    report: Report = None,
) -> None:
    """Flag the rows of a table that have drifted from a baseline."""
    from inline.reports.chart import chart_table

    if report:
        console.refuse_to_overwrite(report, [table, baseline])
    charted = chart_table(table, baseline, false_alarm_rate, features)
    console.note_columns("Charting", charted.baseline.names, charted.left_out)
    for text in charted.notes():
        console.note(text)
    if report:
        charted.write_report(report)
    if as_json:
        for number, point in enumerate(charted.points, 1):
            console.print_json({"row": number, **vars(point), "score": None if point.missing else point.score})
        return
    print(charted.summary())
    if alarms := charted.alarms():
        console.print_table(alarms)

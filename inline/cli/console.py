"""What the commands share: options, and ways to print."""

import getpass
import json
import math
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from inline.domain.names import listing
from inline.errors import UserError

if TYPE_CHECKING:
    from calibration.calibration import AnyCalibration
    from inline.reports.assessment import Assessment

Item = TypeVar("Item")

MOST_SHOWN = 12  # items of a list
LARGEST_NUMBER = 2**63 - 1  # that the database holds

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a report page.")]
Directory = Annotated[Path, typer.Argument(metavar="DIR", help="The station's folder.")]
Moment = Annotated[str | None, typer.Option(metavar="TIME", help="Such as 2026-03-02T06:00, on the plant's clock.")]
Seq = Annotated[int | None, typer.Option(metavar="SEQ", min=1, max=LARGEST_NUMBER, help="A part's number.")]
CalibrationFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Rectify raw captures with this.")]
Bands = Annotated[str | None, typer.Option(metavar="NM,...", help="Use only these bands.")]
Target = Annotated[str | None, typer.Option(metavar="COLUMN", help="What to learn.")]
Features = Annotated[str | None, typer.Option(metavar="GLOB", help="The columns of a table to learn from.")]
Group = Annotated[str | None, typer.Option(metavar="COLUMN", help="Rows that validation keeps together.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1)]
Wavelengths = Annotated[str | None, typer.Option(metavar="NM,...", help="Of all bands, if the files lack them.")]


def _checked_scale(mm_per_px: float | None) -> float | None:
    from inline.domain.quantities import checked_scale

    return checked_scale(mm_per_px)


Scale = Annotated[
    float | None, typer.Option(metavar="X", callback=_checked_scale, help="The scale of files that state none.")
]


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def note_columns(verb: str, used: Sequence[str], left_out: Iterable[str]) -> None:
    note(f"{verb} {', '.join(used)}")
    for why in left_out:
        note(f"Left out: {why}")


def progress(items: Sequence[Item], description: str) -> Iterable[Item]:
    """A bar on a terminal, and a line every few seconds in a log."""
    if sys.stderr.isatty():
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
            yield from bar.track(items, description=description)
        return
    due_s = 0.0
    for done, item in enumerate(items):
        if time.monotonic() > due_s:
            note(f"{description}: {done} of {len(items)}")
            due_s = time.monotonic() + 5
        yield item


def print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def shown(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    if isinstance(value, list | tuple):
        return listing([shown(item) for item in value], MOST_SHOWN)
    return "" if value is None else str(value)


def print_table(rows: Sequence[Mapping[str, Any]], title: str | None = None) -> None:
    columns = list(dict.fromkeys(key for row in rows for key in row))
    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*(shown(row.get(column)) for column in columns))
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 200).print(table)


def optional_numbers(option: str, text: str | None) -> tuple[float, ...] | None:
    return None if text is None else numbers(option, text)


def numbers(option: str, text: str) -> tuple[float, ...]:
    try:
        values = tuple(float(word) for word in text.replace(",", " ").split())
    except ValueError:
        values = ()
    if not values or not all(map(math.isfinite, values)):
        raise UserError(f"{option} {text!r} is no list of numbers. Write them like 470,540.5,585.")
    return values


def calibration_in(path: Path | None) -> "AnyCalibration | None":
    from inline.files.bundles import read_any_calibration

    return read_any_calibration(path).content if path else None


def refuse_to_overwrite(output: Path, inputs: Iterable[Path | None]) -> None:
    if output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise UserError(f"{output} is also an input. Write to another file.")


def tell(assessment: "Assessment", report: Path | None, figures: object) -> None:
    """Print the figures as JSON if there are any, and otherwise the assessment."""
    from inline.files.atomic import write_text

    if figures:
        print_json(figures)
    else:
        print(*(finding.text for finding in assessment.findings), *assessment.notes, sep="\n")
        for title, rows in assessment.tables.items():
            if rows:
                print_table(rows, f"\n{title}")
    if report:
        write_text(report, assessment.page())


def who() -> str:
    """For the log of changes."""
    return f"{getpass.getuser()}, on the command line"

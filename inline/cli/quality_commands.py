"""gauge, study, daily-check, correct, hold, release, report."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inline.cli import console
from inline.cli.console import LARGEST_NUMBER, Directory, Json, Moment, Output, Report, Seq
from inline.errors import UserError
from inline.files.atomic import check_page_name

if TYPE_CHECKING:
    from inline.config.folder import StationFolder
    from inline.config.station import StationConfig
    from inline.store import Store

app = typer.Typer()

By = Annotated[str | None, typer.Option(metavar="NAME", help="Who does this. By default your login.")]
Show = Annotated[
    int | None, typer.Option(metavar="NUMBER", min=1, max=LARGEST_NUMBER, help="Show an earlier one instead.")
]
List = Annotated[bool, typer.Option("--list", help="List the earlier ones instead.")]
Why = Annotated[str, typer.Option("--reason", help="It stays on record.")]

LISTED = 100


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

    check_page_name(report)
    studied = study_table(table, column, tolerance, reference)
    console.note_columns("Studying", [studied.readings.column], studied.readings.left_out)
    console.tell(studied.assessment, report, studied.figures if as_json else None)


@app.command()
def study(
    directory: Directory,
    product: Annotated[str | None, typer.Option(help="What the boxes hold.")] = None,
    boxes: int = 10,
    repeats: Annotated[int, typer.Option(help="Of each box as it lies, turned, and remixed.")] = 2,
    by: By = None,
    show: Show = None,
    listing: List = False,
    as_json: Json = False,
    report: Report = None,
) -> None:
    """Guide a gauge study at a stopped station, and say whether it is fit for each limit."""
    from inline.cli.guided import study_station
    from inline.commissioning.study import StudyPlan
    from inline.reports.study import study_report

    check_page_name(report)
    with _opened(directory) as (folder, config, store):
        if listing:
            studies = store.studies.latest(LISTED)
            console.print_table([own.model_dump(include={"id", "time", "by", "product"}) for own in studies])
            return
        plan = StudyPlan(product, boxes, repeats)
        made = store.studies.get(show) if show else study_station(folder, config, store, plan, _who(by))
        if made is None:
            raise UserError(f"There is no study {show}. See --list.")
        assessment = study_report(made, config, store)
    console.tell(
        assessment, report, made.to_json() | assessment.model_dump(include={"findings", "tables"}) if as_json else None
    )


@app.command(name="daily-check")
def daily_check(
    directory: Directory,
    by: By = None,
    show: Show = None,
    listing: List = False,
    as_json: Json = False,
    report: Report = None,
) -> None:
    """Guide the daily check at a stopped station. The exit status is 1 if it fails."""
    from inline.cli.guided import check_station
    from inline.reports.check import check_report

    check_page_name(report)
    with _opened(directory) as (folder, config, store):
        if listing:
            checks = store.checks.latest(LISTED)
            console.print_table(
                [{"id": own.id, "time": own.time, "by": own.by, "passed": own.passed} for own in checks]
            )
            return
        check = store.checks.get(show) if show else check_station(folder, config, store, _who(by))
        if check is None:
            raise UserError(f"There is no check {show}. See --list.")
        assessment = check_report(check, config, store.sums)
    figures = check.model_dump(mode="json", exclude={"pictures"}) | {"passed": check.passed}
    console.tell(assessment, report, figures if as_json else None)
    if parts := check.in_doubt:
        run = f"--first-seq {parts.first_seq} --last-seq {parts.last_seq}"
        console.note(f"`inline export {directory} {run}` lists the parts in doubt, and `inline hold` takes the same.")
    raise typer.Exit(int(not check.passed))


@app.command()
def correct(
    directory: Directory,
    name: Annotated[str, typer.Argument(metavar="VALUE", help="The laboratory's, such as fat_pct.")],
    product: Annotated[str, typer.Option(help="`all` takes the samples of every product together.")],
    source: Annotated[str | None, typer.Option(metavar="NAME", help="The station's, if it is another.")] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Write the correction to station.toml.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take it out of station.toml.")] = False,
    as_json: Json = False,
    report: Report = None,
) -> None:
    """Fit a slope and an offset to a product's laboratory samples, and test whether they are warranted."""
    from inline.quality.lab_pairs import LabPairs
    from inline.quality.proposal import propose, without_correction
    from inline.reports.correction import correction_report
    from inline.station.setup_checks import load_setup, write_limits

    check_page_name(report)
    if apply and remove:
        raise UserError("Give either --apply or --remove.")
    with _opened(directory) as (folder, config, store):
        setup = load_setup(folder, config)
        if remove:
            write_limits(folder, config, setup, without_correction(setup, product, name))
        else:
            proposal = propose(setup, LabPairs(folder, store), product, name, source)
            assessment = correction_report(proposal)
            figures = {
                "correction": proposal.correction and proposal.correction.model_dump(),
                "is_warranted": proposal.is_warranted,
                **assessment.model_dump(include={"findings"}),
            }
            console.tell(assessment, report, figures if as_json else None)
            if not apply:
                return
            write_limits(folder, config, setup, proposal.applied_to(setup.limits))
    console.note(f"Wrote {folder.config}. If the station is running, reload it now.")


@app.command()
def hold(
    directory: Directory,
    lot: str | None = None,
    first_seq: Annotated[
        int | None, typer.Option("--part", "--first-seq", metavar="SEQ", min=1, max=LARGEST_NUMBER)
    ] = None,
    last_seq: Seq = None,
    reason: Why = "",
    by: By = None,
) -> None:
    """Put a lot, a part or a run of parts on hold. Without any, list the holds."""
    from inline.store.holds import Held

    with _opened(directory) as (_, _, store):
        if lot or first_seq or last_seq or reason:
            held = Held(lot=lot, first_seq=first_seq, last_seq=last_seq or first_seq)
            placed = store.holds.place(held, reason, _who(by))
            print(f"Hold {placed.id} is on {placed.held}.")
            return
        holds = store.holds.latest(released=LISTED)
    console.print_table(
        [
            {"hold": own.id, "on": own.held, **dict(own.placed), "released by": own.released and own.released.by}
            for own in holds
        ]
    )


@app.command()
def release(
    directory: Directory,
    number: Annotated[int, typer.Argument(metavar="HOLD", min=1, max=LARGEST_NUMBER)],
    reason: Why,
    by: By = None,
) -> None:
    """Release a hold."""
    with _opened(directory) as (_, _, store):
        print(f"Hold {number}, on {store.holds.release(number, reason, _who(by)).held}, is released.")


@app.command()
def report(
    directory: Directory, output: Output, lot: str | None = None, since: Moment = None, until: Moment = None
) -> None:
    """Write the report of a lot, or of a period, as one page."""
    from inline.domain.clock import typed_time
    from inline.files.atomic import write_text
    from inline.reports.lot import LotReport
    from inline.store.filters import Filter

    check_page_name(output)
    with _opened(directory) as (folder, config, store):
        zone = config.plant.time_zone
        wanted = Filter(typed_time(since, zone), typed_time(until, zone), lot=lot)
        write_text(output, LotReport(folder, config.name, config.plant, store, wanted).page(console.progress))


@contextmanager
def _opened(directory: Path) -> Iterator[tuple["StationFolder", "StationConfig", "Store"]]:
    from inline.config.folder import StationFolder
    from inline.station.rescue import open_store

    folder = StationFolder(directory)
    config = folder.read_config()
    with closing(open_store(folder)) as store:
        yield folder, config, store


def _who(by: str | None) -> str:
    return f"{by.strip()} ({console.who()})" if by and by.strip() else console.who()

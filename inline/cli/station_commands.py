"""demo, init, cameras, check, preflight, serve."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from inline.cli.console import Directory, note, optional_numbers, print_table, progress
from inline.errors import UserError

if TYPE_CHECKING:
    from inline.commissioning.checks import Check

app = typer.Typer()

Port = Annotated[int | None, typer.Option(min=0, max=65535, help="0 picks a free one.")]


@app.command()
def demo(
    line: Annotated[Literal["meat", "sand"], typer.Option(help="What the simulated line carries.")] = "meat",
    directory: Annotated[Path | None, typer.Option("--dir", metavar="DIR", help="By default demo-LINE.")] = None,
    port: Port = None,
    rate: Annotated[float | None, typer.Option(min=0.01, max=100, metavar="PARTS_PER_SECOND")] = None,
) -> None:
    """Calibrate, train and run a simulated line. With the same --dir it goes on where it stopped."""
    from inline.cli.lines import line_of
    from inline.config.folder import StationFolder
    from inline.demo.preparing import at_rate, prepare_demo
    from inline.web.server import serve_station

    folder = StationFolder(directory or Path(f"demo-{line}"))
    config = prepare_demo(folder, line, progress)
    serve_station(line_of(folder, at_rate(config, rate) if rate else config), port, with_sign_in_link=True)


@app.command()
def init(
    directory: Directory,
    driver: Annotated[
        Literal["simulated", "emulated", "basler", "genicam"],
        typer.Option(help="Emulated is the Basler driver, rehearsing."),
    ] = "simulated",
    sequential: Annotated[bool, typer.Option("--sequential", help="One camera, and LED bands in turn.")] = False,
    color: Annotated[bool, typer.Option("--color", "--colour", help="One colour camera, under white light.")] = False,
    watch: Annotated[Path | None, typer.Option(metavar="FOLDER", help="No cameras: grade what arrives here.")] = None,
    bands: Annotated[str | None, typer.Option(metavar="NM,...", help="Of its filters or LEDs.")] = None,
) -> None:
    """Make a station folder with a commented station.toml."""
    from inline.config.folder import StationFolder
    from inline.config.template import write_station_toml, write_watching_toml

    if sequential and color:
        raise UserError("Choose either --sequential or --color.")
    if watch and (sequential or color or bands or driver != "simulated"):
        raise UserError("A station that watches a folder has no cameras. Give --watch alone.")
    folder, bands_nm = StationFolder(directory), optional_numbers("--bands", bands)
    if watch:
        write_watching_toml(folder, watch)
    else:
        write_station_toml(folder, driver=driver, sequential=sequential, color=color, bands_nm=bands_nm)
    note(f"Wrote {folder.config}. Edit it, then run `inline check {directory}`.")


@app.command()
def cameras(cti: Annotated[Path | None, typer.Option(metavar="FILE", help="Ask this GenTL producer.")] = None) -> None:
    """List the Basler cameras, or those of a GenTL producer. This broadcasts on every network interface."""
    from drivers.camera import DeviceError
    from drivers.genicam import basler, gentl

    try:
        found = gentl.discover(cti) if cti else basler.discover()
    except DeviceError as error:
        raise UserError(str(error)) from None
    if not found:
        raise UserError("No camera answered. Check its power and cable, and that it is on this machine's subnet.")
    print_table(found)


@app.command()
def check(
    directory: Directory,
    wait: Annotated[
        float, typer.Option(min=0, max=3600, metavar="SECONDS", help="For a pulse from the photo-eye. 0 skips that.")
    ] = 30,
) -> None:
    """Try the config, cameras, network, photo-eye, lights, calibration, models and disk, and say what to mend."""
    from inline.cli.lines import line_of
    from inline.commissioning.checks import check_station
    from inline.config.folder import StationFolder

    folder = StationFolder(directory)
    _print_checks(check_station(folder, lambda config: line_of(folder, config).hardware, wait, note))


@app.command()
def preflight(
    directory: Directory,
    only_open: Annotated[bool, typer.Option("--only-open", help="Do not try how it would grade.")] = False,
) -> None:
    """Say whether this release can take over a station, which may be running. Nothing is changed."""
    from inline.commissioning import preflight
    from inline.config.folder import StationFolder

    _print_checks(preflight.preflight(StationFolder(directory), only_open))


def _print_checks(checks: Iterable["Check"]) -> None:
    failed = False
    for finding in checks:
        failed |= not finding.ok
        text = finding.text.replace("\n", "\n" + 18 * " ")
        print(f"{'ok' if finding.ok else 'MEND':<6}{finding.subject:<12}{text}", flush=True)
    raise typer.Exit(int(failed))


@app.command()
def serve(directory: Directory, port: Port = None) -> None:
    """Run a station, with its API and dashboard."""
    from inline.cli.lines import line_of
    from inline.config.folder import StationFolder
    from inline.web.server import serve_station

    folder = StationFolder(directory)
    serve_station(line_of(folder, folder.read_config()), port)

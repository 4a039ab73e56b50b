"""demo, init, serve."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from inline.cli.console import Directory, note, progress

app = typer.Typer()

Port = Annotated[int | None, typer.Option(min=0, max=65535, help="0 picks a free one.")]


@app.command()
def demo(
    line: Annotated[Literal["meat"], typer.Option(help="What the simulated line carries.")] = "meat",
    directory: Annotated[Path, typer.Option("--dir", metavar="DIR")] = Path("demo-station"),
    port: Port = None,
    rate: Annotated[float | None, typer.Option(min=0.01, max=100, metavar="PARTS_PER_SECOND")] = None,
) -> None:
    """Calibrate, train and run a simulated line. With the same --dir it goes on where it stopped."""
    from inline.cli.demo import at_rate, prepare_demo
    from inline.files.config import StationFolder
    from inline.web.server import serve_station

    folder = StationFolder(directory)
    config = prepare_demo(folder, line, progress)
    serve_station(folder, at_rate(config, rate) if rate else config, port)


@app.command()
def init(directory: Directory) -> None:
    """Make a station folder with a commented station.toml."""
    from inline.files.config import StationFolder
    from inline.files.templates import write_station_toml

    folder = StationFolder(directory)
    write_station_toml(folder)
    note(f"Wrote {folder.config}. Edit it, then run `inline serve {directory}`.")


@app.command()
def serve(directory: Directory, port: Port = None) -> None:
    """Run a station, with its API and dashboard."""
    from inline.files.config import StationFolder
    from inline.web.server import serve_station

    folder = StationFolder(directory)
    serve_station(folder, folder.read_config(), port)

"""The `inline` command. Each command imports what it needs when it runs, so that --help answers at once."""

import logging
import os
import sys
from typing import Annotated

import typer

from inline.cli import (
    admin_commands,
    calibration_commands,
    chart_commands,
    data_commands,
    model_commands,
    quality_commands,
    recording_commands,
    station_commands,
    study_commands,
)
from inline.errors import UserError

app = typer.Typer(
    help="Turns cameras over a conveyor into a measuring station.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (
    station_commands,
    calibration_commands,
    model_commands,
    study_commands,
    recording_commands,
    data_commands,
    chart_commands,
    quality_commands,
    admin_commands,
):
    app.add_typer(commands.app)


def _print_the_release(is_asked: bool) -> None:
    if is_asked:
        from inline.domain.release import RELEASE

        print(f"inline {RELEASE}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_the_release, is_eager=True, help="Print the release.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # The matrices here are small, and BLAS threads would only spin beside the station's own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(format="%(levelname)s: %(message)s")
    logging.getLogger("inline").setLevel(logging.INFO)
    if "JOURNAL_STREAM" in os.environ:  # the journal reads a line's priority from its start
        for level, priority in ((logging.WARNING, 4), (logging.ERROR, 3), (logging.CRITICAL, 2)):
            logging.addLevelName(level, f"<{priority}>{logging.getLevelName(level)}")
    try:
        app()
    except UserError as error:
        sys.exit(f"Error: {error}")

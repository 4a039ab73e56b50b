"""The `inline` command. Each command imports what it needs when it runs, so that --help answers at once."""

import logging
import os
import sys

import typer

from inline.cli import calibration_commands, laboratory_commands, model_commands, recording_commands, station_commands
from inline.errors import UserError

app = typer.Typer(
    help="Turns cameras over a conveyor into a measuring station.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (station_commands, calibration_commands, model_commands, recording_commands, laboratory_commands):
    app.add_typer(commands.app)


def main() -> None:
    # The matrices here are small, and BLAS threads would only spin beside the station's own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(format="%(levelname)s: %(message)s")
    try:
        app()
    except UserError as error:
        sys.exit(f"Error: {error}")

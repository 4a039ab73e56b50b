"""users, backup, restore."""

import time
from pathlib import Path
from typing import Annotated, Literal

import typer

from inline.cli.console import Directory, note, print_table, who

app = typer.Typer()


@app.command()
def users(
    directory: Directory,
    add: Annotated[str | None, typer.Option(metavar="NAME", help="Make or replace an account.")] = None,
    role: Literal["viewer", "operator", "quality", "plc", "engineer"] = "viewer",
    token: Annotated[
        bool, typer.Option("--token", help="Print a token for it, in place of asking for a password.")
    ] = False,
    revoke: Annotated[str | None, typer.Option(metavar="NAME", help="Remove an account, and sign it out.")] = None,
) -> None:
    """List, add or revoke a station's accounts. It takes effect at once."""
    from contextlib import closing

    from inline.config.folder import StationFolder
    from inline.station.rescue import open_store

    folder = StationFolder(directory)
    folder.read_config()  # refuses a folder that is no station
    with closing(open_store(folder)) as store:
        accounts = store.accounts
        if revoke:
            accounts.revoke(revoke, who())
        if add:
            password = None if token else typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
            if made := accounts.add(add, role, password, who()):
                note("Send this as `Authorization: Bearer TOKEN`. It is not shown again.")
                print(made)
        elif listed := accounts.listed():
            print_table(listed)
        else:
            note("There are no accounts. Make one with --add NAME --role ROLE.")


@app.command()
def backup(
    directory: Directory,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="By default beside the station.")
    ] = None,
    recordings: Annotated[bool, typer.Option("--recordings", help="Copy the recordings too.")] = False,
) -> None:
    """Copy a station, also while it runs."""
    from inline.config.folder import StationFolder
    from inline.station.backup import back_up

    path = directory.resolve()
    target = (output or path.with_name(f"{path.name}-backup-{time.strftime('%Y%m%d-%H%M%S')}")).absolute()
    back_up(StationFolder(directory), target, recordings)
    print(target)


@app.command()
def restore(
    backup: Annotated[Path, typer.Argument(metavar="BACKUP", help="A folder that `inline backup` made.")],
    directory: Directory,
    keep_accounts: Annotated[
        bool, typer.Option("--keep-accounts", help="Use the backup's accounts, also those revoked since.")
    ] = False,
    database_format: Annotated[
        int | None,
        typer.Option("--format", min=1, help="The database's format, for the earlier release that made the backup."),
    ] = None,
) -> None:
    """Put a backup in the place of a stopped station. What was there is kept, and no number is used twice."""
    from inline.config.folder import StationFolder
    from inline.station.restore import restore

    restored = restore(
        StationFolder(backup), StationFolder(directory), keep_accounts, who(), database_format=database_format
    )
    note(f"Restored {directory}. Its next result has the number {restored.next_seq}.")
    product, lot = restored.running.expected_product, restored.running.lot
    note(f"Check the running product, which is {product or 'any'}, and the lot, which is {lot or 'none'}.")
    if restored.replaced:
        note(f"What was there before is in {restored.replaced}. Delete that when you no longer need it.")
    if restored.dropped_holds:
        note(f"That release has no holds. Hold by hand the parts of those that were open: {restored.dropped_holds}.")
    if unsent := restored.unsent_seqs:
        note(f"The MQTT broker never had results {unsent[0]} to {unsent[-1]}. Export them from that folder.")
    if restored.dropped_accounts:
        note(
            f"These accounts were left out, since they may have been revoked: {', '.join(restored.dropped_accounts)}. "
            "Make those that you need with `inline users`."
        )

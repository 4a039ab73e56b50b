"""replay, collect."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inline.cli import console
from inline.cli.console import Json, note, progress, shown
from inline.errors import UserError

if TYPE_CHECKING:
    from inline.grading.replay import Replayed

A_VERDICT_CHANGED, NOT_ALL_REPLAYED = 1, 2  # exit statuses

app = typer.Typer()

Recording = Annotated[Path, typer.Argument(metavar="RECORDING", help="A station's folder, or a day of its recordings.")]
Instead = Annotated[Path | None, typer.Option(metavar="FILE", help="Use this in place of the recorded one.")]


@app.command()
def replay(
    recording: Recording,
    model: Instead = None,
    calibration: Instead = None,
    limits: Instead = None,
    latest: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the last so many parts.")] = None,
    jobs: Annotated[int, typer.Option(min=1, help="Processes on this machine.")] = 1,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use this Dask cluster.")] = None,
    as_json: Json = False,
) -> None:
    """Grade recorded parts again and list what changed. The exit status is 1 if a verdict did, and 2 on an error."""
    from inline.files.recordings import listed_parts
    from inline.grading.replay import Replacements
    from inline.grading.replay_jobs import regrade_all

    # Workers may have another working directory.
    replacements = Replacements(*(path.absolute() if path else None for path in (model, calibration, limits)))
    changed = verdicts = unreadable = 0
    try:
        listed = listed_parts(recording.absolute())
        parts = [part for part in listed if part.is_whole][-(latest or 0) :]
        all_replayed = regrade_all(parts, replacements, jobs, scheduler)
        for _, replayed in zip(progress(parts, "Replaying"), all_replayed, strict=True):
            if isinstance(replayed, UserError):
                unreadable += 1
                note(str(replayed))
                continue
            changed += bool(replayed.changed)
            verdicts += replayed.verdict_changed
            _print_changes(replayed, as_json)
    except UserError as error:
        note(f"Error: {error}")
        raise typer.Exit(NOT_ALL_REPLAYED) from None
    left_out = f" {unreadable} more could not be read." if unreadable else ""
    if not latest and len(listed) > len(parts):
        left_out += f" The images of {len(listed) - len(parts)} more have been deleted."
    note(f"{len(parts) - unreadable} parts: {changed} changed, {verdicts} in their verdict.{left_out}")
    if verdicts or unreadable:
        raise typer.Exit(A_VERDICT_CHANGED if verdicts else NOT_ALL_REPLAYED)


def _print_changes(replayed: "Replayed", as_json: bool) -> None:
    if as_json:
        console.print_json(replayed.result | {"changed": replayed.changed, "recorded": replayed.recorded})
    elif differences := replayed.differences.items():
        words = (f"{name} {shown(then) or '-'} -> {shown(now) or '-'}" for name, (then, now) in differences)
        print(f"{replayed.now.seq}: {', '.join(words)}")


@app.command()
def collect(
    recording: Recording,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The training folder to make or add to.")
    ],
    count: Annotated[int, typer.Option(min=1, help="At most this many, spread evenly.")] = 30,
    first: Annotated[int, typer.Option(metavar="SEQ", help="The first part to consider.")] = 1,
    last: Annotated[int | None, typer.Option(metavar="SEQ", help="The last.")] = None,
    latest: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the last so many parts.")] = None,
    label: Annotated[str, typer.Option(help="The product that they all are.")] = "",
    classes: Annotated[
        str, typer.Option(metavar="NAME,...", help="What is to be painted. By default the model's, or those of meat.")
    ] = "",
    calibration: Instead = None,
) -> None:
    """Turn recorded parts into a training folder of cubes, with previews and empty masks to paint."""
    from inline.files.bundles import read_calibration
    from inline.files.recordings import read_recording
    from inline.training import collecting

    in_range = (part for part in read_recording(recording) if first <= part.result.seq <= (last or part.result.seq))
    parts = [part for part in in_range if part.has_all_frames][-(latest or 0) :]
    count = min(count, len(parts))
    other_calibration = read_calibration(calibration) if calibration else None
    if classes:
        collecting.start_classes(output, [name.strip() for name in classes.split(",")])
    added = 0
    for part in progress([parts[n * len(parts) // count] for n in range(count)], "Rectifying"):
        if why_unfit := collecting.collect(part, output, other_calibration, {"label": label}):
            note(why_unfit)
        else:
            added += 1
    print(
        f"Added {added} parts to {output}. Paint each *_mask.png over its *_preview.png in the colours of classes.csv."
    )
    raise typer.Exit(0 if added else 1)

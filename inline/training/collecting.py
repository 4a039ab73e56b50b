"""Turns recorded parts into a training folder to paint."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from calibration.calibration import Calibration
from drivers.capture import Capture
from inline.errors import UserError
from inline.files.atomic import replacing
from inline.files.bundles import Saved
from inline.files.feature_tables import is_numeric
from inline.files.images import write_image
from inline.files.masks import MaskClass, write_classes
from inline.files.recordings import RecordedPart, read_recording
from inline.files.setup_archive import Setup
from inline.files.tables import read_table, update_row
from inline.grading.cube import rectified
from inline.grading.workers import in_turn
from inline.pictures.color import true_color
from inline.pictures.overlay import mask_classes
from inline.training.dataset import Progress
from models.core.findings import measurement_name

STARTING_CLASSES = (
    MaskClass("background", "#000000"),
    MaskClass("box", "#808080"),
    MaskClass("meat", "#ff0000"),
    MaskClass("fat", "#ffff00"),
)


def sample_name(result: dict[str, Any]) -> str:
    return f"{result['time'][:10]}_{result['seq']:07d}"


def collect(
    part: RecordedPart, folder: Path, calibration: Saved[Calibration] | None, cells: Mapping[str, str]
) -> str | None:
    """Add one recorded part, and return why not if it is unfit."""
    setup = part.setup()
    try:
        add_sample(
            folder,
            part.capture(),
            part.result,
            replace(setup, calibration=calibration or setup.calibration),
            part.wavelengths_nm,
            cells,
        )
    except UserError as error:
        return str(error)
    return None


def add_sample(
    folder: Path,
    capture: Capture,
    result: dict[str, Any],
    setup: Setup,
    wavelengths_nm: tuple[float, ...],
    cells: Mapping[str, str],
) -> str:
    """Returns the sample's name. What has been painted or typed before is never overwritten."""
    if capture.problem or not capture.frames or setup.calibration is None:
        raise UserError(f"Part {result['seq']} is unfit: {capture.problem or 'it has no frames, or no calibration'}.")
    name, cube = sample_name(result), rectified(capture.pixels, wavelengths_nm, setup.calibration.content, in_turn)
    if cube.doubts:
        raise UserError(f"Part {result['seq']} is unfit: {cube.doubts[0].reason}.")
    write_image(folder / f"{name}.tif", cube.as_image())
    preview = PIL.Image.fromarray(true_color(cube))
    for path, picture in ((f"{name}_preview.png", preview), (f"{name}_mask.png", PIL.Image.new("RGBA", preview.size))):
        if not (folder / path).exists():
            with replacing(folder / path) as temporary:
                picture.save(temporary, "PNG", compress_level=1)
    if not (folder / "classes.csv").exists():
        # Those that the station's first pixel map knows, so that old and new painting agree.
        known = (mask_classes(saved.content) for saved in setup.models.values())
        write_classes(folder / "classes.csv", next(filter(None, known), STARTING_CLASSES))
    update_row(folder / "samples.csv", {"image": f"{name}.tif", "mask": f"{name}_mask.png", "label": "", **cells})
    return name


def read_lab_values(path: Path) -> dict[str, tuple[dict[str, float], str | None]]:
    """By sample id: the values that are filled in, and the group."""
    table = read_table(path)
    ids, group = table.filled("id"), table.optional(None, "group") or table.optional(None, "bucket")
    names = [name for name in table.columns if name not in ("id", group) and is_numeric(table.texts(name))]
    if not names:
        raise UserError(f"{path} has no column of numbers. Name one after its measurement, such as `moisture_pct`.")
    columns = {measurement_name(name, ""): table.numbers(name) for name in names}
    entries: dict[str, tuple[dict[str, float], str | None]] = {}
    for row, typed in enumerate(ids):
        if typed.upper() in entries:
            raise table.error(row, f"{typed} is listed twice. Keep one row.")
        values = {name: float(column[row]) for name, column in columns.items() if not np.isnan(column[row])}
        entries[typed.upper()] = values, (table.texts(group)[row] or None) if group else None
    return entries


def collect_laboratory(recording: Path, samples: list[dict[str, Any]], folder: Path, progress: Progress) -> int:
    parts = {part.result["seq"]: part for part in read_recording(recording)}
    added = 0
    for sample in progress([each for each in samples if each["values"] and each["seq"] in parts], "Rectifying"):
        # A sample whose bucket is not known is a group of its own.
        cells = {"group": sample["group"] or sample["id"]} | {
            name: f"{value:.10g}" for name, value in sample["values"].items()
        }
        added += collect(parts[sample["seq"]], folder, None, cells) is None
    return added

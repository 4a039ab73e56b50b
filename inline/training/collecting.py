"""Turns recorded parts into a training folder to paint."""

from pathlib import Path

import PIL.Image

from calibration.calibration import Calibration
from inline.errors import UserError
from inline.files.atomic import replacing
from inline.files.images import write_image
from inline.files.masks import MaskClass, write_classes
from inline.files.recordings import RecordedPart
from inline.files.tables import update_row
from inline.grading.inputs import rectified
from inline.grading.pictures import true_color

STARTING_CLASSES = (
    MaskClass("background", "#000000"),
    MaskClass("box", "#808080"),
    MaskClass("meat", "#ff0000"),
    MaskClass("fat", "#ffff00"),
)


def sample_name(part: RecordedPart) -> str:
    return f"{part.result['time'][:10]}_{part.result['seq']:07d}"


def collect(part: RecordedPart, folder: Path, calibration: Calibration | None = None, label: str = "") -> str | None:
    """Add one part, and return why not if it is unfit. What has been painted or typed is never overwritten."""
    name, capture = sample_name(part), part.capture()
    if capture.problem or not capture.frames:
        return capture.problem or "it has no frames"
    if calibration is None:
        if (saved := part.setup().calibration) is None:
            raise UserError(
                f"Part {part.result['seq']} was recorded without a calibration. Give one with --calibration."
            )
        calibration = saved.content
    cube = rectified(capture.pixels, part.wavelengths_nm, calibration)
    if cube.doubts:
        return cube.doubts[0].reason
    write_image(folder / f"{name}.tif", cube.as_image())
    preview = PIL.Image.fromarray(true_color(cube))
    for path, picture in ((f"{name}_preview.png", preview), (f"{name}_mask.png", PIL.Image.new("RGBA", preview.size))):
        if not (folder / path).exists():
            with replacing(folder / path) as temporary:
                picture.save(temporary, "PNG", compress_level=1)
    if not (folder / "classes.csv").exists():
        write_classes(folder / "classes.csv", STARTING_CLASSES)
    update_row(folder / "samples.csv", {"image": f"{name}.tif", "mask": f"{name}_mask.png", "label": label})
    return None

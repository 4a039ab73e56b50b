"""Reads the parts that one input holds: an image, a CT scan, or the scenes of a video."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from calibration.calibration import AnyCalibration
from inline.errors import UserError
from inline.files.videos import Video
from inline.grading.cube import Cube, read_cube
from inline.grading.workers import in_parallel
from models.core.findings import Map
from models.core.sources import Clip, SourceKind, Volume

Part = Cube | Volume | Clip

KINDS = {"cube": "images", "volume": "CT scans", "clip": "videos"}


@dataclass(frozen=True)
class PartReader:
    kind: SourceKind
    calibration: AnyCalibration | None = None
    wavelengths_nm: tuple[float, ...] | None = None
    mm_per_px: float | None = None
    needs_both_ends: bool = False  # of a scan

    def __post_init__(self) -> None:
        if self.kind != "cube" and (self.calibration or self.wavelengths_nm or self.mm_per_px):
            words = f"A calibration, wavelengths and a scale are for images, and the model measures {KINDS[self.kind]}"
            raise UserError(f"{words}. Leave them out.")
        if self.kind == "volume" and not find_spec("pydicom"):
            raise UserError("CT scans need pydicom. Install inline with its extra `ct`.")

    def parts(self, path: Path, map_tiles: Map = in_parallel) -> Iterator[tuple[int | None, Part]]:
        """Each scene of a video comes with its number, from 1."""
        if self.kind == "clip":
            yield from enumerate(Video.open(path).scenes(), 1)
        else:
            yield None, self.whole(path, map_tiles)

    def whole(self, path: Path, map_tiles: Map = in_parallel) -> Cube | Volume:
        if self.kind == "cube":
            return read_cube(path, self.calibration, self.wavelengths_nm, map_tiles, self.mm_per_px)
        from inline.files.scans import read_scan

        return read_scan(path, map_tiles, self.needs_both_ends)


def part_name(of_the_input: object, scene: int | None) -> str:
    return f"{of_the_input}:{scene}" if scene else str(of_the_input)

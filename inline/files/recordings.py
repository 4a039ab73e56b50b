"""Recordings: raw captures, everything that judged them, and an index. A station makes one a UTC day."""

import json
import os
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from drivers.camera import Frame
from drivers.capture import Capture
from inline.domain.graded import Context, Graded
from inline.domain.names import listing
from inline.domain.result import Result
from inline.domain.setup import Setup
from inline.errors import UserError
from inline.files.atomic import replacing
from inline.files.images import Image, read_image, write_image
from inline.files.reading import reading
from inline.files.setup_archive import read_setup, write_setup
from models.core.findings import Drawing

FORMAT_VERSION = 1
INDEX = "index.jsonl"


@dataclass(frozen=True)
class RecordedPart:
    folder: Path
    line: dict[str, Any]  # of the index
    result: Result

    @property
    def context(self) -> Context:
        return Context.from_json(self.line["context"])

    @property
    def image(self) -> Path:
        return capture_file(self.folder, self.result.seq)

    @property
    def wavelengths_nm(self) -> tuple[float, ...]:
        return tuple(self.line["wavelengths_nm"])

    @property
    def has_all_frames(self) -> bool:
        return bool(self.line["frames"]) and all(self.line["frames"])

    @property
    def is_whole(self) -> bool:
        """False once the image has been deleted to make room."""
        return not any(self.line["frames"]) or self.image.exists()

    def capture(self, wavelengths_nm: tuple[float, ...] | None = None) -> Capture:
        if wavelengths_nm not in (None, self.wavelengths_nm):
            raise UserError(f"{self.folder} has the bands {listing(self.wavelengths_nm)} nm. Configure the same.")
        pages = iter(read_image(self.image).data if any(self.line["frames"]) else ())
        frames = tuple(Frame(next(pages), **facts) if facts else None for facts in self.line["frames"])
        time_s = datetime.fromisoformat(self.result.time).timestamp()
        return Capture(frames, time_s, time_s, self.line["problem"], self.line)

    def setup(self) -> Setup:
        return read_setup(self.folder / "setup", self.result.setup_ids)

    def graded(self) -> Graded:
        return Graded(self.capture(), self.setup(), self.context, self.result)


def capture_file(folder: Path, seq: int) -> Path:
    return folder / "captures" / f"{seq:09d}.tif"


def highest_recorded_seq(folder: Path) -> int:
    """Of the images anywhere in it, or 0."""
    return max(images_by_seq(folder), default=0)


def images_by_seq(folder: Path) -> dict[int, Path]:
    """The images anywhere in it, in the order of their parts."""
    images = {int(path.stem): path for path in folder.glob("**/captures/*.tif") if path.stem.isdecimal()}
    return dict(sorted(images.items()))


def day_folder(recordings: Path, result: Result) -> Path:
    return recordings / result.time[:10]


def record(folder: Path, part: Graded, wavelengths_nm: tuple[float, ...]) -> None:
    """The index line comes last, so a part is either listed with all that it needs, or not at all."""
    write_setup(folder / "setup", part.setup)
    whole = [frame if frame and frame.pixels is not None else None for frame in part.capture.frames]
    if any(whole):
        present_nm = tuple(nm for nm, frame in zip(wavelengths_nm, whole, strict=True) if frame)
        write_image(capture_file(folder, part.result.seq), Image(np.stack(part.capture.pixels), present_nm))
    line = {
        "format_version": FORMAT_VERSION,
        "wavelengths_nm": wavelengths_nm,
        "frames": [_frame_facts(frame) if frame else None for frame in whole],
        "problem": part.capture.problem,
        "context": part.context.to_json(),
        "result": part.result.to_json(),
    }
    with (folder / INDEX).open("a+b") as index:
        _drop_torn_line(index.fileno())
        index.write(json.dumps(line, allow_nan=False).encode() + b"\n")


def record_drawing(folder: Path, seq: int, drawing: Drawing) -> None:
    """In place of a capture, for a part from a watched folder. It is not in the index, since it cannot be replayed."""
    with replacing(capture_file(folder, seq)) as temporary:
        tifffile.imwrite(temporary, np.stack(drawing), photometric="rgb", compression="jpeg")


def read_drawing(folder: Path, seq: int) -> Drawing | None:
    if not (path := capture_file(folder, seq)).exists():
        return None
    with reading(path):
        return Drawing(*tifffile.imread(path))


def _frame_facts(frame: Frame) -> dict[str, float | None]:
    return {"frame_id": frame.frame_id, "trigger_count": frame.trigger_count, "timestamp_s": frame.timestamp_s}


def _drop_torn_line(descriptor: int) -> None:
    """A kill or a full disk can leave half a line at the end."""
    size = os.fstat(descriptor).st_size
    if size and os.pread(descriptor, 1, size - 1) != b"\n":
        os.ftruncate(descriptor, os.pread(descriptor, size, 0).rfind(b"\n") + 1)


def read_recording(path: Path) -> list[RecordedPart]:
    """The listed parts whose images are still there."""
    return [part for part in listed_parts(path) if part.is_whole]


def listed_parts(path: Path) -> list[RecordedPart]:
    """The parts of one recording, of a folder of them, or of a station's."""
    with reading(path):
        indices = [path] if path.name == INDEX else _indices_in(path)
    parts = [part for index in indices for part in _read_index(index)]
    if not any(part.is_whole for part in parts):
        raise UserError(f"{path} holds no recorded parts. Give a station's folder, or a day in its `recordings`.")
    return parts


def find_recorded(folder: Path, seq: int) -> RecordedPart | None:
    """One part of one recording, whether or not its image is still there."""
    index = folder / INDEX
    parts = _read_index(index, containing=f'"seq": {seq},') if index.exists() else []
    return next((part for part in parts if part.result.seq == seq), None)


def _indices_in(folder: Path) -> list[Path]:
    # A station's recordings come before any other folder in it, such as that of its laboratory samples.
    for pattern in (INDEX, f"recordings/*/{INDEX}", f"*/{INDEX}"):
        if indices := sorted(folder.glob(pattern)):
            return indices
    return []


def _read_index(index: Path, containing: str = "") -> list[RecordedPart]:
    """Only lines with the text `containing` are parsed, which makes finding one part quick."""
    with reading(index):
        lines = index.read_text(encoding="utf-8-sig").splitlines(keepends=True)
    parts = []
    for number, text in enumerate(lines, 1):
        if not text.strip() or containing not in text:
            continue
        try:
            line = json.loads(text)
            if line["format_version"] > FORMAT_VERSION:
                raise UserError(f"{index} has format {line['format_version']}, from a later release. Upgrade inline.")
            parts.append(RecordedPart(index.parent, line, Result.model_validate(line["result"])))
        except (ValueError, KeyError, TypeError):
            if text.endswith("\n"):  # a last line without its end was torn by a kill, and is passed over
                raise UserError(f"{index}, line {number} is damaged. Restore or delete it.") from None
    return parts

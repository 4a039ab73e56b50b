"""Recordings: raw captures, everything that judged them, and an index. A station makes one a UTC day."""

import json
import os
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from drivers.camera import Frame
from drivers.capture import Capture
from inline.domain.names import listing
from inline.errors import UserError
from inline.files.images import Image, read_image, write_image
from inline.files.reading import reading
from inline.files.setup_archive import Setup, read_setup, write_setup

FORMAT_VERSION = 1
INDEX = "index.jsonl"


@dataclass(frozen=True)
class RecordedPart:
    folder: Path
    line: dict[str, Any]  # of the index

    @property
    def result(self) -> dict[str, Any]:
        return dict(self.line["result"])

    @property
    def image(self) -> Path:
        return capture_file(self.folder, self.line["result"]["seq"])

    @property
    def wavelengths_nm(self) -> tuple[float, ...]:
        return tuple(self.line["wavelengths_nm"])

    @property
    def is_whole(self) -> bool:
        """False once the image has been deleted to make room."""
        return not any(self.line["frames"]) or self.image.exists()

    def capture(self, wavelengths_nm: tuple[float, ...] | None = None) -> Capture:
        if wavelengths_nm not in (None, self.wavelengths_nm):
            raise UserError(f"{self.folder} has the bands {listing(self.wavelengths_nm)} nm. Configure the same.")
        pages = iter(read_image(self.image).data if any(self.line["frames"]) else ())
        frames = tuple(facts and Frame(next(pages), **facts) for facts in self.line["frames"])
        time_s = datetime.fromisoformat(self.line["result"]["time"]).timestamp()
        return Capture(frames, time_s, time_s, self.line["problem"], self.line)

    def setup(self) -> Setup:
        return read_setup(self.folder / "setup", self.line["result"])


def capture_file(folder: Path, seq: int) -> Path:
    return folder / "captures" / f"{int(seq):09d}.tif"


def day_folder(recordings: Path, result: dict[str, Any]) -> Path:
    return recordings / str(result["time"][:10])


def record(
    folder: Path,
    capture: Capture,
    wavelengths_nm: tuple[float, ...],
    setup: Setup,
    context: dict[str, Any],
    result: dict[str, Any],
) -> None:
    """The index line comes last, so a part is either listed with all that it needs, or not at all."""
    write_setup(folder / "setup", setup)
    whole = [frame if frame and frame.pixels is not None else None for frame in capture.frames]
    if any(whole):
        present_nm = tuple(nm for nm, frame in zip(wavelengths_nm, whole, strict=True) if frame)
        write_image(capture_file(folder, result["seq"]), Image(np.stack(capture.pixels), present_nm))
    frames = [
        frame and {"frame_id": frame.frame_id, "trigger_count": frame.trigger_count, "timestamp_s": frame.timestamp_s}
        for frame in whole
    ]
    facts = {"wavelengths_nm": wavelengths_nm, "frames": frames, "problem": capture.problem, "context": context}
    line = json.dumps({"format_version": FORMAT_VERSION, **facts, "result": result}, allow_nan=False)
    with (folder / INDEX).open("a+b") as index:
        _drop_torn_line(index.fileno())
        index.write(line.encode() + b"\n")


def _drop_torn_line(descriptor: int) -> None:
    """A kill or a full disk can leave half a line at the end."""
    size = os.fstat(descriptor).st_size
    if size and os.pread(descriptor, 1, size - 1) != b"\n":
        os.ftruncate(descriptor, os.pread(descriptor, size, 0).rfind(b"\n") + 1)


def read_recording(path: Path) -> list[RecordedPart]:
    """The parts of one recording, of a folder of them, or of a station's, whose images are still there."""
    with reading(path):
        patterns = (INDEX, f"*/{INDEX}", f"recordings/*/{INDEX}")
        indices = [path] if path.name == INDEX else next(filter(None, (sorted(path.glob(p)) for p in patterns)), [])
    parts = [part for index in indices for part in read_index(index) if part.is_whole]
    if not parts:
        raise UserError(f"{path} holds no recorded parts. Give a station's folder, or a day in its `recordings`.")
    return parts


def read_index(index: Path, containing: str = "") -> list[RecordedPart]:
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
        except (ValueError, KeyError, TypeError):
            if text.endswith("\n"):
                raise UserError(f"{index}, line {number} is damaged. Restore or delete it.") from None
        else:
            parts.append(RecordedPart(index.parent, line))
    return parts

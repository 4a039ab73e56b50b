"""Videos, read one scene at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import cv2

from inline.errors import UserError
from inline.files.reading import damaged, entries, reading
from models.core.sources import Clip

SUFFIXES = (".mp4", ".avi", ".mkv", ".mov", ".m4v", ".webm", ".mpg", ".mpeg", ".wmv", ".ts")
SCENE_FRAMES = 25
LONGEST_SIDE_PX = 960  # frames are shrunk to this, so that a scene takes at most 70 MB
STILLS, STILL_SIDE_PX = 12, 320
SHORTEST_SIDE_PX = 32
FRAMES_PER_S = (1, 1000)
LEAST_OF_ITS_LENGTH = 0.95  # some containers only estimate it

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # or FFmpeg prints its own complaints beside ours


@dataclass(frozen=True)
class Video:
    path: Path
    frames_per_s: float
    scene_count: int  # the frames after the last whole scene are left out
    stills: tuple[cv2.typing.MatLike, ...]

    @classmethod
    def open(cls, path: Path) -> Self:
        """It goes through the whole file, so that one that breaks off is refused before any scene is judged."""
        with _capture(path) as capture:
            frames_per_s, promised = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
            if min(capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)) < SHORTEST_SIDE_PX:
                raise UserError(f"{path} is under {SHORTEST_SIDE_PX} pixels wide or high. Give a larger video.")
            frames, last_s = 0, 0.0
            stills: list[cv2.typing.MatLike] = []
            while capture.grab():
                if len(stills) < STILLS and frames >= len(stills) * promised / STILLS:
                    stills.append(_shrunk(path, *capture.retrieve(), STILL_SIDE_PX))
                frames, last_s = frames + 1, max(last_s, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
        if not FRAMES_PER_S[0] <= frames_per_s <= FRAMES_PER_S[1]:
            raise UserError(f"{path} has {frames_per_s:g} frames a second. Record at least {FRAMES_PER_S[0]}.")
        if max(frames, last_s * frames_per_s + 1) < LEAST_OF_ITS_LENGTH * promised:
            raise UserError(f"{path} is truncated: it has {frames} of its {promised:.0f} frames. Copy it again.")
        if frames < SCENE_FRAMES:
            raise UserError(f"{path} is shorter than one scene of {SCENE_FRAMES} frames. Give a longer video.")
        return cls(path, frames_per_s, frames // SCENE_FRAMES, tuple(stills))

    def scenes(self, first: int = 0) -> Iterator[Clip]:
        """They count from 0."""
        with _capture(self.path) as capture:
            if first:
                capture.set(cv2.CAP_PROP_POS_FRAMES, first * SCENE_FRAMES)
            for _ in range(first, self.scene_count):
                frames = [_shrunk(self.path, *capture.read(), LONGEST_SIDE_PX) for _ in range(SCENE_FRAMES)]
                yield Clip(frames.__iter__, self.frames_per_s, self.stills)


class Scene(NamedTuple):
    video: Video
    number: int  # from 1

    def read(self) -> Clip:
        return next(self.video.scenes(self.number - 1))


def _shrunk(path: Path, was_read: bool, frame: cv2.typing.MatLike, longest_px: int) -> cv2.typing.MatLike:
    if not was_read:
        raise damaged(path)
    if (scale := longest_px / max(frame.shape)) < 1:
        frame = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)


def video_files(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if path.suffix.lower() in SUFFIXES and not path.is_dir()]


@contextmanager
def _capture(path: Path) -> Iterator[cv2.VideoCapture]:
    with reading(path):
        path.open("rb").close()  # OpenCV does not say why it cannot open a file
        if path.suffix.lower() not in SUFFIXES:
            raise UserError(f"{path} is no video. Give one such as MP4, AVI or MKV.")
        capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    try:
        if not capture.isOpened():
            raise damaged(path)
        yield capture
    finally:
        capture.release()

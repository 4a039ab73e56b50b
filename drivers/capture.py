"""The raw frames of all bands for one trigger."""

from dataclasses import dataclass

from drivers.camera import Frame


@dataclass(frozen=True)
class Capture:
    frames: tuple[Frame | None, ...]  # one a band; None where none arrived
    triggered_s: float  # on the monotonic clock
    completed_s: float  # when the last frame arrived or was given up
    problem: str | None = None  # why the frames must not be graded

"""What every light driver offers, and the lights that hang on a camera's output line."""

from collections.abc import Sequence
from typing import Protocol

from drivers.camera import Camera


class Lights(Protocol):
    """Used by one thread at a time. Failures are DeviceError."""

    def open(self) -> None:
        """Connect. May follow `close`."""

    def show(self, levels_pct: Sequence[float]) -> None:
        """Set each band's level, 0 for off, and return once it holds. Called every few seconds as a health check."""

    def close(self) -> None:
        """Turn every band off if that can still be done, and disconnect. Never raises."""


class StrobeLines:
    """LEDs that a camera's output line switches. They are on or off, so exposure sets their brightness."""

    def __init__(self, outputs: Sequence[tuple[Camera, str]]) -> None:
        self._outputs = outputs  # one a band

    def open(self) -> None:
        """The rig opens the cameras."""

    def show(self, levels_pct: Sequence[float]) -> None:
        for (camera, line), level_pct in zip(self._outputs, levels_pct, strict=True):
            camera.set_strobe(line, level_pct > 0)

    def close(self) -> None:
        """They flash only while a camera exposes."""


class AlwaysOn:
    """Lights that the station does not switch."""

    def open(self) -> None: ...

    def show(self, levels_pct: Sequence[float]) -> None: ...

    def close(self) -> None: ...

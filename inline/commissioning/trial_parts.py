"""Parts that an operator brings for a check or a study. They are measured as on the line, and give no result."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from drivers.camera import Frame
from drivers.capture import Capture
from inline.commissioning.bench import FRAME_TIMEOUT_MS, Bench, open_bench
from inline.commissioning.operator import EmptyBelt, Laid, Operator
from inline.config.station import StationConfig
from inline.domain.checks import Signed
from inline.domain.clock import Clock
from inline.domain.release import RELEASE
from inline.domain.setup import Setup
from inline.errors import UserError
from inline.grading.inspection import inspect_capture
from inline.grading.measure import Measured
from inline.station.hardware import Hardware

TRIES = 5
CAPTURE_S = FRAME_TIMEOUT_MS / 1000 + 1


def check_ready(config: StationConfig, setup: Setup) -> None:
    """Refuse a station that could not measure what an operator brings."""
    if not config.has_cameras:
        raise UserError("This station has no cameras.")
    if setup.calibration is None or not setup.models:
        raise UserError("Calibrate the station, and give it a model, first.")


def signed(hardware: Hardware, setup: Setup, who: str, clock: Clock) -> Signed:
    return Signed(time=clock.stamp(), by=who, origin=hardware.origin, release=RELEASE, setup=setup.ids)


@dataclass(frozen=True)
class TrialParts:
    bench: Bench
    setup: Setup
    operator: Operator

    def request(self, what: str) -> str:
        """A part that lies still looks sharper than one that moves, so it comes the way that all parts do."""
        return f"Run {what} past the cameras" if self._has_a_photo_eye else f"Lay {what} under the cameras"

    def measure(self, words: str, laid: Laid, expected: str | None = None) -> Measured:
        if self._has_a_photo_eye:
            capture = self._as_it_passes(words, laid)
        else:
            self.operator.ask(words, laid)
            capture = Capture(tuple(map(Frame, self.bench.capture())), 0, 0)
        return inspect_capture(capture, self.setup, self.bench.hardware.config.wavelengths_nm, expected=expected)

    @property
    def _has_a_photo_eye(self) -> bool:
        return self.bench.hardware.config.trigger.source == "line"

    def _as_it_passes(self, words: str, laid: Laid) -> Capture:
        trouble = None
        for _ in range(TRIES):
            self.bench.take_captures()
            self.operator.ask(f"{trouble}, so do it again. {words}" if trouble else words, laid)
            time.sleep(self.bench.hardware.timing.min_gap_s)  # in which the last pulse's frames arrive
            captures = self.bench.take_captures(CAPTURE_S)
            if len(captures) != 1:  # of several, any might be the part
                trouble = "The photo-eye fired more than once" if captures else "The photo-eye did not fire"
            elif captures[0].problem:
                trouble = f"The capture failed ({captures[0].problem})"
            else:
                return captures[0]
        raise UserError(f"{trouble}, at the last of {TRIES} tries. Check the photo-eye and the cables.")


@contextmanager
def trial_parts(hardware: Hardware, setup: Setup, operator: Operator) -> Iterator[TrialParts]:
    operator.ask("Clear the belt. Let it run as usual, but with nothing on it.", EmptyBelt())
    with open_bench(hardware, keeps_its_trigger=True) as bench:
        yield TrialParts(bench, setup, operator)

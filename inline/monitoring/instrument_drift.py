"""Watches the instrument itself, against how it was in the first parts after its calibration."""

from collections import deque
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from calibration.calibration import Calibration
from drivers.capture import Capture
from inline.config.station import StationConfig
from inline.domain.alarm import Cause, Priority
from inline.domain.clock import Clock
from inline.domain.reasons import Reason
from inline.domain.setup import Saved
from inline.grading.measure import Measured
from inline.monitoring.health import BandDrift
from inline.monitoring.vitals import VitalsReader
from inline.store import Store
from inline.store.state import CALIBRATION_FIRST_USED, FIRST_SHARPNESS, USUAL_READINGS, Readings

FIRST_PARTS = 10  # show what is usual
# Each alarm judges the median of the latest parts: the more its reading depends on the part, the more parts.
LIGHT_PARTS, ALIGNMENT_PARTS, OTHER_PARTS = 3, 6, 20
DIMMING_ALLOWANCE = 3  # light that changes in all bands alike is like a shadow, which the models have met
WARNING_SHARE = 0.5  # of the limit on light
DEADBAND = 0.8  # an alarm clears at this share of the level that raised it
BLURRED, TOO_BLURRED = 0.75, 0.6  # of the usual sharpness
APART_PX, TOO_FAR_APART_PX = 0.7, 1.0
WATCHED = frozenset({"light", "focus", "alignment", "unknown", "saturation"})  # the keys of the alarms
UNSTEADYING = {"light", "focus", "alignment"}  # the alarms during which no part is charted


@dataclass(frozen=True)
class InstrumentCheck:
    steady: bool  # whether the part's numbers may be charted
    distrust: str | None = None  # why they cannot be trusted at all


UNCHECKED = InstrumentCheck(steady=False)


@dataclass(frozen=True)
class _Deviation:
    share: float  # of the level that raises its alarm
    words: str
    action: str
    is_grave: bool = False  # parts are `manual`
    respect: str = "all"  # which band, and which way

    def cause(self) -> Cause:
        priority: Priority = "high" if self.is_grave else "medium"
        return Cause("instrument", priority, self.words, self.action, {self.respect: self.share})


class InstrumentWatch:
    """`check_part` runs on the inspection thread and the rest on others. They share only whole values."""

    def __init__(self, store: Store, config: StationConfig, calibration: Saved[Calibration], clock: Clock) -> None:
        self._store = store
        self._state = store.state
        self._config = config.instrument
        self._clock = clock
        self._band_names = [f"{nm:g} nm" for nm in config.wavelengths_nm]
        self._reader = VitalsReader(calibration.content, config.instrument.reference)
        self._usual_slot = USUAL_READINGS.of(calibration=calibration.id, reference=config.instrument.reference)
        self._sharpness_slot = FIRST_SHARPNESS.of(calibration=calibration.id, reference=config.instrument.reference)
        self._usual = self._state.get(self._usual_slot)
        self._first_sharpness = self._state.get(self._sharpness_slot) or {}
        self._stored = (self._usual, self._first_sharpness)
        first_used = self._state.first_seen(CALIBRATION_FIRST_USED.of(calibration=calibration.id), clock.stamp())
        self._first_used = datetime.fromisoformat(first_used)
        self._recent: deque[Readings] = deque(maxlen=OTHER_PARTS)
        self._causes: dict[str, Cause] = {}
        self.bands: list[BandDrift] = []

    def check_part(self, capture: Capture, measured: Measured) -> InstrumentCheck:
        if measured.cube is None:
            return UNCHECKED
        vitals = self._reader.read(capture.pixels)
        self._recent.append(
            Readings(
                brightness=vitals.brightness,
                sharpness=self._against_its_product(vitals.sharpness, measured),
                saturated_pct=vitals.saturated_pct,
                unknown_pct=measured.measurements.get("unknown_pct", 0.0),
                apart_px=measured.cube.apart_px,
            )
        )
        if self._usual is None and len(self._recent) >= FIRST_PARTS:
            self._usual = self._median(FIRST_PARTS)
        usual = self._usual or self._median(FIRST_PARTS)
        sharpness = self._median(OTHER_PARTS).sharpness
        ratios = _ratios(vitals.brightness, usual.brightness).tolist()
        self.bands = [BandDrift(*figures) for figures in zip(ratios, sharpness, strict=True)]
        self._causes = self._find_causes(usual)

        light = self._light(vitals.brightness, usual)
        steady = light.share <= 1 and not self._causes.keys() & UNSTEADYING
        if light.is_grave:
            return InstrumentCheck(steady, _in_lower_case(light.words))
        return InstrumentCheck(steady, "a band has lost focus" if min(sharpness) < TOO_BLURRED else None)

    def fog(self, capture: Capture) -> str | None:
        """Fog scatters light, which changes how bright the reference looks."""
        if self._usual is None:
            return None
        light = self._light(self._reader.read(capture.pixels).brightness, self._usual)
        return _in_lower_case(light.words) if light.share > 1 else None

    def store_what_was_learned(self) -> None:
        """The inspection thread must not wait for this, so another calls it now and then."""
        usual, first_sharpness = self._usual, self._first_sharpness
        if (usual, first_sharpness) != self._stored:
            with self._store.transaction(synced=False):
                self._state.set(self._usual_slot, usual)
                self._state.set(self._sharpness_slot, first_sharpness)
            self._stored = (usual, first_sharpness)

    def causes(self) -> dict[str, Cause]:
        causes = dict(self._causes)
        days = (self._clock.now() - self._first_used).days
        if days >= self._config.max_calibration_days:
            causes["calibration"] = Cause(
                "instrument", "low", f"The calibration is {days} days old", "Calibrate again."
            )
        return causes

    def unwatched(self) -> frozenset[str]:
        """The causes that too few parts have come to judge. A new calibration starts with none."""
        has_seen_enough = len(self._recent) >= LIGHT_PARTS
        return frozenset() if has_seen_enough or self._usual is None else WATCHED

    def _against_its_product(self, sharpness: list[float], measured: Measured) -> list[float]:
        """Products differ in fine detail by as much as a blurred lens does, so each is held to its own first parts."""
        product = measured.label or ""
        first = self._first_sharpness.get(product, [])
        shares = _ratios(sharpness, np.median(first, axis=0).tolist() if first else sharpness)
        is_a_good_example = (
            not measured.doubts and "focus" not in self._causes and (not first or shares.min() >= BLURRED)
        )
        if len(first) < FIRST_PARTS and is_a_good_example:
            self._first_sharpness = self._first_sharpness | {product: [*first, sharpness]}
        is_empty = any(doubt.code == Reason.empty for doubt in measured.doubts)
        return [1.0] * len(sharpness) if is_empty or not first else shares.tolist()

    def _median(self, parts: int) -> Readings:
        latest = [dict(readings) for readings in list(self._recent)[-parts:]]
        medians = {name: np.median([readings[name] for readings in latest], axis=0) for name in Readings.model_fields}
        return Readings(**{name: median.tolist() for name, median in medians.items()})

    def _light(self, brightness: list[float], usual: Readings) -> _Deviation:
        """The worse of two changes: that of one band against the others, and that of all bands together."""
        ratios = _ratios(brightness, usual.brightness)
        common = max(float(np.median(ratios)), 1e-9)
        own_changes = ratios / common - 1
        band = int(np.abs(own_changes).argmax())
        limit = self._config.max_drift_pct / 100

        def deviation(subject: str, change: float, allowed: float, action: str) -> _Deviation:
            way = "darker" if change < 0 else "brighter"
            words = f"{subject} {100 * abs(change):.0f} % {way} than after calibration"
            share = abs(change) / (WARNING_SHARE * allowed)
            return _Deviation(
                share, words, f"{action} Then calibrate again.", abs(change) > allowed, f"{subject} {way}"
            )

        one_band = deviation(
            f"The {self._band_names[band]} band is", float(own_changes[band]), limit, "Check that LED and its lens."
        )
        all_bands = deviation(
            "All bands are", common - 1, DIMMING_ALLOWANCE * limit, "Clean the window and the reference."
        )
        return max(one_band, all_bands, key=lambda worse: worse.share)

    def _find_causes(self, usual: Readings) -> dict[str, Cause]:
        if len(self._recent) < LIGHT_PARTS:
            return {}
        lately = self._median(OTHER_PARTS)
        least_sharpness = min(lately.sharpness)
        apart_px = self._median(ALIGNMENT_PARTS).apart_px
        deviations = {
            "light": self._light(self._median(LIGHT_PARTS).brightness, usual),
            "focus": _Deviation(
                (1 - least_sharpness) / (1 - BLURRED),
                f"The {self._band_names[lately.sharpness.index(least_sharpness)]} band has lost focus",
                "Wipe the window, and check that lens.",
                is_grave=least_sharpness < TOO_BLURRED,
            ),
            "alignment": _Deviation(
                apart_px / APART_PX,
                "A camera is out of line with the others",
                "Fasten it, and calibrate again.",
                is_grave=apart_px > TOO_FAR_APART_PX,
            ),
            "unknown": _Deviation(
                lately.unknown_pct / (2 * usual.unknown_pct + 2),
                f"{lately.unknown_pct:.0f} % of pixels are unknown, against {usual.unknown_pct:.0f} % usually",
                "Look for droplets on the window, or for a product that the model has not seen.",
            ),
            "saturation": _Deviation(
                lately.saturated_pct / (2 * usual.saturated_pct + 1),
                f"{lately.saturated_pct:.1f} % of a frame is saturated",
                "Look for stray light, foil or standing water.",
            ),
        }
        return {
            key: deviation.cause()
            for key, deviation in deviations.items()
            if deviation.share > (DEADBAND if key in self._causes else 1)
        }


def _ratios(values: list[float], usual: list[float]) -> np.typing.NDArray[np.float64]:
    return np.asarray(np.divide(values, np.maximum(usual, 1e-9)))


def _in_lower_case(sentence: str) -> str:
    """So that it can stand in a result's reason."""
    return sentence[0].lower() + sentence[1:]

"""Watches the instrument itself, against how it was in the first parts after its calibration."""

from collections import deque
from datetime import UTC, datetime
from typing import Any

import numpy as np

from calibration.calibration import Calibration
from drivers.capture import Capture
from inline.config.station import StationConfig
from inline.domain.clock import stamp
from inline.files.bundles import Saved
from inline.grading.measure import Measured
from inline.monitoring.alarms import Cause
from inline.monitoring.vitals import VitalsReader
from inline.store.database import Database

FIRST_PARTS = 10  # make the baseline
QUICK_PARTS, SLOW_PARTS = 3, 20  # over which light, and what also depends on the part, are judged
DIMMING_ALLOWANCE = 3  # light that changes in all bands alike is like a shadow, which the models have met
WARNING_SHARE, DEADBAND = 0.5, 0.8  # of the limit; and of the warning level, to clear it
BLURRED, TOO_BLURRED = 0.75, 0.6  # of the usual sharpness


class InstrumentWatch:
    """`see` runs on the inspection thread and `causes` on another; they share only whole values."""

    def __init__(self, database: Database, config: StationConfig, calibration: Saved[Calibration]) -> None:
        self._database, self._config = database, config.instrument
        self._names = [f"{nm:g} nm" for nm in config.wavelengths_nm]
        self._reader = VitalsReader(calibration.content, config.instrument.reference)
        self._key = f"vitals {calibration.id} {config.instrument.reference}"
        self._usual: dict[str, Any] | None = database.fact(self._key)
        self._sharpness: dict[str, list[list[float]]] = database.fact(f"{self._key} sharpness", {})  # by product
        self._saved = self._usual, self._sharpness
        self._since = datetime.fromisoformat(database.first_seen(f"calibration {calibration.id}", stamp()))
        self._recent: deque[dict[str, Any]] = deque(maxlen=SLOW_PARTS)
        self._found: dict[str, Cause] = {}
        self.bands: list[dict[str, float]] = []  # for people: each band's figures, as shares of the usual

    def see(self, capture: Capture, measured: Measured) -> tuple[bool, str | None]:
        """Whether this part's numbers may be charted, and why they cannot be trusted at all, if so."""
        if measured.cube is None:
            return False, None
        vitals = self._reader.read(capture.pixels)
        now = {
            "brightness": vitals.brightness,
            "sharpness": self._against_its_product(vitals.sharpness, measured),
            "saturated_pct": vitals.saturated_pct,
            "unknown_pct": measured.measurements.get("unknown_pct", 0.0),
            "apart_px": measured.cube.apart_px,
        }
        self._recent.append(now)
        if self._usual is None and len(self._recent) >= FIRST_PARTS:
            self._usual = self._typical(FIRST_PARTS)
        usual = self._usual or self._typical(FIRST_PARTS)
        light = self._light(now, usual)
        sharp = np.array(self._typical(SLOW_PARTS)["sharpness"])
        self.bands = [
            {"brightness": level / max(normal, 1e-9), "sharpness": float(share)}
            for level, normal, share in zip(vitals.brightness, usual["brightness"], sharp, strict=True)
        ]
        self._found = self._judge(usual, sharp)
        distrust = light[1] if light[0] > 1 else "a band has lost focus" if sharp.min() < TOO_BLURRED else None
        return light[0] <= WARNING_SHARE and not self._found.keys() & {"light", "focus", "alignment"}, distrust

    def fog(self, capture: Capture) -> str | None:
        """Fog scatters light, which changes how bright the reference looks."""
        if self._usual is None:
            return None
        share, words, _ = self._light({"brightness": self._reader.read(capture.pixels).brightness}, self._usual)
        return words[0].lower() + words[1:] if share > WARNING_SHARE else None

    def causes(self) -> dict[str, Cause]:
        if (learned := (self._usual, self._sharpness)) != self._saved:
            self._database.set_fact(self._key, learned[0])
            self._database.set_fact(f"{self._key} sharpness", learned[1])
            self._saved = learned
        found = dict(self._found)
        if (days := (datetime.now(UTC) - self._since).days) >= self._config.max_calibration_days:
            found["calibration"] = Cause("instrument", "low", f"The calibration is {days} days old", "Calibrate again.")
        return found

    def _against_its_product(self, sharpness: list[float], measured: Measured) -> list[float]:
        """Products differ in fine detail by as much as a blurred lens does, so each is held to its own first parts."""
        product = measured.label or ""
        first = self._sharpness.get(product, [])
        if (
            len(first) < FIRST_PARTS
            and not measured.doubts
            and "focus" not in self._found
            and self._is_sharp(first, sharpness)
        ):
            self._sharpness = self._sharpness | {product: [*first, sharpness]}
        unfamiliar = not first or any(doubt.code == "empty" for doubt in measured.doubts)
        return [1.0] * len(sharpness) if unfamiliar else (sharpness / np.median(first, axis=0).clip(1e-9)).tolist()

    @staticmethod
    def _is_sharp(first: list[list[float]], sharpness: list[float]) -> bool:
        return not first or bool((sharpness >= BLURRED * np.median(first, axis=0)).all())

    def _typical(self, parts: int) -> dict[str, Any]:
        last = list(self._recent)[-parts:]
        return {name: np.median([each[name] for each in last], axis=0).tolist() for name in last[0]}

    def _light(self, now: dict[str, Any], usual: dict[str, Any]) -> tuple[float, str, str]:
        """The worst change of light as a share of its limit, in words, and its mend."""
        ratios = np.divide(now["brightness"], np.maximum(usual["brightness"], 1e-9))
        common = max(float(np.median(ratios)), 1e-9)
        own = ratios / common - 1
        band, limit = int(np.abs(own).argmax()), self._config.max_drift_pct / 100

        def words(change: float) -> str:
            return f"{100 * abs(change):.0f} % {'darker' if change < 0 else 'brighter'} than after calibration"

        return max(
            (
                float(abs(own[band])) / limit,
                f"The {self._names[band]} band is {words(own[band])}",
                "Check that LED and its lens.",
            ),
            (
                abs(common - 1) / limit / DIMMING_ALLOWANCE,
                f"All bands are {words(common - 1)}",
                "Clean the window and the reference.",
            ),
        )

    def _judge(self, usual: dict[str, Any], sharp: np.typing.NDArray[np.float64]) -> dict[str, Cause]:
        quick, slow = self._typical(QUICK_PARTS), self._typical(SLOW_PARTS)
        light, light_words, light_mend = self._light(quick, usual)
        apart_px, unknown_pct, saturated_pct = (
            self._typical(2 * QUICK_PARTS)["apart_px"],
            slow["unknown_pct"],
            slow["saturated_pct"],
        )
        # Each is a share of its warning level.
        checks = {
            "light": (light / WARNING_SHARE, light_words, f"{light_mend} Then calibrate again."),
            "focus": (
                (1 - sharp.min()) / (1 - BLURRED),
                f"The {self._names[int(sharp.argmin())]} band has lost focus",
                "Wipe the window, and check that lens.",
            ),
            "alignment": (apart_px / 0.7, "A camera is out of line with the others", "Fasten it, and calibrate again."),
            "unknown": (
                unknown_pct / (2 * usual["unknown_pct"] + 2),
                f"{unknown_pct:.0f} % of pixels are unknown, against {usual['unknown_pct']:.0f} % usually",
                "Look for droplets on the window, or for a product that the model has not seen.",
            ),
            "saturation": (
                saturated_pct / (2 * usual["saturated_pct"] + 1),
                f"{saturated_pct:.1f} % of a frame is saturated",
                "Look for stray light, foil or standing water.",
            ),
        }
        grave = {"light": light > 1, "focus": sharp.min() < TOO_BLURRED, "alignment": apart_px > 1}
        return {
            key: Cause("instrument", "high" if grave.get(key) else "medium", words, mend)
            for key, (share, words, mend) in checks.items()
            if len(self._recent) >= QUICK_PARTS and share > (DEADBAND if key in self._found else 1)
        }

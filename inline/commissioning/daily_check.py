"""The daily check: a reference plate, a clean part, and that part with each test piece of foreign matter on it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from inline.commissioning.bench import open_bench
from inline.commissioning.operator import CheckPart, Operator, WhitePlate
from inline.commissioning.trial_parts import TrialParts, check_ready, signed, trial_parts
from inline.config.plant import CheckConfig
from inline.config.station import StationConfig
from inline.domain.checks import BandReading, Check, NewCheck
from inline.domain.clock import Clock
from inline.domain.finding import Finding
from inline.domain.reasons import Reason
from inline.domain.setup import Setup
from inline.errors import UserError
from inline.grading.measure import Measured
from inline.pictures.small import data_url, small_picture
from inline.station.hardware import Hardware
from models.core.arrays import Floats
from models.core.findings import Doubt

STRIDE = 4
ZONES = 3  # along each side of the middle two thirds of the view, so that one dead LED of a bar shows
CLEAN_PART = "The clean part"


def check_config(config: StationConfig, setup: Setup) -> CheckConfig:
    check_ready(config, setup)
    if config.check is None:
        raise UserError("No daily check is set up. Add the table `[check]` to station.toml, with `plate_pct`.")
    return config.check


def daily_check(
    hardware: Hardware, setup: Setup, operator: Operator, record: Callable[[NewCheck], Check], who: str, clock: Clock
) -> Check:
    """It ends at the first step that fails, so that neither a cancel nor a power cut can hide the failure."""
    config = check_config(hardware.config, setup)
    steps = _Steps(config)
    steps.read_the_plate(hardware, setup, operator)
    if steps.all_passed:
        with trial_parts(hardware, setup, operator) as parts:
            steps.measure_a_clean_part(parts)
            for name in config.test_pieces:
                if steps.all_passed:
                    steps.find_a_test_piece(parts, name)
    if not config.test_pieces and any(name.startswith("foreign_") for name in setup.measurement_names()):
        steps.findings.append(
            Finding(True, "No test piece is set up, so the search for foreign matter was not tested.")
        )
    signature = dict(signed(hardware, setup, who, clock))
    return record(NewCheck(**signature, findings=steps.findings, bands=steps.bands, pictures=steps.pictures))


@dataclass
class _Steps:
    config: CheckConfig
    findings: list[Finding] = field(default_factory=list)
    bands: list[BandReading] = field(default_factory=list)
    pictures: dict[str, str] = field(default_factory=dict)

    @property
    def all_passed(self) -> bool:
        return all(finding.ok for finding in self.findings)

    def read_the_plate(self, hardware: Hardware, setup: Setup, operator: Operator) -> None:
        config, calibration = self.config, setup.loaded_calibration
        assert calibration
        wavelengths_nm = hardware.config.wavelengths_nm
        stated_pct = np.broadcast_to(config.plate_pct, len(wavelengths_nm)).tolist()
        words = f"Stop the belt. Lay the reference plate {config.plate_height_mm:g} mm above it, filling the view."
        operator.ask(words, WhitePlate(config.plate_height_mm, stated_pct[0] / 100))
        with open_bench(hardware) as bench:
            planes = calibration.rectifier.view(bench.capture(), config.plate_height_mm)[:, ::STRIDE, ::STRIDE]
        self.bands = [
            BandReading(wavelength_nm=nm, stated_pct=stated, read_pct=_worst_zone_pct(plane, stated))
            for nm, stated, plane in zip(wavelengths_nm, stated_pct, planes, strict=True)
        ]
        tolerance = f"{config.tolerance_pct:g} %"
        faults = [fault for band in self.bands if (fault := _fault_of(band, config.tolerance_pct))]
        self.findings += faults or [Finding(True, f"Every band reads the plate to within {tolerance}.")]

    def measure_a_clean_part(self, parts: TrialParts) -> None:
        """It shows the alignment, and that what is found later is the test piece."""
        measured = parts.measure(f"{parts.request('a clean part of a usual product')}.", CheckPart(None))
        self._keep_a_picture(CLEAN_PART, measured)
        if doubts := _doubts(measured):
            self.findings.append(Finding(False, f"The clean part would be manual: {doubts[0].reason}."))
        else:
            self.findings.append(Finding(True, "The clean part is validly measured."))
        if measured.cube and not measured.cube.doubts:
            apart_px, most_px = measured.cube.apart_px, self.config.max_apart_px
            words = f"The bands lie {apart_px:.2f} px apart, and {most_px:g} is allowed."
            is_aligned = apart_px <= most_px
            mend = "" if is_aligned else " Fasten the cameras, and calibrate again."
            self.findings.append(Finding(is_aligned, words + mend))

    def find_a_test_piece(self, parts: TrialParts, name: str) -> None:
        words = f"Put the test piece “{name}” on top of that part, with no other piece. {parts.request('it')}."
        measured = parts.measure(words, CheckPart(name))
        self._keep_a_picture(name, measured)
        doubts = _doubts(measured)
        if found := next((doubt for doubt in doubts if doubt.code == Reason.foreign_matter), None):
            self.findings.append(Finding(True, f"The test piece “{name}” was found: {found.reason}."))
        else:
            instead = f" The part would be manual for another reason: {doubts[0].reason}." if doubts else ""
            self.findings.append(Finding(False, f"The test piece “{name}” was missed.{instead}"))

    def _keep_a_picture(self, caption: str, measured: Measured) -> None:
        if measured.cube:
            self.pictures[caption] = data_url(small_picture(measured.cube, measured.findings))


def _doubts(measured: Measured) -> list[Doubt]:
    """Without those that say nothing of the instrument: nobody has announced this part, and nothing judges it."""
    doubts = filter(None, [measured.failure, *measured.doubts])
    return [doubt for doubt in doubts if doubt.code not in (Reason.not_identified, Reason.outdated_correction)]


def _worst_zone_pct(plane: Floats, stated_pct: float) -> float | None:
    rows, columns = (slice(side // 6, side - side // 6) for side in plane.shape)
    strips = np.array_split(plane[rows, columns], ZONES)
    zones = [zone for strip in strips for zone in np.array_split(strip, ZONES, axis=1)]
    if any(np.isnan(zone).mean() > 1 / 2 for zone in zones):
        return None
    read_pct = [round(100 * float(np.nanmedian(zone)), 2) for zone in zones]
    return max(read_pct, key=lambda pct: abs(pct - stated_pct))


def _fault_of(band: BandReading, tolerance_pct: float) -> Finding | None:
    name = f"The {band.wavelength_nm:g} nm band"
    if band.read_pct is None:
        return Finding(False, f"{name} is saturated on the plate. Look for stray light, and check the plate's height.")
    off_pct = 100 * (band.read_pct / band.stated_pct - 1)
    if abs(off_pct) <= tolerance_pct:
        return None
    return Finding(
        False,
        f"{name} reads the plate {abs(off_pct):.1f} % too {'dark' if off_pct < 0 else 'bright'}, and "
        f"{tolerance_pct:g} % is allowed. Clean the window and the plate, and check that LED.",
    )

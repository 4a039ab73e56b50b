"""The owner of a station's hardware and its running rig."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from calibration.calibration import Calibration, Instrument
from drivers.camera import CameraInfo
from drivers.capture import Capture, Deliver, DeviceFault, Rig
from inline.config.station import StationConfig
from inline.domain.clock import Clock
from inline.domain.setup import Saved
from inline.errors import UserError
from inline.files.journal import Journal
from inline.station.hardware import Hardware
from inline.station.setup_checks import misfit, tied_to
from inline.store import Store, StoreError

TEST_CAPTURE_S = 30


@dataclass(frozen=True)
class _TestCapture:
    """A part that the photo-eye triggers before or after it still gets its result."""

    not_before_s: float
    capture: Future[Capture] = field(default_factory=Future)


class Devices:
    def __init__(self, hardware: Hardware, store: Store, journal: Journal, clock: Clock) -> None:
        self._hardware = hardware
        self._store = store
        self._journal = journal
        self._clock = clock
        self._rig: Rig | None = None  # None unless it runs
        self._last_opened: tuple[Hardware, Rig] | None = None  # parts that it captured may still wait to be graded
        self._opening = threading.Lock()
        self._last_fitted: tuple[str, Hardware, list[CameraInfo | None]] | None = None  # with that calibration's id
        self._failure_to_open: DeviceFault | None = None
        self._running = ExitStack()
        self._lit = True
        self._deliver: Deliver | None = None
        self._test: _TestCapture | None = None
        self._triggering = threading.Lock()
        self._last_trigger_s = float("-inf")

    @property
    def config(self) -> StationConfig:
        return self._hardware.config

    @property
    def discarded_frames(self) -> int:
        rig = self._rig
        return rig.discarded_frames if rig else 0

    def start(self, deliver: Deliver) -> None:
        self._deliver = deliver
        self._open()

    def stop(self) -> None:
        """Deliver what has been triggered, turn the lights off and release the cameras."""
        self._rig = None
        self._running.close()

    @contextmanager
    def lent(self) -> Iterator[Hardware]:
        """Release the cameras, so that a calibration can open them. Afterwards the rig starts anew."""
        self.stop()
        try:
            yield self._hardware
        finally:
            self._open()

    def use_levels(self, config: StationConfig) -> None:
        """Take over the exposures and LED levels that a calibration found. Only while the cameras are lent."""
        assert self._rig is None
        self._hardware = self._hardware.with_config(config)

    def light(self, on: bool) -> None:
        self._lit = on
        if rig := self._rig:
            rig.light([level_pct if on else 0.0 for level_pct in self.config.levels_pct])

    def trigger(self) -> None:
        wanted = self.config.trigger
        if wanted.source == "line":
            raise UserError('This station is triggered by its photo-eye. Set `trigger.source` to "software".')
        rig = self._running_rig()
        if self._test is not None:
            raise UserError("The station is checking its view. Trigger again when it has resumed.")
        with self._triggering:
            now_s = self._clock.monotonic()
            if 1000 * (now_s - self._last_trigger_s) < wanted.min_gap_ms:
                raise UserError(f"The last trigger was under {wanted.min_gap_ms:g} ms ago.")
            self._last_trigger_s = now_s
            if not self.config.replay:  # whose triggers give nothing once the recording has ended
                self._journal.requested += 1
        rig.trigger()

    def test_capture(self) -> Capture:
        """Take a capture for checking the view. It gives no result, so the station must be halted."""
        min_gap_s = self._hardware.timing.min_gap_s
        test = self._test = _TestCapture(not_before_s=time.monotonic() + min_gap_s)
        try:
            time.sleep(min_gap_s)
            self._running_rig().trigger()
            return test.capture.result(TEST_CAPTURE_S)
        except TimeoutError:
            raise UserError("The cameras sent no frames.") from None
        finally:
            self._test = None

    def faults(self) -> list[DeviceFault]:
        rig = self._rig
        if rig:
            return rig.faults()
        return [self._failure_to_open] if self._failure_to_open else []

    def cameras(self) -> list[CameraInfo | None]:
        """Each band's camera, as it last connected."""
        rig = self._rig
        return (rig.cameras() if rig else []) or [None] * len(self.config.bands)

    def misfit(self, calibration: Saved[Calibration] | None) -> str | None:
        """How the cameras and lights differ from those that the calibration was made with, if they do."""
        with self._opening:  # a rig can deliver before `_open` has noted it
            opened = self._last_opened
        if calibration is None or opened is None:
            return None
        hardware, rig = opened
        # A PLC asks a hundred times a second, and nearly always about the same.
        question = (calibration.id, hardware, list(rig.cameras()))
        if self._last_fitted == question:
            return None
        if (now := hardware.instrument(rig)) is None:  # a camera has never answered, so no capture is whole
            return None
        try:
            then = tied_to(calibration, lambda slot: self._store.state.first_seen(slot, now)) or now
        except StoreError as error:
            return f"the calibration cannot be checked: {error}"
        if not (words := misfit(then, now, self.config.wavelengths_nm)):
            self._last_fitted = question
        return words

    def levels_for(self, wanted: Saved[Calibration] | None, current: Saved[Calibration] | None) -> StationConfig:
        """The config, with the exposures and LED levels in which one calibration differs from the current one."""
        config = self.config
        then, now = self._instrument_of(wanted), self._instrument_of(current)
        if then is None or now is None:
            return config
        changes = [
            {key: old[key] for key in ("light_pct", "exposure_us") if old[key] != new[key]}
            for old, new in zip(then, now, strict=True)
        ]
        if config.sequential:  # the one camera's exposure stands in `[cameras]`
            exposures = [{"exposure_us": keys.pop("exposure_us")} for keys in changes if "exposure_us" in keys]
            config = config.changed(cameras=exposures[0] if exposures else {})
        bands = [band.model_copy(update=keys) for band, keys in zip(config.bands, changes, strict=True)]
        return config.model_copy(update={"bands": bands})

    def _instrument_of(self, calibration: Saved[Calibration] | None) -> Instrument | None:
        return tied_to(calibration, self._store.state.get) if calibration else None

    def _open(self) -> None:
        with self._opening:
            try:
                self._rig = self._running.enter_context(self._hardware.running(self._hand_on, self._lit))
            except Exception as error:
                self._failure_to_open = DeviceFault("device_failed", "rig", str(error))
                raise
            self._failure_to_open = None
            self._last_opened = (self._hardware, self._rig)

    def _running_rig(self) -> Rig:
        if (rig := self._rig) is None:
            raise UserError("The cameras are not running. Finish or cancel any calibration, check or study first.")
        return rig

    def _hand_on(self, capture: Capture) -> None:
        test = self._test
        if test and capture.triggered_s >= test.not_before_s and not test.capture.done():
            test.capture.set_result(capture)
        elif self._deliver:
            self._deliver(capture)

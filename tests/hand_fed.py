"""A whole service whose captures and clock come from the test. All else is the product's own wiring."""

import queue
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from drivers.camera import CameraInfo
from drivers.capture import Capture
from drivers.lights import AlwaysOn
from inline.domain.clock import Clock
from inline.domain.events import ResultPublished
from inline.service import Line, running_service
from inline.station.hardware import Hardware


class ManualClock(Clock):
    """Time stands still until the test moves it."""

    def __init__(self):
        self._start = datetime.now(UTC)
        self._elapsed_s = 0.0

    def now(self):
        return self._start + timedelta(seconds=self._elapsed_s)

    def monotonic(self):
        return 1000 + self._elapsed_s

    def advance(self, seconds):
        self._elapsed_s += seconds

    def jump(self, by):
        """Set the wall clock alone."""
        self._start += by


class HandFedRig:
    discarded_frames = 0

    def __init__(self, frames, bands, clock):
        self.frames = frames  # what is in view
        self.infos = [
            CameraInfo(f"{band}", "hand-fed", 1000, 0, (0, 0, 640, 480), "Mono8", 255) for band in range(bands)
        ]
        self.device_faults = []
        self.levels_pct = None
        self.deliver = None
        self._clock = clock

    def feed(self, frames=None, age_s=0, problem=None):
        now_s = self._clock.monotonic()
        self.deliver(Capture(self.frames if frames is None else frames, now_s - age_s, now_s, problem))

    def trigger(self):
        self.feed()

    def light(self, levels_pct):
        self.levels_pct = list(levels_pct)

    def faults(self):
        return self.device_faults

    def cameras(self):
        return self.infos

    def start(self):
        pass

    def stop(self):
        pass


class HandFedHardware(Hardware):
    origin = "simulated"

    def __init__(self, folder, config, rig):
        super().__init__(folder, config)
        self._hand_fed_rig = rig

    def with_config(self, config):
        return HandFedHardware(self.folder, config, self._hand_fed_rig)

    def _camera_settings(self):
        return []

    def _lights(self):
        return AlwaysOn()

    def _rig(self, deliver):
        self._hand_fed_rig.deliver = deliver
        self._hand_fed_rig.light(self.config.levels_pct)
        return self._hand_fed_rig


class HandFedLine:
    def __init__(self, service, rig):
        self.service, self.station, self.store, self.clock, self.rig = (
            service,
            service.station,
            service.store,
            service.clock,
            rig,
        )
        self._published = queue.Queue()
        # The last subscriber, so the others have had each result when it arrives here.
        self.station.subscribe(lambda event: isinstance(event, ResultPublished) and self._published.put(event.result))

    def next_result(self):
        return self._published.get(timeout=120)

    def box(self, *arguments, **options):
        """Feed one capture, and return its result."""
        self.rig.feed(*arguments, **options)
        return self.next_result()


@contextmanager
def hand_fed(folder, frames=(), **tables):
    """`tables` replaces keys of station.toml."""
    clock = ManualClock()
    config = folder.read_config().changed(**tables)
    rig = HandFedRig(frames, len(config.bands), clock)
    hardware = HandFedHardware(folder, config, rig)
    with running_service(Line(hardware), clock) as service:
        yield HandFedLine(service, rig)

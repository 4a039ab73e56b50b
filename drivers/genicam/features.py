"""What the station asks of a GenICam camera, whichever SDK has opened it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from drivers.camera import CameraSettings, DeviceError, Frame
from drivers.genicam import bandwidth, image, node_table, outputs
from drivers.genicam.clock import LatchedClock, ticks_per_s
from drivers.genicam.formats import FORMATS, developed
from drivers.genicam.nodes import Nodes, device_errors
from drivers.genicam.triggers import Triggering


class Features:
    """Making it applies every setting, to a camera that is open and does not stream. For one thread at a time."""

    def __init__(self, nodes: Nodes, settings: CameraSettings) -> None:
        self.nodes = nodes
        node_table.apply_early(nodes, settings.nodes)
        image.configure_image(nodes, settings)
        self.triggering = _triggering(nodes, settings)
        if settings.strobe_line:
            outputs.set_strobe(nodes, settings.strobe_line, on=True)
        bandwidth.configure_sending(nodes, settings)
        node_table.apply(nodes, settings.nodes)
        if self.triggering:
            self.triggering.select()

        info = image.image_info(nodes, settings)
        polarity = outputs.polarity(nodes, settings.strobe_line) if settings.strobe_line else {}
        self.info = replace(info, nodes={**info.nodes, **polarity}, link=bandwidth.link_of(nodes, info))
        self.counter_chunk = self.triggering.counter_chunk if self.triggering else None
        self.ticks_per_s = ticks_per_s(nodes)
        self._clock = _clock(nodes)
        self._missed_pulse = False
        self._is_fired = False  # the next frame is that of a software trigger

    def fire(self) -> None:
        """Trigger once by software, whatever the camera's trigger source is."""
        if self.triggering is None:
            raise DeviceError(f"Camera {self.nodes.serial} has no trigger.")
        self._missed_pulse |= self.triggering.fire()
        self._is_fired = True

    def frame(
        self,
        values: NDArray[Any] | None,
        frame_id: int | None = None,
        trigger_count: int | None = None,
        timestamp_s: float | None = None,
    ) -> Frame:
        """The frame of unpacked values that have just arrived, or of None for a broken one."""
        if self.triggering and not self._is_fired:
            self.triggering.forget_the_line()
        self._is_fired = False
        exposed_s = None
        if self._clock and timestamp_s:
            # The frame is worth more than its exact time, and a camera that is gone shows at the next grab.
            with suppress(DeviceError), device_errors("Cannot read the clock"):
                exposed_s = self._clock.on_the_host(timestamp_s)
        pixels = None if values is None else developed(values, FORMATS[self.info.pixel_format])
        missed_pulse, self._missed_pulse = self._missed_pulse, False
        return Frame(pixels, frame_id, trigger_count, timestamp_s or None, exposed_s, missed_pulse)


@contextmanager
def connected(camera_name: str, features: Features | None, doing: str) -> Iterator[Features]:
    """The features of a camera that must be open. Any failure names the camera and what it was doing."""
    if features is None:
        raise DeviceError(f"{camera_name} cannot {doing}: it is not connected. Check its power and cable.")
    with device_errors(f"{camera_name} failed to {doing}"):
        yield features


def _clock(nodes: Nodes) -> LatchedClock | None:
    """None if the camera has no latch, or one that does not work."""
    with suppress(DeviceError), device_errors("Cannot read the clock"):
        return LatchedClock(nodes)
    return None


def _triggering(nodes: Nodes, settings: CameraSettings) -> Triggering | None:
    if nodes.has("TriggerMode"):
        return Triggering(nodes, settings.trigger)
    if settings.trigger.source != "software":
        raise DeviceError(f'Camera {nodes.serial} has no trigger input. Set trigger.source to "software".')
    return None

"""Camera drivers that look at the simulated line."""

import queue
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from drivers.camera import Camera, CameraInfo, CameraSettings, DeviceError, Frame
from drivers.genicam.formats import FORMATS, developed
from drivers.simulated.line import NOMINAL_EXPOSURE_US, SimulatedLine

BAYER = "BayerRG8"
BUFFERS = 10  # a camera that is not read loses further frames, as a real one does


def simulated_serial(place: int) -> str:
    return f"SIM-{place + 1}"


class SimulatedCamera:
    def __init__(self, settings: CameraSettings, line: SimulatedLine) -> None:
        self._settings = settings
        self._line = line
        self._frames: queue.Queue[Frame] | None = None
        self._place = 0
        self._pulses = 0

    def open(self) -> CameraInfo:
        settings = self._settings
        array = self._line.array
        serials = [simulated_serial(place) for place in range(len(array.cameras))]
        if settings.serial not in serials:
            raise DeviceError(f"No simulated camera has the serial {settings.serial}. Use {', '.join(serials)}.")
        self._place = serials.index(settings.serial)
        exposure_us = settings.exposure_us or NOMINAL_EXPOSURE_US
        gain_db = settings.gain_db or 0.0
        _expose_for(self._line, self._place, exposure_us, gain_db)
        self._frames = queue.Queue(BUFFERS)
        rows, columns = array.optics[0].shape
        pixel_format = BAYER if settings.color else "Mono8"
        return CameraInfo(settings.serial, "simulated", exposure_us, gain_db, (0, 0, columns, rows), pixel_format, 255)

    def trigger(self) -> None:
        frames = self._frames
        if frames is None:
            raise DeviceError("The camera is closed.")
        self._pulses += 1
        pixels = self._line.seen_by(self._place)
        if pixels.ndim == 3:
            pixels = developed(_through_a_bayer_filter(pixels), FORMATS[BAYER])
        with suppress(queue.Full):
            frames.put_nowait(Frame(pixels, self._pulses, self._pulses, time.monotonic()))

    def grab(self, timeout_s: float) -> Frame | None:
        assert self._frames is not None
        try:
            return self._frames.get(timeout=timeout_s)
        except queue.Empty:
            return None

    def set_strobe(self, line: str, on: bool) -> None:
        raise DeviceError('A simulated camera has no output lines. Set `lights.driver` to "simulated".')

    def close(self) -> None:
        self._frames = None


class FedCamera:
    """A real driver on an emulator that plays image files, fed with what the simulated camera in `place` sees."""

    def __init__(self, playing: Callable[[Path], Camera], line: SimulatedLine, place: int) -> None:
        self._files = tempfile.TemporaryDirectory()
        self.camera = playing(Path(self._files.name))
        self._line = line
        self._place = place
        self._triggers = 0
        self._lock = threading.Lock()

    def open(self) -> CameraInfo:
        with self._lock:
            for number in range(2):
                self._write(number, np.zeros(self._line.array.optics[0].shape, np.uint8))
            self._triggers = 0
            info = self.camera.open()
        _expose_for(self._line, self._place, info.exposure_us or NOMINAL_EXPOSURE_US, info.gain_db or 0.0)
        return info

    def trigger(self) -> None:
        # The emulator reads a folder of two files afresh at each trigger, in turn.
        with self._lock:
            self._write(self._triggers % 2, self._line.seen_by(self._place))
            self.camera.trigger()
            self._triggers += 1

    def grab(self, timeout_s: float) -> Frame | None:
        return self.camera.grab(timeout_s)

    def set_strobe(self, line: str, on: bool) -> None:
        self.camera.set_strobe(line, on)

    def close(self) -> None:
        self.camera.close()

    def _write(self, number: int, pixels: NDArray[np.uint8]) -> None:
        in_opencvs_order = pixels[..., ::-1] if pixels.ndim == 3 else pixels
        cv2.imwrite(f"{self._files.name}/{number}.tif", in_opencvs_order, [cv2.IMWRITE_TIFF_COMPRESSION, 1])


def _expose_for(line: SimulatedLine, place: int, exposure_us: float, gain_db: float) -> None:
    for band in line.array.cameras[place]:
        line.exposures_us[band] = exposure_us * 10 ** (gain_db / 20)


def _through_a_bayer_filter(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    mosaic = rgb[..., 1].copy()
    mosaic[::2, ::2] = rgb[::2, ::2, 0]
    mosaic[1::2, 1::2] = rgb[1::2, 1::2, 2]
    return mosaic

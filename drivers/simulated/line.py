"""The simulated belt, its photo-eye, and the camera driver that looks at it."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from drivers.camera import Frame
from drivers.simulated.optics import Optics, Scene

BUFFERS = 10  # a camera that is not read loses further frames, as a real one does
REPEATS = 10


class CameraArray:
    """The optics of all cameras, one a band."""

    def __init__(self, wavelengths_nm: Sequence[float], width_px: int = 1280) -> None:
        self.wavelengths_nm = tuple(wavelengths_nm)
        with ThreadPoolExecutor() as pool:
            self.optics = list(pool.map(lambda index: Optics(index, width_px), range(len(wavelengths_nm))))

    def shoot(self, scene: Scene, rng: np.random.Generator) -> NDArray[np.uint8]:
        """Raw counts (band, y, x)."""
        bands = zip(self.optics, self.wavelengths_nm, strict=True)
        return np.stack([optics.expose(scene.radiance(optics, nm), rng) for optics, nm in bands])


class SimulatedCamera:
    def __init__(self) -> None:
        self._frames: queue.Queue[Frame] = queue.Queue(BUFFERS)
        self._pulses = 0

    def open(self) -> None:
        self._frames = queue.Queue(BUFFERS)

    def expose(self, pixels: NDArray[np.uint8], at_s: float) -> None:
        """The trigger wire."""
        self._pulses += 1
        with suppress(queue.Full):
            self._frames.put_nowait(Frame(pixels, self._pulses, self._pulses, at_s))

    def grab(self, timeout_s: float) -> Frame | None:
        try:
            return self._frames.get(timeout=timeout_s)
        except queue.Empty:
            return None

    def close(self) -> None:
        """It holds nothing."""


class SimulatedLine:
    """Carries parts past the cameras at a steady rate. When drawing cannot keep up, recent parts come again."""

    def __init__(
        self,
        array: CameraArray,
        next_part: Callable[[np.random.Generator], Scene],
        parts_per_s: float,
        seed: int | None,
    ) -> None:
        self._array, self._next_part, self._period_s = array, next_part, 1 / parts_per_s
        self._rng = np.random.default_rng(seed)
        self.cameras = [SimulatedCamera() for _ in array.optics]
        self._drawn: queue.Queue[NDArray[np.uint8]] = queue.Queue(1)
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=job, daemon=True) for job in (self._draw, self._run_belt)]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _draw(self) -> None:
        while not self._stopping.is_set():
            if self._drawn.empty():
                self._drawn.put(self._array.shoot(self._next_part(self._rng), self._rng))
            else:
                self._stopping.wait(0.02)

    def _run_belt(self) -> None:
        recent: deque[NDArray[np.uint8]] = deque(maxlen=REPEATS)
        while not self._stopping.wait(self._period_s if recent else 0.02):
            try:
                recent.append(self._drawn.get_nowait())
            except queue.Empty:
                recent.rotate(-1)
            if recent:
                at_s = time.monotonic()
                for camera, pixels in zip(self.cameras, recent[-1], strict=True):
                    camera.expose(pixels, at_s)

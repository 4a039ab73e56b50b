"""The optics of a whole simulated station."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from drivers.simulated.optics import Optics, Scene

BELT_MM_S = 300.0  # 18 m/min
BAND_INTERVAL_S = 0.02  # between the LED bands of a sequential capture


class CameraArray:
    """One filtered camera a band, or with `sequential` one camera for all. `cameras` can group bands in other ways."""

    def __init__(
        self,
        wavelengths_nm: Sequence[float],
        width_px: int = 1280,
        sequential: bool = False,
        cameras: Sequence[tuple[int, ...]] = (),
    ) -> None:
        self.wavelengths_nm = tuple(wavelengths_nm)
        self.sequential = sequential
        bands = range(len(wavelengths_nm))
        self.cameras = cameras or ([tuple(bands)] if sequential else [(band,) for band in bands])  # each one's bands
        by_band: dict[int, Optics] = {}
        for place, own_bands in enumerate(self.cameras):
            by_band |= dict.fromkeys(own_bands, Optics(place, width_px))
        self.optics = [by_band[band] for band in bands]

    def travel_mm(self, speed_mm_s: float = BELT_MM_S, acceleration_mm_s2: float = 0.0) -> list[float]:
        """How far the part has moved at each band's exposure, counted from the middle band's."""
        interval_s = BAND_INTERVAL_S if self.sequential else 0.0
        times_s = np.arange(len(self.optics)) * interval_s
        travelled = speed_mm_s * times_s + acceleration_mm_s2 * times_s**2 / 2
        return [float(mm) for mm in travelled - travelled[len(travelled) // 2]]

    def frame(
        self, scene: Scene, band: int, rng: np.random.Generator, light: float = 1.0, travel_mm: float = 0.0
    ) -> NDArray[np.uint8]:
        """Raw counts (y, x); `light` is 1 at the nominal exposure and LED level."""
        optics = self.optics[band].moved(-travel_mm)
        radiance = scene.radiance(optics, self.wavelengths_nm[band]) if light else np.zeros(optics.shape, np.float32)
        return optics.expose(radiance * np.float32(light), rng)

    def shoot(self, scene: Scene, rng: np.random.Generator, travel_mm: Sequence[float] = ()) -> NDArray[np.uint8]:
        """Raw counts (band, y, x)."""
        travel_mm = travel_mm or [0.0] * len(self.optics)
        return np.stack([self.frame(scene, band, rng, 1.0, mm) for band, mm in enumerate(travel_mm)])

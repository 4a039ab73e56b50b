"""The plates that an integrator lays under the cameras to calibrate them."""

from dataclasses import dataclass, field

import numpy as np

from drivers.simulated.optics import Floats, Optics, Pose, irradiance


@dataclass(frozen=True)
class Reference:
    """An even plate that fills the view."""

    reflectance: float
    height_mm: float = 0.0

    def radiance(self, optics: Optics, wavelength_nm: float) -> Floats:
        return np.full(optics.shape, self.reflectance * irradiance(self.height_mm), np.float32)


@dataclass(frozen=True)
class Checkerboard:
    height_mm: float = 0.0
    corners: tuple[int, int] = (17, 12)  # inner corners, along and across the belt
    square_mm: float = 40.0
    pose: Pose = field(default_factory=Pose)

    def radiance(self, optics: Optics, wavelength_nm: float) -> Floats:
        texels_per_square = 40
        rows, columns = np.indices((self.corners[1] + 1, self.corners[0] + 1))
        squares = np.pad(np.where((rows + columns) % 2, 0.85, 0.06), 1, constant_values=0.85)
        texture = np.kron(squares, np.ones((texels_per_square, texels_per_square))).astype(np.float32)
        seen = optics.project(texture, self.square_mm / texels_per_square, self.pose, self.height_mm)
        return seen * np.float32(irradiance(self.height_mm))

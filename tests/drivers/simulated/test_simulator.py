import cv2
import numpy as np
import pytest

from drivers.simulated.optics import Optics, Pose
from drivers.simulated.surface import Surface


def test_rays_meet_a_surface_where_a_slow_march_down_each_one_does():
    heights_mm = np.zeros((800, 1100), np.float32)
    heights_mm[300:500, 800:850] = 100  # a wall off to one side, which hides the belt behind it
    heights_mm += np.linspace(0, 40, 1100, dtype=np.float32)
    rays = Optics(1, 640).rays(Pose(), np.s_[::5, ::5])
    marched = np.full(rays.along.shape, np.nan)
    for height_mm in np.arange(150, -1, -0.25):
        x, y = (
            np.rint(place + side / 2).astype(int).clip(0, side - 1)
            for place, side in zip(rays.at(height_mm), (1100, 800), strict=True)
        )
        marched[np.isnan(marched) & (heights_mm[y, x] >= height_mm)] = height_mm
    clear_of_edges = cv2.morphologyEx(marched, cv2.MORPH_GRADIENT, np.ones((3, 3))) < 3
    assert (clear_of_edges & (marched > 100)).sum() > 50
    assert Surface(heights_mm, 1.0).hit_by(rays)[clear_of_edges] == pytest.approx(marched[clear_of_edges], abs=1)

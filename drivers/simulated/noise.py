"""Smooth random fields, from which the simulator shapes meat, heaps and creases."""

from functools import cache

import cv2
import numpy as np

from drivers.simulated.optics import Floats


@cache
def smooth_field(along_texels: float, across_texels: float) -> Floats:
    """A large field of unit variance, from which each use cuts a window."""
    white = np.random.default_rng(0).standard_normal((1200, 1200), dtype=np.float32)
    field = cv2.GaussianBlur(white, (0, 0), sigmaX=along_texels, sigmaY=across_texels)
    return np.asarray((field - field.mean()) / field.std(), dtype=np.float32)


def smooth_noise(rng: np.random.Generator, along_texels: float, across_texels: float, shape: tuple[int, ...]) -> Floats:
    field = smooth_field(along_texels, across_texels)
    top, left = (rng.integers(whole - part) for whole, part in zip(field.shape, shape, strict=True))
    return field[top : top + shape[0], left : left + shape[1]]

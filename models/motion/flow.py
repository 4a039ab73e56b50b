"""How the animals' pixels move, by optical flow."""

from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from models.core.arrays import Floats
from models.motion.blobs import LETTERS_PX, Blobs, opened

SPEED_EDGES = (0, 0.125, 0.25, 0.5, 1, 2, 4, 8, np.inf)  # in widths of an animal a second
ANGLE_BINS = 8
RIDGE_LEVELS = 100


def flows_of(blobs: Blobs) -> Floats:
    """(step, y, x, 2): in pixels along x and y, from each frame to the next."""
    pictures = [_with_relief(*pair, blobs.width_px) for pair in zip(blobs.warmth, blobs.masks, strict=True)]
    dense = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    dense.setFinestScale(1)
    no_first_guess: Any = None
    return np.array([dense.calc(earlier, later, no_first_guess) for earlier, later in pairwise(pictures)])


def followed(flows: Floats) -> Floats:
    """(y, x, 2): the mean flow of each pixel of the first frame along its way, for as long as it stays in view.

    An animal that sways on the spot has much flow in each step, and little in this mean.
    """
    height, width, _ = flows[0].shape
    start = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    places, steps = start.copy(), np.zeros((height, width, 1), np.float32)
    for flow in flows:
        steps[..., 0] += cv2.inRange(places, (0, 0), (width - 1, height - 1)) > 0
        places += cv2.remap(flow, places, None, cv2.INTER_NEAREST)
    return np.asarray((places - start) / steps)


def histograms(blobs: Blobs, flows: Floats, frames_per_s: float) -> Floats:
    """(step, bin): the shares of the animals' pixels by the length of their flow, and then by its angle."""
    rows = []
    for mask, flow in zip(blobs.masks, flows, strict=False):
        x, y = flow[mask > 0].T
        speeds = np.hypot(x, y) * frames_per_s / blobs.width_px
        sectors = np.rint(np.arctan2(y, x) / (2 * np.pi) * ANGLE_BINS).astype(int) % ANGLE_BINS
        by_length, _ = np.histogram(speeds, SPEED_EDGES)
        by_angle = np.bincount(sectors[speeds > SPEED_EDGES[1]], minlength=ANGLE_BINS)  # a tiny flow points anywhere
        rows.append(np.concatenate([by_length, by_angle]) / max(len(speeds), 1))
    return np.array(rows)


def _with_relief(warmth: np.ndarray, mask: np.ndarray, width_px: float) -> np.ndarray:
    """The animals alone, each with a ridge along its back. A warm body is too even for the flow to hold on to."""
    warmth = opened(warmth, LETTERS_PX)  # a camera's readouts stand still
    depth = np.minimum(cv2.distanceTransform(mask, cv2.DIST_L2, 3), width_px) / width_px
    return np.asarray(cv2.convertScaleAbs((warmth * mask) * np.float32(0.6) + depth * RIDGE_LEVELS))

"""Judges each animal of a scene: it walks on, stands, or goes back. One that does not walk on decides the label."""

from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Bytes, Floats
from models.motion.blobs import Blobs, opened
from models.motion.flow import followed

LOOKS = 4  # at so many frames of a scene's first half, the animals are followed for half of its length
THINNEST = 0.55  # of an animal's width; legs, heads and rails are thinner
BACKWARDS = 2  # times the slowest walk; an animal that stands also shifts back a little


class Gait(IntEnum):
    """The higher goes first in a scene's label."""

    empty = 0
    moving = 1
    stopped = 2
    reversing = 3


@dataclass(frozen=True)
class Look:
    frame: int
    gaits: Bytes  # (y, x)
    counts: dict[Gait, int]  # animals that touch and do the same count as one
    speeds: NDArray[np.floating]  # of the animals' pixels, along the passage


@dataclass(frozen=True)
class Traffic:
    gait: Gait
    counts: dict[Gait, int]
    speed: float  # in widths of an animal a second
    telling: Look  # one that shows the scene's gait


def judge_traffic(
    blobs: Blobs, flows: Floats, heading: NDArray[np.float64], slowest: float, frames_per_s: float
) -> Traffic:
    """`heading` is the expected direction, as a unit vector along x and y."""

    def look_at(frame: int) -> Look:
        velocities_px = followed(flows[frame : frame + len(flows) // 2]) * frames_per_s
        return _look(frame, blobs, velocities_px @ heading / blobs.width_px, slowest)

    looks = [look_at(number * (len(flows) // 2) // (LOOKS - 1)) for number in range(LOOKS)]
    # An animal may hesitate for a moment, so a count must hold in half of the looks.
    counts = {gait: sorted(look.counts[gait] for look in looks)[LOOKS // 2] for gait in looks[0].counts}
    if sum(look.counts[Gait.reversing] > 0 for look in looks) <= LOOKS / 2:  # a step back is not yet a turn
        counts[Gait.stopped] = max(counts[Gait.stopped], counts[Gait.reversing])
        counts[Gait.reversing] = 0
    lasting = [gait for gait, count in counts.items() if count]
    passing = [gait for look in looks for gait, count in look.counts.items() if count]
    is_occupied = sum(look.speeds.size > 0 for look in looks) >= LOOKS / 2
    gait = max(lasting or passing or [Gait.stopped]) if is_occupied else Gait.empty
    speeds = np.concatenate([look.speeds for look in looks])
    telling = max(looks, key=lambda look: look.counts.get(gait, 0))
    if gait:
        counts[gait] = max(counts[gait], 1)
    return Traffic(gait, counts, float(np.median(speeds)) if speeds.size else 0.0, telling)


def _look(frame: int, blobs: Blobs, speeds: NDArray[np.floating], slowest: float) -> Look:
    animals = opened(blobs.masks[frame], THINNEST * blobs.width_px) > 0
    by_pixel = (
        np.select([speeds > slowest, speeds < -BACKWARDS * slowest], [Gait.moving, Gait.reversing], Gait.stopped)
        * animals
    )
    gaits = np.zeros(animals.shape, np.uint8)
    counts = {}
    for gait in (Gait.moving, Gait.stopped, Gait.reversing):
        bodies = opened((by_pixel == gait).view(np.uint8), THINNEST * blobs.width_px)
        counts[gait] = cv2.connectedComponents(bodies)[0] - 1
        gaits[bodies > 0] = gait
    return Look(frame, gaits, counts, speeds[animals])

"""Judges each animal of a scene: it walks on, stands, or goes back. One that does not walk on decides the label."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Bytes, Floats
from models.motion.blobs import Blobs, opened
from models.motion.flow import followed

LOOK_S = 0.5  # for so long the animals are followed, from several frames of a scene
LOOKS_TO_STAND, LOOKS_TO_TURN = 2, 3  # an animal may hesitate for a moment, or take a step back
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

    steps = int(np.clip(LOOK_S * frames_per_s, 3, len(flows) // 2))

    def look_at(frame: int) -> Look:
        velocities_px = followed(flows[frame : frame + steps]) * frames_per_s
        return _look(frame, blobs, velocities_px @ heading / blobs.width_px, slowest)

    looks = [look_at(frame) for frame in range(0, len(flows) - steps + 1, steps // 3)]

    def count(gait: Gait, in_looks: int) -> int:
        return sorted(look.counts[gait] for look in looks)[-in_looks]

    counts = {gait: count(gait, LOOKS_TO_STAND) for gait in (Gait.moving, Gait.stopped)}
    counts[Gait.reversing] = count(Gait.reversing, LOOKS_TO_TURN)
    if not counts[Gait.reversing]:
        counts[Gait.stopped] = max(counts[Gait.stopped], count(Gait.reversing, LOOKS_TO_STAND))
    lasting = [gait for gait, count in counts.items() if count]
    passing = [gait for look in looks for gait, count in look.counts.items() if count]
    is_occupied = sum(look.speeds.size > 0 for look in looks) >= LOOKS_TO_STAND
    gait = max(lasting or passing or [Gait.stopped]) if is_occupied else Gait.empty
    speeds = np.concatenate([look.speeds for look in looks])
    telling = max(looks, key=lambda look: look.counts.get(gait, 0))
    if gait:
        counts[gait] = max(counts[gait], 1)
    return Traffic(gait, counts, float(np.median(speeds)) if speeds.size else 0.0, telling)


def _look(frame: int, blobs: Blobs, speeds: NDArray[np.floating], slowest: float) -> Look:
    animals = opened(blobs.masks[frame], THINNEST * blobs.width_px) > 0
    by_speed = np.select([speeds > slowest, speeds < -BACKWARDS * slowest], [Gait.moving, Gait.reversing], Gait.stopped)
    gaits = np.zeros(animals.shape, np.uint8)
    counts = {}
    for gait in (Gait.moving, Gait.stopped, Gait.reversing):
        bodies = opened(((by_speed == gait) & animals).view(np.uint8), THINNEST * blobs.width_px)
        counts[gait] = cv2.connectedComponents(bodies)[0] - 1
        gaits[bodies > 0] = gait
    for small in _small_animals(blobs.masks[frame], animals):
        gait = Gait(int(np.bincount(by_speed[small]).argmax()))
        counts[gait] += 1
        gaits[small] = gait
        animals |= small
    return Look(frame, gaits, counts, speeds[animals])


def _small_animals(mask: Bytes, large: NDArray[np.bool_]) -> Iterator[NDArray[np.bool_]]:
    """The blobs that are too thin to be judged in parts. One at the edge is only the nose or the tail of another."""
    count, numbers = cv2.connectedComponents(mask)
    at_the_edge = np.concatenate([numbers[[0, -1]].ravel(), numbers[:, [0, -1]].ravel()])
    for number in np.setdiff1d(np.arange(1, count), np.concatenate([at_the_edge, numbers[large]])):
        yield numbers == number

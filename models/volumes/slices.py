"""A picture of a scan: some of its slices side by side, in grey and with their tissues overlaid."""

import cv2
import numpy as np

from models.core.arrays import Bytes
from models.core.findings import Drawing
from models.core.sources import Volume
from models.volumes.tissues import COLORS, Tissue

ROWS, COLUMNS = 2, 3
TILE_PX = 400
WINDOW_HU = (-300, 300)
MARGIN = 0.05  # around the body


def draw_slices(volume: Volume, tissues: Bytes) -> Drawing:
    shown = np.flatnonzero(tissues.any(axis=(1, 2))) if tissues.any() else np.arange(len(tissues))
    places = (np.arange(ROWS * COLUMNS) + 0.5) / (ROWS * COLUMNS)
    chosen = np.unique(shown[(places * len(shown)).astype(int)])
    window = _window(tissues[chosen].any(axis=0))
    height_mm, width_mm = np.multiply(tissues[0][window].shape, volume.voxel_mm[1:])
    size = tuple(max(round(TILE_PX * mm / max(width_mm, height_mm)), 1) for mm in (width_mm, height_mm))
    palette = np.array([COLORS[tissue] for tissue in Tissue], np.uint8)

    plain, marked = [], []
    for index in chosen:
        grey = np.interp(volume.values[index][window], WINDOW_HU, (0, 255)).astype(np.uint8)
        picture = cv2.cvtColor(cv2.resize(grey, size), cv2.COLOR_GRAY2RGB)
        tints = cv2.resize(palette[tissues[index][window]], size, interpolation=cv2.INTER_NEAREST)
        plain.append(picture)
        marked.append(cv2.addWeighted(tints, 0.7, picture, 0.3, 0))
    for tiles in (plain, marked):
        for tile, index in zip(tiles, chosen, strict=True):
            cv2.putText(tile, str(index + 1), (6, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255), 1, cv2.LINE_AA)
    return Drawing(_side_by_side(plain), _side_by_side(marked))


def _window(body: np.ndarray) -> tuple[slice, slice]:
    if not body.any():
        return slice(None), slice(None)
    left, top, width, height = cv2.boundingRect(body.view(np.uint8))
    margin = round(MARGIN * max(width, height))
    return slice(max(top - margin, 0), top + height + margin), slice(max(left - margin, 0), left + width + margin)


def _side_by_side(tiles: list[np.ndarray]) -> Bytes:
    across = min(len(tiles), COLUMNS)
    padded = tiles + [np.zeros_like(tiles[0])] * (-len(tiles) % across)
    return np.vstack([np.hstack(padded[first : first + across]) for first in range(0, len(padded), across)])

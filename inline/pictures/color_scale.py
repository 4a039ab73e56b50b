"""Values as colours, and the bar that says what the colours mean."""

from collections.abc import Sequence

import cv2
import numpy as np

from models.core.arrays import Bytes

WHITE, BLACK = (255, 255, 255), (0, 0, 0)


def colored(shares: np.typing.NDArray[np.floating]) -> Bytes:
    """(y, x, 3) in RGB, for shares of the scale from 0 to 1."""
    levels = (255 * shares.clip(0, 1)).astype(np.uint8)
    return np.asarray(cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS), cv2.COLOR_BGR2RGB), np.uint8)


def scale_bar(captions: Sequence[str], columns: int, in_steps: bool = False) -> Bytes:
    """The captions are spread evenly from one end to the other. `in_steps` gives each a colour of its own."""
    rows, last = max(columns // 14, 12), len(captions) - 1
    shares = np.linspace(0, 1, columns)
    if in_steps:
        shares = np.floor(shares * len(captions)).clip(max=last) / last
    bar = colored(np.tile(shares, (rows, 1)))
    font, size, weight = cv2.FONT_HERSHEY_SIMPLEX, rows / 50, 1 + rows // 40
    widest = max(cv2.getTextSize(f" {caption} ", font, size, weight)[0][0] for caption in captions)
    size *= min(1, columns / len(captions) / widest)
    for place, caption in enumerate(captions):
        text, share = f" {caption} ", place / last
        (width, height), _ = cv2.getTextSize(text, font, size, weight)
        corner = (round(share * (columns - width)), (rows + height) // 2)
        cv2.putText(bar, text, corner, font, size, WHITE if share <= 0.5 else BLACK, weight, cv2.LINE_AA)
    return bar

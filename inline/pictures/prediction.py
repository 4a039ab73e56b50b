"""A prediction map as a picture for people."""

import math

import cv2
import numpy as np

from inline.domain.quantities import in_words, unit_of
from inline.pictures.color_scale import colored, scale_bar
from models.core.arrays import Bytes
from models.estimation.prediction_map import PredictionMap

LEAST_WIDTH_PX = 560  # for the scale to be legible
TALLEST_PX = 2000
UNLIKE_RGB = (150, 150, 150)


def prediction_picture(found: PredictionMap) -> Bytes:
    """The estimates in colour, with their scale below. Grey is unlike the training spectra, and black is no product."""
    known = found.values[np.isfinite(found.values)]
    if found.labels:
        low, high, captions = 0.0, len(found.labels) - 1.0, found.labels
    else:
        low, high = np.percentile(known, [0.5, 99.5]).tolist() if len(known) else (0.0, 1.0)
        high = max(high, low + 0.01 * abs(low), low + 1e-6)
        captions = [f"{value:.4g} {unit_of(found.name)}".strip() for value in np.linspace(low, high, 3)]
        captions[0] = f"{in_words(found.name)}: {captions[0]}"
    picture = colored(np.nan_to_num((found.values - low) / (high - low)))
    picture[np.isnan(found.values)] = UNLIKE_RGB
    picture[~found.product] = 0

    rows, columns = found.values.shape
    zoom = max(1, min(math.ceil(LEAST_WIDTH_PX / columns), TALLEST_PX // rows))
    enlarged = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)
    enlarged = np.pad(enlarged, ((0, 0), (0, max(LEAST_WIDTH_PX - enlarged.shape[1], 0)), (0, 0)))
    return np.vstack([enlarged, scale_bar(captions, enlarged.shape[1], in_steps=bool(found.labels))])

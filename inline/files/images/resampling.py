"""An image at exactly the wavelengths that a model knows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inline.domain.names import listing
from inline.errors import UserError
from inline.files.images.raster import Image

SAME_BAND_NM = 0.5  # as by rounding
WIDEST_GAP_NM = 5.0  # between two bands, for a curve through them to stand for what lies between
NEIGHBOURS = 4


def resampled(image: Image, wavelengths_nm: Sequence[float]) -> Image:
    """Each wanted band is one of the image's, or the cubic through the nearest four. Errors do not name the file."""
    own_nm = np.array(image.wavelengths_nm)
    weights = [_weights(own_nm, nm) for nm in wavelengths_nm]
    if missing := [nm for nm, own in zip(wavelengths_nm, weights, strict=True) if not own]:
        raise UserError(
            f"The model needs a band at {listing(missing, 5)} nm, or two around it at most {WIDEST_GAP_NM:g} nm apart, "
            f"and the image has {listing(own_nm.tolist(), 8)} nm. Train on spectra with the image's own bands."
        )
    planes = [sum(weight * image.data[band] for band, weight in own.items()) for own in weights]
    return replace(image, data=np.array(planes, np.float32), wavelengths_nm=tuple(wavelengths_nm))


def _weights(own_nm: np.ndarray, nm: float) -> dict[int, float]:
    """By band. Empty if the image cannot give that wavelength."""
    offsets_nm = own_nm - nm
    nearest: list[int] = np.argsort(np.abs(offsets_nm))[:NEIGHBOURS].tolist()
    gap_nm = offsets_nm[offsets_nm > 0].min(initial=np.inf) - offsets_nm[offsets_nm < 0].max(initial=-np.inf)
    if offsets_nm[nearest[0]] and gap_nm <= WIDEST_GAP_NM:
        at_zero = np.linalg.pinv(np.vander(offsets_nm[nearest]))[-1]  # the polynomial's constant, from each value
        return dict(zip(nearest, at_zero.tolist(), strict=True))
    return {nearest[0]: 1.0} if abs(offsets_nm[nearest[0]]) <= SAME_BAND_NM else {}

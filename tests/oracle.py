"""What the answers should be, worked out with no code of the path under test."""

import cv2
import numpy as np
from scipy.cluster.vq import vq

from models.core.findings import UNKNOWN
from models.pixels.class_map import class_map


def _projected(space, spectra):
    return np.log(spectra + space.floor) @ space.rotation.T.astype(float) - space.centre


def compare_with_exhaustive_search(model, cube):
    """A plain search of a meat model in double precision.

    Gives the share of pixels whose labels agree, in the worse of both steps, and the largest gap in a share.
    """
    first, part = model.steps["sort_pixels"], model.measure(cube)
    [third] = [own for own in model.steps["tissue_shares"].maps if own.product == part.label]
    spectra = cube.reshape(len(cube), -1).T.astype(float)
    valid = (spectra > -first.space.floor).all(axis=1)

    z = _projected(first.space, spectra[valid])
    winners, distances = vq(np.column_stack([z[:, :3], np.linalg.norm(z[:, 3:], axis=1)]), first.weights.astype(float))
    classes = np.full(len(spectra), UNKNOWN)
    classes[valid] = np.where(distances <= first.reach[winners], first.class_groups[first.classes[winners]], UNKNOWN)
    sorted_alike = first.sort(first.space.logs(cube)).ravel() == classes

    # The margin of the view and a box's surroundings are cleared by shape, after the search.
    drawn = class_map(cube, part.pixels).ravel()
    product = np.isin(classes, first.tissues) & (np.isin(drawn, first.tissues) | ~sorted_alike)
    winners, _ = vq(_projected(third.space, spectra[product]), third.weights.astype(float))
    totals = third.shares[winners].sum(axis=0, dtype=float).clip(0)
    fast = [part.measurements[f"{name.replace(' ', '_')}_pct"] for name in third.tissues]
    drawn_alike = drawn[product] == third.classes[winners]
    return min(sorted_alike.mean(), drawn_alike.mean()), np.abs(100 * totals / totals.sum() - fast).max()


def bands_apart_px(optics, calibration, scene, found):
    """How far the bands lie from their mean place, RMS over the contents, by the simulator's truth."""
    maps, nowhere = calibration.rectifier.maps(found.heights, found.travel_mm), (np.nan, np.nan)
    places_mm = np.stack(
        [
            cv2.remap(camera.sees_mm(scene.true_heights_mm(camera)), own, None, cv2.INTER_LINEAR, borderValue=nowhere)
            for camera, own in zip(optics, maps, strict=True)
        ]
    )
    squares = np.square(places_mm - places_mm.mean(axis=0)).sum(axis=-1)
    return float(np.sqrt(np.nanmean(squares)) / calibration.geometry.grid.mm_per_px)

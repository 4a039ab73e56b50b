"""Step 2 of the meat paper: a Kohonen map names the product from its pixels' histograms."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from models.core.arrays import Floats
from models.core.errors import ModelError, NothingToLearnError
from models.core.findings import Doubt, Findings
from models.core.folds import group_folds
from models.core.step import MaskStep, StepSettings
from models.core.training_set import TrainingSet
from models.pixels.som import means_by_neuron, nearest, train_map

LEAST_EXAMPLES = 3
MOST_FOLDS = 40
LEAST_PURITY = 0.8  # of a neuron's examples; a neuron with less stands for no product
RIDGE = 10  # times the mean variance; ten boxes a product show only the strongest ways in which boxes differ
LEAST_SPREAD = 0.004  # of a cumulative share; keeps near-identical examples from making every box a stranger

Own = TypeVar("Own")


class IdentifySettings(StepSettings):
    bins: int = Field(24, ge=4, le=64)
    min_lead: float = Field(0.2, ge=0, lt=1)
    max_distance: float = Field(3.5, gt=0)


@dataclass(frozen=True)
class ProductMap:
    edges: Floats  # (band, bins)
    whitening: Floats  # (directions, band * bins)
    weights: Floats  # (neuron, band * bins), whitened
    products: list[str | None]  # by neuron; None for one that two products share
    usual_distance: dict[str, float]  # of a box that the map has not seen, by product


@dataclass(frozen=True)
class IdentifyProduct(MaskStep):
    Settings = IdentifySettings
    needs = ("pixels",)
    gives = ("product",)
    reads_logs = True
    if_left_out = "all parts are taken for one product"

    settings: IdentifySettings
    map: ProductMap
    products: list[str]

    @classmethod
    def fit(cls, settings: IdentifySettings, training: TrainingSet) -> Self:
        examples = training.painting.examples
        labels = [example.label for example in examples if example.label is not None]
        if not labels:
            raise NothingToLearnError("no painted sample is labelled with a product")
        for product, count in Counter(labels).items():
            if count < LEAST_EXAMPLES:
                raise ModelError(
                    f"product '{product}' has {count} of the {LEAST_EXAMPLES} examples that it needs at least; "
                    "add some, or leave out the label column"
                )
        overviews = (Findings(example.overview, example.overview_mm_per_px) for example in examples)
        pixels = [_product_pixels(training.after_earlier_steps(overview)) for overview in overviews]
        for number, spectra in enumerate(pixels):
            if not spectra.size:
                raise ModelError(
                    f"example {number + 1} ('{labels[number]}') shows no product; paint it or leave it out"
                )
        ends = np.array([np.percentile(spectra, [1, 99], axis=1) for spectra in pixels])
        edges = np.linspace(ends[:, 0].min(axis=0), ends[:, 1].max(axis=0), settings.bins, axis=1, dtype=np.float32)
        histograms = np.array([_cumulative_histograms(spectra, edges) for spectra in pixels])
        names, codes = np.unique(labels, return_inverse=True)

        whitening = _fit_whitening(histograms, codes)
        points = _whiten(histograms, whitening)
        weights = train_map(points, int(np.clip(np.sqrt(len(points)), 2, 10)) + 1, training.rng)
        winners, _ = nearest(weights, points)
        shares, hits = means_by_neuron(np.eye(len(names), dtype=np.float32)[codes], winners, len(weights))
        products = [str(names[row.argmax()]) if row.max() > LEAST_PURITY else None for row in shares[hits > 0]]
        usual = dict(zip(map(str, names), _usual_distances(histograms, codes), strict=True))
        return cls(
            settings, ProductMap(edges, whitening, weights[hits > 0], products, usual), list(dict.fromkeys(labels))
        )

    def labels(self) -> list[str]:
        return self.products

    def apply(self, findings: Findings) -> None:
        pixels = _product_pixels(findings)
        if not pixels.size:
            findings.doubts.append(Doubt("unknown_product", "too little product is known to tell which it is"))
            return
        point = _whiten(_cumulative_histograms(pixels, self.map.edges)[None], self.map.whitening)
        distances = np.linalg.norm(self.map.weights - point, axis=1)
        ranked = [(self.map.products[neuron], float(distances[neuron])) for neuron in distances.argsort()]
        product, distance = next(((name, gap) for name, gap in ranked if name is not None), (None, 0.0))
        rival, rival_distance = next(((name, gap) for name, gap in ranked if name != product), (None, np.inf))
        findings.label = product
        if product and distance > self.settings.max_distance * self.map.usual_distance[product]:
            findings.doubts.append(Doubt("unknown_product", f"this is like no trained product; {product} is nearest"))
        elif product is None or distance > (1 - self.settings.min_lead) * rival_distance:
            reason = f"this could be {product or 'one product'} or {rival or 'another product'}"
            findings.doubts.append(Doubt("unsure_product", reason))


def of_the_product(by_product: Mapping[str | None, Own], findings: Findings) -> Own | None:
    """What a step keeps for this part's product. None only for a part in doubt, so no step is skipped on a pass."""
    own = by_product.get(None) or by_product.get(findings.label)
    if own is None and not findings.doubts:
        findings.doubts.append(Doubt("unknown_product", "no step has named the product"))
    return own


def _product_pixels(findings: Findings) -> Floats:
    assert findings.pixels is not None
    logs = np.concatenate([findings.overview(tile) for _, tile in findings.pixels.tiles_with_logs], axis=1)
    return logs.reshape(len(logs), -1).compress(findings.overview(findings.pixels.product).ravel(), axis=1)


def _cumulative_histograms(pixels: Floats, edges: Floats) -> Floats:
    """The share of pixels (band, n) below each edge. Unlike bin counts, it changes smoothly with colour."""
    below = [np.searchsorted(np.sort(values), band_edges) for values, band_edges in zip(pixels, edges, strict=True)]
    return np.asarray(np.concatenate(below) / pixels.shape[1], np.float32)


def _fit_whitening(histograms: Floats, codes: NDArray[np.intp]) -> Floats:
    """Rows a_i such that x - sum (x . a_i) a_i shrinks the directions in which boxes of one product differ."""
    means, _ = means_by_neuron(histograms, codes, codes.max() + 1)
    residuals = (histograms - means[codes]) / np.sqrt(len(codes))
    _, spreads, directions = np.linalg.svd(residuals, full_matrices=False)
    ridge = RIDGE * max(np.square(spreads).sum() / histograms.shape[1], LEAST_SPREAD**2)
    kept = np.sqrt(ridge / (ridge + spreads**2))
    return np.asarray(np.sqrt(1 - kept)[:, None] * directions, dtype=np.float32)


def _whiten(histograms: Floats, whitening: Floats) -> Floats:
    return np.asarray(histograms - histograms @ whitening.T @ whitening)


def _usual_distances(histograms: Floats, codes: NDArray[np.intp]) -> list[float]:
    """By product. An example given twice counts once, or the product would seem never to vary."""
    counted = np.zeros(len(codes), bool)
    counted[np.unique(np.column_stack([codes, histograms]), axis=0, return_index=True)[1]] = True
    counted |= np.bincount(codes[counted])[codes] == 1  # a distance takes two, even if they are copies
    distances = _held_out_distances(histograms[counted], codes[counted])
    usual = np.array([np.median(distances[codes[counted] == code]) for code in np.unique(codes)])
    # A few boxes can be alike by chance, so no product is held to less than the products' median.
    # It is the lower median, so that one product that varies widely cannot loosen the only other.
    return [float(distance) for distance in np.maximum(usual, np.quantile(usual, 0.5, method="lower"))]


def _held_out_distances(histograms: Floats, codes: NDArray[np.intp]) -> Floats:
    """How far each example lies from the nearest other of its product, when the whitening has not seen it."""
    distances = np.empty(len(codes), np.float32)
    for held_out in group_folds(np.arange(len(codes)), codes, MOST_FOLDS, seed=None):
        seen = ~held_out
        points = _whiten(histograms, _fit_whitening(histograms[seen], codes[seen]))
        for index in np.flatnonzero(held_out):
            distances[index] = np.linalg.norm(points[seen & (codes == codes[index])] - points[index], axis=1).min()
    return np.maximum(distances, LEAST_SPREAD)

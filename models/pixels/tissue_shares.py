"""Step 3 of the meat paper: the product's own Kohonen map gives each tissue's share."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from models.core.arrays import Bytes, Floats
from models.core.errors import ModelError
from models.core.findings import Findings, measurement_name
from models.core.step import MaskStep, StepSettings
from models.core.training_set import TrainingSet
from models.pixels.identify_product import of_the_product
from models.pixels.lookup import WinnerTable
from models.pixels.som import means_by_neuron, nearest, train_map
from models.pixels.spectra import SpectralSpace, fit_space, pure_and_mixed

SPECTRA_PER_TISSUE = 30_000
# With less, undoing the tissues' confusion would more than triple every error.
LEAST_DISTINCTNESS = 0.3


class SharesSettings(StepSettings):
    side: int = Field(12, ge=2, le=15)
    count: Literal["shares", "labels"] = "shares"
    mixed_pixels: float = Field(0.2, ge=0, le=5)


@dataclass(frozen=True)
class TissueMap:
    product: str | None
    tissues: list[str]
    space: SpectralSpace
    weights: Floats  # (neuron, axis)
    classes: Bytes  # each neuron's commonest tissue, as an index into the model's classes
    shares: Floats  # (neuron, tissue): what a pixel adds to each tissue's total

    def guess(self, spectra: Floats) -> Bytes:
        winners, _ = nearest(self.weights, self.space.project(spectra))
        return self.classes[winners]

    @cached_property
    def _table(self) -> WinnerTable:
        return WinnerTable(self.weights)

    def totals(self, logs: Floats, inside: Bytes) -> NDArray[np.float64]:
        """Each tissue's amount in the log spectra (band, y, x) that lie inside a mask."""
        winners = self._table.read(self.space.project_logs(logs, self._table.origin, self._table.cell))
        hits = cv2.calcHist([winners.reshape(inside.shape)], [0], inside, [256], [0, 256]).ravel()
        return np.asarray(hits[1 : len(self.weights) + 1] @ self.shares.astype(float))


@dataclass(frozen=True)
class TissueShares(MaskStep):
    Settings = SharesSettings
    needs = ("pixels",)
    uses = ("product",)
    reads_logs = True

    maps: list[TissueMap]

    @classmethod
    def fit(cls, settings: SharesSettings, training: TrainingSet) -> Self:
        return cls([_fit_map(settings, training, product) for product in training.painting.tissues])

    def with_settings(self, settings: SharesSettings) -> Self:
        return self  # all of them shape its maps

    def measurement_names(self) -> list[str]:
        tissues = (name for tissue_map in self.maps for name in tissue_map.tissues)
        return [measurement_name(name, "pct") for name in dict.fromkeys(tissues)]

    def apply(self, findings: Findings) -> None:
        pixels = findings.pixels
        assert pixels is not None
        own = of_the_product({tissue_map.product: tissue_map for tissue_map in self.maps}, findings)
        if own is None or not pixels.product.any():
            return

        def count_tile(tile: tuple[slice, Floats]) -> NDArray[np.float64]:
            rows, logs = tile
            return own.totals(logs, pixels.product[rows])

        totals = np.sum(list(findings.map_tiles(count_tile, pixels.tiles_with_logs)), axis=0).clip(0)
        names = (measurement_name(name, "pct") for name in own.tissues)
        shares_pct = dict(zip(names, (100 * totals / totals.sum()).tolist(), strict=True))
        findings.measurements = shares_pct | findings.measurements  # the shares come first in a result
        findings.pixels = replace(pixels, tissue_map=own)


def _fit_map(settings: SharesSettings, training: TrainingSet, product: str | None) -> TissueMap:
    painting = training.painting
    tissues = list(painting.tissues[product])
    spectra = [painting.spectra(name) for name in tissues]
    space = fit_space(spectra, [], painting.floor).leading(max(1, len(tissues) - 1))
    pure = SPECTRA_PER_TISSUE * len(tissues)
    mixed = round(settings.mixed_pixels * pure) if settings.count == "shares" else 0
    samples, true_shares = pure_and_mixed(spectra, SPECTRA_PER_TISSUE, mixed, training.rng)
    points = space.project(samples)
    weights = train_map(points, settings.side, training.rng)
    winners, _ = nearest(weights, points)
    shares, hits = means_by_neuron(true_shares, winners, len(weights))

    # Pure meat reads as a little fat, and pure fat as a little meat. Undoing that keeps lean boxes from
    # reading fatter than they are, and fat boxes leaner.
    confusion = shares[winners[:pure]].reshape(len(tissues), -1, len(tissues)).mean(axis=1)
    if np.linalg.svd(confusion, compute_uv=False)[-1] < LEAST_DISTINCTNESS:
        first, second = np.unravel_index((confusion * (1 - np.eye(len(tissues)))).argmax(), confusion.shape)
        raise ModelError(
            f"'{tissues[first]}' and '{tissues[second]}' look too much alike in these bands to be measured apart; "
            "check their painting, or make them one class"
        )
    commonest = shares.argmax(axis=1)
    counted = shares @ np.linalg.inv(confusion) if settings.count == "shares" else np.eye(len(tissues))[commonest]
    classes = np.array([painting.classes.index(name) for name in tissues], np.uint8)[commonest]
    used = hits > 0
    return TissueMap(product, tissues, space, weights[used], classes[used], counted[used].astype(np.float32))

"""Laboratory values, each beside what the model in force makes of its part."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from inline.config.folder import StationFolder
from inline.domain.correction import uncorrected
from inline.domain.limits import EVERY_PRODUCT, Limits
from inline.domain.names import folded
from inline.domain.reasons import TRUSTED, Reason
from inline.domain.result import Result
from inline.domain.setup import Setup
from inline.errors import UserError
from inline.files.recordings import find_recorded
from inline.grading.inspection import inspect_capture
from inline.grading.workers import in_parallel
from inline.store import Store
from inline.store.laboratory import LabSample
from models.core.findings import Map

VALID = TRUSTED | {Reason.outdated_correction}


class Pair(NamedTuple):
    id: str  # of the sample
    group: str | None
    raw: float
    laboratory: float


class _UnusableError(Exception):
    """The message says why a sample is left out."""


class LabPairs:
    """It remembers what it has measured again, which takes as long as grading a part."""

    def __init__(self, folder: StationFolder, store: Store, map_tiles: Callable[[], Map] = lambda: in_parallel) -> None:
        self._folder = folder
        self._store = store
        self._map_tiles = map_tiles
        self._measured_again: dict[tuple[int, str], dict[str, float]] = {}  # by seq and model id

    def of(self, setup: Setup, product: str, name: str, source: str) -> tuple[list[Pair], list[str]]:
        """The pairs of a product's samples that have the value `name`, and why any of them are left out."""
        pairs, left_out = [], []
        for sample, result in self._samples(product, name):
            try:
                pairs.append(Pair(sample.id, sample.group, self._raw(setup, result, source), sample.values[name]))
            except _UnusableError as why:
                left_out.append(f"{sample.id} {why}")
        return pairs, left_out

    def _samples(self, product: str, name: str) -> Sequence[tuple[LabSample, Result]]:
        with_the_value = (sample for sample in self._store.laboratory.samples() if name in sample.values)
        return [
            (sample, result)
            for sample in with_the_value
            if (result := self._store.results.get(sample.seq))
            and folded(product) in (EVERY_PRODUCT, folded(result.label or result.expected_product or ""))
        ]

    def _raw(self, setup: Setup, result: Result, source: str) -> float:
        if result.reason_code not in VALID:
            raise _UnusableError(f"was not validly measured ({result.reason_code})")
        model = setup.models[setup.model_that_measures(source) or ""]
        if model.id in result.models.values():
            raw = uncorrected(result.measurements, source)
        elif f"{source}_low" in model.content.measurement_names():
            raise _UnusableError("is older than the model, which may have been trained on it")
        else:
            if (result.seq, model.id) not in self._measured_again:
                self._measured_again[result.seq, model.id] = self._measure_again(setup, result)
            raw = self._measured_again[result.seq, model.id].get(source)
        if raw is None:
            raise _UnusableError(f"has no {source}")
        return raw

    def _measure_again(self, setup: Setup, result: Result) -> dict[str, float]:
        """With the models in force, and the calibration of its day."""
        try:
            part = find_recorded(self._folder.laboratory, result.seq)
            if part is None:
                raise _UnusableError("has no frames to measure again")
            bare = replace(setup, calibration=part.setup().calibration, limits=Limits())
            expected = result.expected_product
            measured = inspect_capture(part.capture(), bare, part.wavelengths_nm, self._map_tiles(), expected)
        except UserError:
            raise _UnusableError("has frames that cannot be read") from None
        return {} if measured.failure or measured.doubts else measured.measurements

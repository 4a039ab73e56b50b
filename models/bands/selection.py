"""Picks the best few filters, and validates the whole of that picking on held-out groups."""

from dataclasses import dataclass

import numpy as np

from models.bands.filters import Filters
from models.bands.for_classes import ClassJudge
from models.bands.for_values import ValueJudge
from models.bands.spectra import Spectra
from models.core.errors import ModelError
from models.core.folds import INNER_FOLDS, group_folds, tuning_folds
from models.core.training_set import Progress
from models.estimation.examples import FEWEST_LABELS
from models.estimation.forms import Array, is_classes

MOST_BANDS = 16
MOST_PASSES = 2  # of swapping each band for a better one

Judge = ClassJudge | ValueJudge


@dataclass(frozen=True)
class Choice:
    """The best filters of one count. Errors are the RMSE, or the per cent wrong averaged over the classes."""

    bands_nm: list[float]
    error: float
    evenly_spaced_nm: list[float]
    evenly_spaced_error: float
    wrong_pct: dict[str, float]  # by class
    bands_in_folds_nm: list[list[float]]
    errors_in_folds: list[float]


@dataclass(frozen=True)
class Selection:
    choices: list[Choice]  # for one band, for two, and so on
    folds: list[Array]  # each is a mask of the rows that it holds out
    keeps_groups_whole: bool
    baseline_error: float  # of guessing


def select_bands(spectra: Spectra, filters: Filters, count: int, seed: int, progress: Progress) -> Selection:
    """`filters` lie over the wavelengths of `spectra`."""
    examples = spectra.examples
    examples.check()
    if count > filters.most_at_once:
        raise ModelError(
            f"{count} filters {filters.width_nm:g} nm wide would overlap, since these bands have room for "
            f"{filters.most_at_once}; ask for fewer, or for narrower ones"
        )
    seen, y, groups = examples.values @ filters.weights, examples.y, examples.group_numbers()
    apart = np.unique(y[np.isin(examples.targets, spectra.not_product)]).tolist() if spectra.not_product else []

    def search(rows: Array) -> tuple[Judge, list[list[int]]]:
        inner, _ = _folds(groups[rows], y[rows], seed)
        arguments = (seen[rows], y[rows], inner)
        judge = ClassJudge(*arguments, spectra.are_pixels, apart) if is_classes(y) else ValueJudge(*arguments)
        return judge, _best_sets(judge, filters, count)

    folds, keeps_groups_whole = _folds(groups, y, seed)
    even_sets = [filters.evenly_spaced(number) for number in range(1, count + 1)]
    chosen, even = np.empty((2, count, len(y)), y.dtype)
    guess = np.zeros_like(y)
    sets_in_folds = []
    for held in progress(folds, "Validating"):
        judge, sets = search(~held)
        chosen[:, held] = [judge.predict(seen[held], bands) for bands in sets]
        even[:, held] = [judge.predict(seen[held], bands) for bands in even_sets]
        guess[held] = y[0] if is_classes(y) else y[~held].mean()
        sets_in_folds.append(sets)

    _, best = search(np.ones(len(y), bool))
    names = np.unique(examples.targets).tolist()
    choices = [
        Choice(
            filters.centres_nm[bands].tolist(),
            _error(y, chosen[place]),
            filters.centres_nm[even_sets[place]].tolist(),
            _error(y, even[place]),
            dict(zip(names, _wrong_pct(y, chosen[place]), strict=True)) if is_classes(y) else {},
            [filters.centres_nm[sets[place]].tolist() for sets in sets_in_folds],
            [_error(y[held], chosen[place, held]) for held in folds],
        )
        for place, bands in enumerate(best)
    ]
    return Selection(choices, folds, keeps_groups_whole, _error(y, guess))


def _folds(groups: Array, y: Array, seed: int) -> tuple[list[Array], bool]:
    """Folds, and whether they keep groups whole. They cannot if too little, or none of some class, would be left."""
    strata = y if is_classes(y) else np.zeros(len(y), int)
    folds = group_folds(groups, strata, INNER_FOLDS, seed)
    if all(set(strata[~held]) == set(strata) and (~held).sum() >= FEWEST_LABELS for held in folds):
        return folds, True
    return tuning_folds(np.zeros(len(y), int), strata, seed), False


def _best_sets(judge: Judge, filters: Filters, count: int) -> list[list[int]]:
    """For each count in turn: add the best band, or start from even spacing if that is better, and then swap."""

    def best_of(sets: list[list[int]]) -> list[int]:
        return sorted(sets[judge.losses(np.array(sets)).argmin()])

    def with_one_more(bands: list[int]) -> list[list[int]]:
        return [[*bands, free] for free in filters.free_beside(bands).tolist()]

    best_sets: list[list[int]] = []
    bands: list[int] = []
    for number in range(1, count + 1):
        bands = best_of([*with_one_more(bands), filters.evenly_spaced(number)])
        for _ in range(MOST_PASSES):
            before = bands
            for swapped in before:
                bands = best_of(with_one_more([band for band in bands if band != swapped]))
            if bands == before:
                break
        best_sets.append(bands)
    return best_sets


def _wrong_pct(y: Array, predicted: Array) -> list[float]:
    return [100 * float(np.mean(predicted[y == one] != one)) for one in np.unique(y)]


def _error(y: Array, predicted: Array) -> float:
    return float(np.mean(_wrong_pct(y, predicted)) if is_classes(y) else np.sqrt(np.mean((predicted - y) ** 2)))

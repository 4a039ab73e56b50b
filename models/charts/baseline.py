"""Learns what normal rows look like. The control limits are set on rows that were held out of the fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # loads its parts when they are first used, which spares a station a second at its start

from models.charts import textbook
from models.core.errors import ModelError

MIN_ROWS = 30
TAIL_ROWS = 400  # with fewer, the ten largest values are no tail, and a curve through them ends far too wide
HEAVY_TAIL_LEVEL = 0.02  # the share of short normal baselines that are taken for heavy-tailed, and so are less keen
MOST_WILD = 0.05  # of the rows
STRAY_SIGMAS = 5
PLAINLY_NORMAL = 0.1  # as a p-value
BLOCKS = 5  # long ones, so that few held-out rows have a neighbour in the fit
ROWS_PER_COMPONENT = 5
WEIGHT = 0.05  # of the newest row in an EWMA; suits shifts of about one sigma
RATE_SHARES = (0.4, 0.1, 0.5)  # how the false alarm rate is divided among T², Q and the multivariate EWMA
NO_VARIANCE = 1e-6  # below this a direction is a rule, such as shares that sum to 100, and Q watches it
MIN_Q_LIMIT = 1e-3  # so that rounding errors do not count as breaking such a rule
FAR = 1e9  # sigmas; keeps squares finite


@dataclass(frozen=True)
class Shape:
    """The principal components of standardised rows."""

    mean: np.ndarray  # (measurements,)
    axes: np.ndarray  # (measurements, components)
    variances: np.ndarray  # (components,)
    memory_variances: np.ndarray  # of each component's EWMA
    reach: np.ndarray  # the T² beyond which a row pulls the EWMA no harder, so that one odd row is soon forgotten

    @classmethod
    def fit(cls, standard: np.ndarray, most_components: int) -> "Shape":
        rows = len(standard)
        mean = standard.mean(axis=0)
        variances, axes = textbook.principal_axes(standard - mean)
        kept = min(most_components, int((variances > NO_VARIANCE).sum()))
        variances, axes = variances[:kept], axes[:, :kept]
        lag_one = _lag_one((standard - mean) @ axes)
        error_of_mean = (1 + lag_one) / (1 - lag_one) / rows
        memory = variances * (textbook.ewma_sigma(WEIGHT, lag_one=lag_one) ** 2 + error_of_mean)
        reach = np.array(1.5 * scipy.stats.chi2.isf(0.001, max(kept, 1)))
        return cls(mean, axes, variances, memory, reach)

    def pull(self, t2: np.ndarray) -> np.ndarray:
        """The factor, at most 1, that shrinks a row with this T² to within `reach`."""
        return np.asarray(np.sqrt(self.reach / np.maximum(t2, self.reach)))

    def statistics(self, standard: np.ndarray) -> np.ndarray:
        """(rows, 3): T², Q and the multivariate EWMA of each row of a standardised series (rows, measurements)."""
        deviations = standard - self.mean
        t2 = textbook.t2(deviations, self.variances, self.axes)
        memory = textbook.ewma(deviations * self.pull(t2)[:, None], WEIGHT)
        mewma = textbook.t2(memory, self.memory_variances, self.axes)
        return np.column_stack([t2, textbook.q(deviations, self.axes), mewma])


@dataclass(frozen=True)
class Baseline:
    names: list[str]
    rows: int
    false_alarm_rate: float
    shape: Shape
    centre: np.ndarray
    scale: np.ndarray
    limits: np.ndarray  # of T², Q and the multivariate EWMA
    bands: np.ndarray  # (2, measurements): sigmas below and above the centre
    lag_one: np.ndarray  # each measurement's autocorrelation from one row to the next

    def band(self, name: str) -> tuple[float, float, float]:
        """A measurement's lower limit, centre and upper limit, in its own unit."""
        at = self.names.index(name)
        below, above = self.bands[:, at] * self.scale[at]
        centre = float(self.centre[at])
        lowest = 0.0 if centre >= 0 and np.isclose(below, centre) else centre - below
        return float(lowest), centre, float(centre + above)

    def caught_sigmas(self) -> tuple[float, float]:
        """The shift that is flagged in whichever measurement moves alone: in a single row, and if it lasts."""
        shape = self.shape
        one_sigma_out = np.eye(len(self.names))
        t2, mewma = (textbook.t2(one_sigma_out, own, shape.axes) for own in (shape.variances, shape.memory_variances))
        q = textbook.q(one_sigma_out, shape.axes)
        t2_score, q_score, mewma_score = np.array([t2, q, mewma]) / self.limits[:, None]
        of_one_row = np.maximum(t2_score, q_score)
        return float(of_one_row.min() ** -0.5), float(np.maximum(of_one_row, mewma_score).min() ** -0.5)

    def standardised(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(np.clip((values - self.centre) / self.scale, -FAR, FAR))

    def scores(self, values: np.ndarray) -> np.ndarray:
        """What a new `Monitor` would score each row of a series without gaps."""
        statistics = self.shape.statistics(self.standardised(values))
        return np.asarray(np.sqrt((statistics / self.limits).max(axis=1)))

    def to_json(self) -> dict[str, Any]:
        return {
            "plain": {"names": self.names, "rows": self.rows, "false_alarm_rate": self.false_alarm_rate},
            "shape": {name: array.tolist() for name, array in vars(self.shape).items()},
            "arrays": {name: value.tolist() for name, value in vars(self).items() if isinstance(value, np.ndarray)},
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Baseline":
        shape = {name: np.array(numbers) for name, numbers in saved["shape"].items()}
        arrays = {name: np.array(numbers) for name, numbers in saved["arrays"].items()}
        return cls(shape=Shape(**shape), **(saved["plain"] | arrays))


def learn_baseline(names: list[str], values: np.ndarray, false_alarm_rate: float) -> Baseline:
    """`values` has a row a part, in time order. The rate is the share of normal rows that may be flagged."""
    if not 1e-9 <= false_alarm_rate <= 0.5:
        raise ModelError(f"the false alarm rate must be from 1e-9 to 0.5, not {false_alarm_rate:g}")
    if len(values) < MIN_ROWS:
        raise ModelError(f"a baseline needs at least {MIN_ROWS} rows, and this has {len(values)}")
    values = np.asarray(values, dtype=float)
    if not names or values.shape[1:] != (len(names),) or not (np.abs(values) < 1e100).all():
        raise ModelError("a baseline needs a finite number for every measurement in every row")
    values = _without_wild_rows(values)
    if len(values) < TAIL_ROWS:
        values = _without_stray_rows(values)
    rows = len(values)
    centre = values.mean(axis=0)
    spread = values.std(axis=0, ddof=1)
    varies = spread > 1e-12 * np.abs(centre)
    scale = np.where(varies, spread, 1e-3 * np.maximum(np.abs(centre), 1))
    standard = (values - centre) / scale
    shape = Shape.fit(standard, rows // ROWS_PER_COMPONENT)
    fits_tail = rows >= TAIL_ROWS or _has_heavy_tails(standard[:, varies])
    rate = false_alarm_rate / (2 * len(names))  # for each side of each measurement
    stretch = np.ones(len(names))
    if fits_tail:
        bands = np.array([[_tail(side * column, rate) for column in standard.T] for side in (-1, 1)])
    else:
        normal = textbook.prediction_limit(rows, rate) * varies
        stretch[varies] = _stretch_by_skew(values[:, varies], rate)
        bands = np.array([normal, normal * stretch])
    limits = _limits(standard, len(shape.variances), false_alarm_rate, fits_tail)
    limits[0] *= stretch.max() ** 2
    bands = np.minimum(bands, _room(names, values, centre) / scale)
    bands = np.maximum(bands, np.where(varies, 1e-9, MIN_Q_LIMIT**0.5))
    return Baseline(list(names), rows, false_alarm_rate, shape, centre, scale, limits, bands, _lag_one(standard))


def _room(names: list[str], values: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """(2, measurements): how far below and above its centre each can be, if it is an amount or a share."""
    is_an_amount = (values >= 0).all(axis=0)
    is_a_share = np.array([name.endswith(("_pct", "%", "%)")) for name in names]) & (values <= 100).all(axis=0)
    return np.array([np.where(is_an_amount, centre, np.inf), np.where(is_a_share, 100 - centre, np.inf)])


def _without_wild_rows(values: np.ndarray) -> np.ndarray:
    """Drop the rows with a value about ten sigmas out, unless they are over 5 % of all.

    One slipped decimal point would widen the limits until the chart is blind.
    """
    outer = int(MOST_WILD * len(values))  # so many at either end may be wild, and must not set the scale
    low, high = np.sort(values, axis=0)[[outer, -outer - 1]]
    room = np.where(high > low, 2.6 * (high - low), np.inf)
    within = (values >= low - room) & (values <= high + room)
    tame = values[within.all(axis=1)]
    return tame if len(values) - len(tame) <= outer else values


def _without_stray_rows(values: np.ndarray) -> np.ndarray:
    """Drop the row of each column's farthest value, if that is far out and the rest of the column is plainly normal.

    In a short baseline it would be taken for a heavy tail, and widen the limits of all columns.
    """
    strays = []
    for column in values.T:
        farthest = np.abs(column - np.median(column)).argmax()
        rest = np.delete(column, farthest)
        is_far_out = abs(column[farthest] - rest.mean()) > STRAY_SIGMAS * rest.std(ddof=1) > 0
        if is_far_out and scipy.stats.normaltest(rest).pvalue > PLAINLY_NORMAL:
            strays.append(farthest)
    return np.delete(values, strays, axis=0) if len(strays) <= MOST_WILD * len(values) else values


def _has_heavy_tails(standard: np.ndarray) -> bool:
    """Whether some column is skewed, or has more far values than a normal one."""
    skewed = scipy.stats.skewtest(standard).pvalue
    peaked = scipy.stats.kurtosistest(standard, alternative="greater").pvalue
    tests = 2 * standard.shape[1]
    return bool((np.minimum(skewed, peaked) * tests < HEAVY_TAIL_LEVEL).any())


def _stretch_by_skew(values: np.ndarray, rate: float) -> np.ndarray:
    """How much further than a normal one each column's upper tail reaches, by Wilson and Hilferty's cube.

    Amounts that come near zero are skewed, though a short baseline seldom proves it. Their skewness is at most about
    three times their relative spread, so one that stays far from zero keeps its textbook limit.
    """
    is_an_amount = (values >= 0).all(axis=0)
    most = np.where(is_an_amount, 3 * values.std(axis=0) / np.abs(values).mean(axis=0), 0)
    standard_error = np.sqrt(6 / len(values))
    skew = np.minimum(scipy.stats.skew(values) - standard_error, most).clip(1e-6)
    z = scipy.stats.norm.isf(rate)
    return np.asarray(np.maximum(2 / skew * ((1 + skew * z / 6 - skew**2 / 36) ** 3 - 1) / z, 1))


def _lag_one(deviations: np.ndarray) -> np.ndarray:
    """The lag-one autocorrelation of each column of a centred series (rows, columns), from 0 to 0.99."""
    found = (deviations[1:] * deviations[:-1]).sum(axis=0) / np.maximum((deviations**2).sum(axis=0), 1e-12)
    bias = (1 + 3 * found) / len(deviations)  # short series read too low
    return np.asarray(np.clip(found + bias, 0, 0.99))


def _limits(standard: np.ndarray, components: int, rate: float, fits_tail: bool) -> np.ndarray:
    """The limits of T², Q and the multivariate EWMA. Each block of rows is scored by a fit to the other blocks."""
    rows = len(standard)
    held_out = []
    for block in np.array_split(np.arange(rows), BLOCKS):
        shape = Shape.fit(np.delete(standard, block, axis=0), components)
        held_out.append(shape.statistics(standard)[block])
    t2, q, memory = np.vstack(held_out).T
    t2_rate, q_rate, memory_rate = (rate * share for share in RATE_SHARES)
    components = max(components, 1)
    t2_tail = _tail(np.sqrt(t2), t2_rate) ** 2 if fits_tail else 0.0
    return np.array(
        [
            max(t2_tail, textbook.t2_limit(rows, components, t2_rate)),
            max(_tail(np.sqrt(q), q_rate) ** 2, MIN_Q_LIMIT),
            _memory_limit(memory, components, memory_rate),
        ]
    )


def _tail(distances: np.ndarray, rate: float) -> float:
    """The level that a share `rate` of distances exceed, from an exponential tail fitted to the largest ones.

    Such a tail is right for gamma-like skew, and errs on the wide side for normal data.
    """
    count = max(10, len(distances) // 40)
    share = count / len(distances)
    if rate >= share:
        return float(np.quantile(distances, 1 - rate))
    threshold, *beyond = np.sort(distances)[-count - 1 :]
    # The predictive quantile, which allows for the tail's slope being known from `count` values only.
    excess = np.sum(beyond) - count * threshold
    return float(threshold + excess * ((share / rate) ** (1 / count) - 1))


def _memory_limit(held_out: np.ndarray, components: int, rate: float) -> float:
    """The limit of the multivariate EWMA, from an F distribution matched to the held-out mean and variance.

    An EWMA has too few independent peaks to fit a tail to, but it is near normal.
    """
    # Where blocks disagree, the process wanders and the baseline has seen little of it: add a standard error.
    doubt = scipy.stats.sem([block.mean() for block in np.array_split(held_out, BLOCKS)])
    mean = max(held_out.mean() + doubt, components)
    freedom = np.clip(2 * held_out.mean() ** 2 / max(held_out.var(), 1e-12), 1, components)
    # A long-run variance from a variance and a lag-one correlation has about a third of the rows' freedom.
    return float(mean * scipy.stats.f.isf(rate, freedom, len(held_out) / 3))

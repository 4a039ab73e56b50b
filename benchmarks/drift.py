"""False alarms and delay of the deciding chart on simulated shifts: python -m benchmarks.drift"""

import numpy as np
from scipy.signal import lfilter

from models.charts.monitor import QUIET_ROWS, learn_baseline

BOXES, BASELINE_BOXES, BASELINES, SHIFTS_EACH = 12_000, 2_000, 20, 5
NAMES = ["fat", "lean", "bone", "lightness", "redness", "area"]
LOADINGS = np.array([0.8, -0.8, 0.3, 0.6, -0.5, 0.2])  # on one common cause; a correlation is the product of two


def boxes(random: np.random.Generator, count: int, lag_one: float, loadings: np.ndarray, skewed: bool) -> np.ndarray:
    """Each measurement has a sigma of 1."""
    size = (count + 50, len(NAMES))
    own = (random.gamma(4, size=size) - 4) / 2 if skewed else random.normal(size=size)
    fresh = random.normal(size=(size[0], 1)) * loadings + own * np.sqrt(1 - loadings**2)
    return lfilter([np.sqrt(1 - lag_one**2)], [1, -lag_one], fresh, axis=0)[50:]


def measure(lag_one: float, loadings: np.ndarray = LOADINGS, skewed: bool = False) -> tuple[float, float, float]:
    """Alarms and flagged rows a quiet shift, and the median boxes until a one-sigma rise in fat is flagged."""
    random, alarms, rows, delays = np.random.default_rng(0), [], [], []
    for _ in range(BASELINES):
        baseline = learn_baseline(NAMES, boxes(random, BASELINE_BOXES, lag_one, loadings, skewed), 1 / BOXES)
        for _ in range(SHIFTS_EACH):
            flagged = np.flatnonzero(baseline.scores(boxes(random, BOXES, lag_one, loadings, skewed)) > 1)
            alarms.append(np.sum(np.diff(flagged, prepend=-np.inf) > QUIET_ROWS))
            rows.append(len(flagged))
            fatter = boxes(random, 1200, lag_one, loadings, skewed)
            fatter[200:, 0] += 1
            caught = baseline.scores(fatter)[200:] > 1
            delays.append(caught.argmax() + 1 if caught.any() else np.inf)
    return float(np.mean(alarms)), float(np.mean(rows)), float(np.median(delays))


def main() -> None:
    print(f"Simulated. Flagged rows less than {QUIET_ROWS} quiet rows apart are one alarm.\n")
    print("| Measurements | Lag-one correlation | False alarms a shift | Flagged rows a shift | Median delay (boxes) |")
    print("|---|---|---|---|---|")
    cases = [
        ("correlated", LOADINGS, False),
        ("correlated, skewed", LOADINGS, True),
        ("unrelated", 0 * LOADINGS, False),
    ]
    for name, loadings, skewed in cases:
        for lag_one in (0, 0.5):
            alarms, rows, delay = measure(lag_one, loadings, skewed)
            print(f"| {name} | {lag_one} | {alarms:.2f} | {rows:.2f} | {delay:g} |")


if __name__ == "__main__":
    main()

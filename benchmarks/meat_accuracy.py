"""The meat recipe on unseen, uneven simulated boxes, and on real salami texture draped over uneven surfaces."""

from collections import Counter
from itertools import cycle, islice

import numpy as np

from benchmarks.boxes import Trial, grade_all
from benchmarks.common import SHARED_DATA, meat_line
from drivers.simulated.products import PRODUCTS, STRANGERS
from drivers.simulated.relief import UNEVEN
from tests.draped import draped_measurements, salami_days, salami_model

SEED = 2027
GOOD, FLAWED = 300, 20


def rms(values):
    return float(np.sqrt(np.nanmean(np.square(values))))


def trials(series, count, products, **options):
    return [Trial((SEED, series, n), product, **options) for n, product in enumerate(islice(cycle(products), count))]


def good_boxes():
    good = grade_all(trials(0, GOOD, PRODUCTS, with_alignment=True))
    print(f"{sum(box.trial.product == box.label for box in good)} of {GOOD} products right")
    print("manual:", [(box.trial.seed[-1], box.code.name) for box in good if box.code.verdict == "manual"])
    for name in (None, *PRODUCTS):
        errors = [box.fat_error for box in good if name in (None, box.trial.product)]
        print(f"fat share of {name or 'all'}: {rms(errors):.2f} RMS, bias {np.nanmean(errors):+.2f}")
    volumes, apart_px = [box.volume_error_pct for box in good], [box.apart_px for box in good]
    print(f"volume: {rms(volumes):.1f} % RMS, {np.nanmax(np.abs(volumes)):.1f} % at worst")
    print(f"bands: {rms(apart_px):.2f} px RMS, {np.nanmax(apart_px):.2f} px in the worst box")


def flawed_boxes():
    boneless = [product for product in PRODUCTS if product != "leg bones"]
    kinds = {None: STRANGERS, "cut off": PRODUCTS, "touching": PRODUCTS, "bone": boneless}
    for series, (flaw, products) in enumerate(kinds.items(), 1):
        flawed = grade_all(trials(series, FLAWED, products, flaw=flaw))
        print(f"{flaw or 'never trained'}:", dict(Counter(box.code.name for box in flawed)))


def draped_salami():
    array, calibration, _ = meat_line()
    days = salami_days(SHARED_DATA / "salami" / "six-bands")
    model = salami_model(days)
    for day, (cube, _) in enumerate(days, 1):
        for relief in ("level", *UNEVEN):
            measured = draped_measurements(array, calibration, model, cube, relief)
            shares = ", ".join(f"{name} {measured.measurements[name]:.2f}" for name in ("fat_pct", "unknown_pct"))
            print(f"salami {day}, {relief}: {shares}, doubts: {[doubt.code for doubt in measured.doubts]}")


if __name__ == "__main__":
    good_boxes()
    flawed_boxes()
    if SHARED_DATA.exists():
        draped_salami()

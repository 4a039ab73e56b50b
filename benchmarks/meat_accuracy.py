"""The meat recipe on unseen simulated boxes at full size, against the simulator's truth."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.common import meat_line
from drivers.simulated.boxes import box_scene
from drivers.simulated.contents import PRODUCTS, STRANGERS
from inline.files.images import Image
from inline.grading.inputs import cube_of
from inline.grading.judge import Context, judge
from inline.grading.measure import measure
from tests.test_calibration import misalignment_px
from tests.test_meat_simulated import ANYTHING_GOES

GOOD, FLAWED = 200, 16


def main():
    array, calibration, model = meat_line()

    apart_px = []

    def grade(number, product, flaw):
        rng = np.random.default_rng([2024, number])
        fill_mm = rng.uniform(20, 140)
        scene = box_scene(rng, product, flaw, fill_mm)
        measured = measure(cube_of(Image(array.shoot(scene, rng)), calibration), [model])
        if number < GOOD and number % 5 == 0:
            apart_px.append(
                misalignment_px(array.optics, calibration, fill_mm, measured.measurements["fill_height_mm"])
            )
        error = measured.measurements.get("fat_pct", np.nan) - scene.true_shares_pct().get("fat", np.nan)
        return product, measured.label, judge(measured, ANYTHING_GOES, Context()).code, error

    def boxes(first, count, products, flaw=None):
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(lambda n: grade(first + n, products[n % len(products)], flaw), range(count)))

    print(f"bands align within {misalignment_px(array.optics, calibration, 140):.3f} px RMS on the board's plane")
    good = boxes(0, GOOD, list(PRODUCTS))
    print(f"and within {max(apart_px):.3f} px RMS at worst, at the heights found for fills of 20 to 140 mm")
    print(f"{sum(product == label for product, label, *_ in good)} of {GOOD} products right")
    print("manual:", Counter(code.name for _, _, code, _ in good if code.verdict == "manual"))
    for name in (None, *PRODUCTS):
        errors = np.array([error for product, *_, error in good if name in (None, product)])
        print(f"fat share of {name or 'all'}: {np.sqrt(np.mean(errors**2)):.2f} RMS, bias {errors.mean():+.2f}")
    boneless = [product for product in PRODUCTS if product != "leg bones"]
    for turn, flaw in enumerate((None, "cut off", "touching", "glove", "bone"), 1):
        products = {None: list(STRANGERS), "bone": boneless}.get(flaw, list(PRODUCTS))
        print(
            f"{flaw or 'never trained'}:", Counter(each[2].name for each in boxes(1000 * turn, FLAWED, products, flaw))
        )


if __name__ == "__main__":
    main()

"""The watch on light, focus and alignment."""

import cv2
import numpy as np
import pytest

from drivers.camera import Frame
from drivers.capture import Capture
from drivers.simulated.boxes import box_scene
from inline.grading.inspection import inspect_capture
from inline.monitoring.instrument_drift import InstrumentWatch
from inline.station.setup_checks import load_setup


@pytest.fixture(scope="module")
def boxes(array):
    rng = np.random.default_rng(2)
    products = ("lean trim", "ribs", "leg bones")
    return [array.shoot(box_scene(rng, product, None, rng.uniform(20, 140)), rng) for product in products]


def blurred(sigma_px):
    return lambda frames: [cv2.GaussianBlur(frames[0], (0, 0), sigma_px), *frames[1:]]


@pytest.mark.parametrize(
    ("spoil", "alarms", "distrust"),
    [
        (lambda frames: frames, {}, None),
        (lambda frames: frames * 0.8, {"light": "high"}, "all bands are 34 % darker than after calibration"),
        (blurred(1.5), {"focus": "medium"}, None),
        (blurred(5), {"focus": "high"}, "a band has lost focus"),
        (lambda frames: [np.roll(frames[0], 2, axis=0), *frames[1:]], {"alignment": "high"}, None),
    ],
)
def test_the_instrument_watch_names_what_is_wrong(folder, store, clock, boxes, spoil, alarms, distrust):
    config = folder.read_config()
    setup = load_setup(folder, config)
    watch = InstrumentWatch(store, config, setup.calibration, clock)

    def inspected(frames):
        capture = Capture(tuple(Frame(np.asarray(frame, np.uint8)) for frame in frames), 0, 0)
        return capture, inspect_capture(capture, setup, config.wavelengths_nm)

    good, spoiled = [inspected(frames) for frames in boxes], [inspected(spoil(frames)) for frames in boxes]
    for capture, measured in 10 * good + 5 * spoiled:
        check = watch.check_part(capture, measured)
    raised = {key: cause.priority for key, cause in watch.causes().items() if key != "unknown"}
    assert (raised, check.distrust, check.steady) == (alarms, distrust, not alarms)

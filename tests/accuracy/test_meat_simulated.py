import numpy as np
import pytest

from drivers.simulated.array import CameraArray
from drivers.simulated.boxes import box_scene
from drivers.simulated.foreign import BOX_COLOURED, PLASTICS, Foreign
from drivers.simulated.products import PRODUCTS, STRANGERS
from drivers.simulated.relief import UNEVEN
from drivers.simulated.spectra import WAVELENGTHS_NM
from inline.demo.meat import calibrate_line, train_line
from inline.domain.graded import Context
from inline.domain.limits import Limits
from inline.files.images import Image
from inline.grading.cube import cube_of
from inline.grading.judge import judge
from inline.grading.measure import measure
from models.core.training_set import quietly

ANYTHING_GOES = Limits(
    limits={product: {"measure_only": True} for product in PRODUCTS}, box={"length_mm": 700, "width_mm": 400}
)


@pytest.fixture(scope="module")
def grade():
    """At full size, since coarser pixels lose the smallest pieces that must be found."""
    array = CameraArray(WAVELENGTHS_NM)
    calibration = calibrate_line(array)
    meat_model = train_line(array, calibration, quietly)

    def grade(product, flaw=None, seed=0, spoil=lambda frames: None, rng=None, **options):
        rng = rng or np.random.default_rng([99, seed])
        scene = box_scene(rng, product, flaw, **options)
        frames = array.shoot(scene, rng)
        spoil(frames)
        measured = measure(cube_of(Image(frames), calibration), [meat_model])
        return measured, judge(measured, ANYTHING_GOES, Context()), scene

    return grade


def test_unseen_boxes_are_named_and_measured(grade):
    errors = []
    for seed, product in enumerate(2 * list(PRODUCTS)):
        measured, judgement, scene = grade(product, seed=seed, fill_mm=20 + 13 * seed)
        truth = scene.true_shares_pct()
        assert (measured.label, judgement.verdict) == (product, "pass"), judgement
        assert measured.measurements["foreign_mm2"] <= 100
        true_mm = scene.boxes[0].contents.heights_mm.mean()
        assert measured.measurements["fill_height_mm"] == pytest.approx(true_mm, abs=4)
        assert measured.measurements["volume_l"] == pytest.approx(scene.true_volume_l(), rel=0.05)
        shares = {name: measured.measurements[f"{name.replace(' ', '_')}_pct"] for name in truth}
        assert sum(shares.values()) == pytest.approx(100, abs=0.01)
        errors.append(shares["fat"] - truth["fat"])
    assert np.sqrt(np.mean(np.square(errors))) < 1


@pytest.mark.parametrize("product", STRANGERS)
def test_a_product_never_trained_is_manual(grade, product):
    assert grade(product)[1].verdict == "manual"


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("flaw", "code"),
    [
        ("cut off", "not_one_whole_box"),
        ("touching", "not_one_whole_box"),
        ("empty", "empty"),
        ("plastic", "foreign_matter"),
        ("bone", "foreign_matter"),
    ],
)
def test_a_flawed_box_is_manual(grade, flaw, code, seed):
    assert grade("lean trim", flaw, seed)[1].code.name == code


@pytest.mark.parametrize("window", [np.s_[0, 440:520, 600:680], np.s_[3, :480], np.s_[4]])
@pytest.mark.parametrize("counts", [0, 255])
def test_a_blinded_camera_never_passes(grade, window, counts):
    assert grade("lean trim", spoil=lambda frames: frames[window].fill(counts))[1].verdict == "manual"


@pytest.mark.parametrize("material", ["blue plastic", "white bone", BOX_COLOURED])
@pytest.mark.parametrize(("x_mm", "y_mm", "fill_mm"), [(320, 170, 140), (-320, 170, 20), (0, -170, 135), (320, 0, 60)])
def test_foreign_matter_against_a_wall_or_in_a_corner_is_found(grade, material, x_mm, y_mm, fill_mm):
    judgement = grade("lean trim", seed=fill_mm, foreign=Foreign(material, place_mm=(x_mm, y_mm)), fill_mm=fill_mm)[1]
    assert judgement.code.name == "foreign_matter"


@pytest.mark.parametrize(
    "foreign",
    [
        *(Foreign(plastic, "piece", 15) for plastic in PLASTICS),
        Foreign("blue plastic", "strip", 3),
        Foreign("blue plastic", "crumbs", 5, count=10),
    ],
    ids=lambda foreign: f"{foreign.material} {foreign.shape}",
)
@pytest.mark.parametrize(("product", "fill_mm"), [("fat trim", 30), ("leg bones", 90)])
def test_foreign_matter_on_a_heap_is_found_and_outlined(grade, foreign, product, fill_mm):
    measured, judgement, _ = grade(product, seed=fill_mm, foreign=foreign, fill_mm=fill_mm, relief="heaped")
    assert judgement.code.name == "foreign_matter"
    assert len(measured.findings[0].patches) >= foreign.count / 2


@pytest.mark.parametrize("seed", range(4))
def test_the_floor_seen_through_gaps_is_not_foreign(grade, seed):
    _, judgement, scene = grade("lean trim", seed=seed, fill_mm=22, fatness=(0.1, 0.14), relief="sloping")
    assert scene.boxes[0].contents.bare_floor.sum() > 1000
    assert judgement.verdict == "pass", judgement


def test_a_narrow_gap_down_to_the_floor_is_not_foreign(grade):
    rng = np.random.default_rng((2027, 0, 297))
    fill_mm, relief = rng.uniform(20, 140), UNEVEN[rng.integers(len(UNEVEN))]
    assert grade("belly", rng=rng, fill_mm=fill_mm, relief=relief)[1].verdict == "pass"


@pytest.mark.parametrize("seed", range(4))
def test_a_sheet_as_dull_as_the_shaded_floor_is_found_on_a_shallow_fill(grade, seed):
    sheet = Foreign(BOX_COLOURED, "piece", 70, place_mm=(0, 0), brightness=0.6)
    assert grade("lean trim", seed=seed, foreign=sheet, fill_mm=28)[1].code.name == "foreign_matter"

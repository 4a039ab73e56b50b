import cv2
import numpy as np
import pytest
import tifffile

from models.core.errors import UnmeasurableError
from models.objects.colonies import FindColonies
from tests.support import run, run_json

BANDS = tuple(f"b{number}" for number in range(18))
SLOPE = np.linspace(0, 1, 18)
SPECIES = {"rising": 0.5 + 0.3 * SLOPE, "falling": 0.8 - 0.3 * SLOPE, "dark": 0.1 + 0.1 * SLOPE}
CENTRE = 130 + 108j
THREE = [(CENTRE + 48 * np.exp(1j * angle), radius) for angle, radius in ((0.3, 28), (2.4, 24), (4.5, 20))]
SEGMENTATIONS = ["contrast", "circles", "pursuit"]


def plate(colonies=THREE, spectrum=SPECIES["rising"], seed=0):
    y, x = np.indices((220, 250))
    place = x + 1j * y
    cube = np.tile(np.select([abs(place - CENTRE) < 96, abs(place - CENTRE) < 100], [0.35, 0.6], 0.05), (18, 1, 1))
    for centre, radius in colonies:
        cube[:, abs(place - centre) <= radius] = spectrum[:, None]
    return (cube * (0.95 + x / 2500) + np.random.default_rng(seed).normal(0, 0.01, cube.shape)).astype(np.float32)


def find(cube, segmentation="contrast"):
    return sorted(FindColonies(segmentation=segmentation).find(cube, BANDS), key=lambda colony: -colony.area_px)


@pytest.mark.parametrize("segmentation", SEGMENTATIONS)
@pytest.mark.parametrize("spectrum", [SPECIES["rising"], SPECIES["dark"], 0.2 + 0.3 * SLOPE])  # the last: agar's mean
def test_three_colonies_are_recovered(segmentation, spectrum):
    for found, (centre, radius) in zip(find(plate(spectrum=spectrum), segmentation), THREE, strict=True):
        assert found.area_px == pytest.approx(np.pi * radius**2, rel=0.05)
        assert abs(complex(*cv2.minEnclosingCircle(found.outline)[0]) - centre) < 1.5


def test_circles_are_described_by_their_outward_sectors():
    for found, (centre, _) in zip(find(plate(), "circles"), THREE, strict=True):
        mask = found.region.mask
        assert mask.sum() / found.area_px == pytest.approx(135 / 360, abs=0.02)
        facing = (np.argwhere(mask).mean(axis=0) - (np.array(mask.shape) - 1) / 2) @ [1j, 1]
        assert abs(np.angle(facing / (centre - CENTRE))) < 0.1


@pytest.mark.parametrize("species", ["rising", "dark"])
def test_small_touching_colonies_are_counted_beside_a_large_one(species):
    small = [(CENTRE + x + 1j * y, 4) for x in (-50, -42, -20) for y in (-40, -15, 10, 35)]
    areas = [colony.area_px for colony in find(plate([THREE[0], *small], SPECIES[species]))]
    assert areas == pytest.approx([np.pi * 28**2] + [np.pi * 4**2] * 12, rel=0.2)


SPOTS = [CENTRE + x + 1j * y for x in (-45, -15, 15, 45) for y in (-40, 0, 40)]


@pytest.mark.parametrize("apart", [4, 4j, 3 + 3j, 3 - 3j])
def test_merged_pairs_count_twice(apart):
    partners = [spot + apart for spot in SPOTS[:3]]
    areas = [colony.area_px for colony in find(plate([(spot, 5) for spot in SPOTS + partners]))]
    assert len(areas) == 15
    assert min(areas) > 0.6 * max(areas)


def test_colonies_that_are_all_oval_count_once():
    assert len(find(plate([(spot + stretch, 5) for spot in SPOTS for stretch in (0, 1, 2, 3)]))) == 12


@pytest.mark.parametrize("segmentation", ["contrast", "circles"])
def test_a_clean_plate_has_no_colonies(segmentation):
    assert find(plate([]), segmentation) == []


def test_saturated_colonies_are_counted_but_not_classified():
    assert [colony.sharp for colony in find(plate(spectrum=SLOPE * np.nan))] == [False] * 3


@pytest.mark.parametrize(
    "cube",
    [
        np.zeros((18, 99, 99)),
        np.full((18, 99, 99), np.nan),
        np.random.default_rng(0).random((18, 99, 99)),
        plate()[:, :, :190],
        plate([(CENTRE + x, 16) for x in range(-50, 50)]),
    ],
    ids=["black", "invalid", "noise", "cut off", "spreading growth"],
)
def test_what_cannot_be_counted_is_refused(cube):
    with pytest.raises(UnmeasurableError, match="dish"):
        find(cube)


def test_species_are_learned(tmp_path):
    def save(path, species, seed):
        path.parent.mkdir(parents=True, exist_ok=True)
        spectrum = SPECIES[species] + np.random.default_rng(seed).normal(0, 0.01, 18)
        cube = plate(spectrum=spectrum, seed=seed)[::6]
        tifffile.imwrite(path, (cube.clip(0, 1) * 60000).astype(np.uint16), photometric="minisblack")
        return path

    for seed, species in enumerate([*SPECIES] * 6):
        save(tmp_path / "plates" / species / f"{seed}.tif", species, seed)
    run("train", "colonies", tmp_path / "plates", "-o", tmp_path / "m")
    results = run_json("inspect", tmp_path / "m", *(save(tmp_path / f"{name}.tif", name, 99) for name in SPECIES))
    assert [result["label"] for result in results] == [*SPECIES]
    assert [result["measurements"]["object_count"] for result in results] == [3] * 3


def with_bubbles(cube, ring, middle, radius):
    y, x = np.indices(cube.shape[1:])
    for angle in np.arange(5) * 1.25:
        distance = abs(x + 1j * y - (CENTRE + 60 * np.exp(1j * angle)))
        cube[:, distance <= radius] += middle
        cube[:, abs(distance - radius) <= 1] = ring
    return cube


@pytest.mark.parametrize(
    ("ring", "middle", "radius"), [(0.15, 0, 5), (0.15, 0.06, 5), (0.6, 0, 5), (0.15, 0, 13), (0.6, 0, 13)]
)
def test_air_bubbles_are_no_sure_colonies(ring, middle, radius):
    assert not any(found.sure for found in find(with_bubbles(plate([]), ring, middle, radius)))
    bubbly = with_bubbles(plate([(CENTRE + x, 4) for x in (-20, 0, 20)]), ring, middle, radius)
    assert sum(found.sure for found in find(bubbly)) == 3
    assert len(FindColonies(rings="bubbles").find(bubbly, ("a", "b", "c"))) == 3


def test_rings_that_may_be_colonies_never_let_a_plate_pass(tmp_path):
    def verdict(cube, most, name="object_count"):
        tifffile.imwrite(tmp_path / "plate.tif", cube, photometric="minisblack")
        (tmp_path / "l.toml").write_text(f"[limits.all]\n{name} = {{ max = {most} }}")
        [result] = run_json("inspect", tmp_path / "m", tmp_path / "plate.tif", "--limits", tmp_path / "l.toml")
        return result["reason_code"]

    (tmp_path / "plates").mkdir()
    tifffile.imwrite(tmp_path / "plates/1.tif", plate(), photometric="minisblack")
    run("train", "colonies", tmp_path / "plates", "-o", tmp_path / "m")
    assert verdict(with_bubbles(plate([]), 0.6, 0, 5), 2) == "unsure_count"
    six_and_five_rings = with_bubbles(plate([(CENTRE + x, 4) for x in range(-35, 40, 14)]), 0.6, 0, 5)
    assert [verdict(six_and_five_rings, most) for most in (5, 8, 11)] == [
        "out_of_limits",
        "too_close_to_limit",
        "within_limits",
    ]
    assert verdict(six_and_five_rings, 7 * np.pi * 4**2, "total_area_px") == "too_close_to_limit"


def test_a_lawn_is_overgrown_and_a_clean_plate_counts_zero(tmp_path):
    def save(name, cube):
        tifffile.imwrite(tmp_path / name, np.float32(cube), photometric="minisblack")
        return tmp_path / name

    (tmp_path / "plates").mkdir()
    save("plates/1.tif", plate())
    run("train", "colonies", tmp_path / "plates", "-o", tmp_path / "m")
    grain = cv2.GaussianBlur(np.random.default_rng(1).normal(0, 0.04, (220, 250)), (0, 0), 1).astype(np.float32)
    plates = {
        "clean.tif": plate([], seed=1),
        "lawn.tif": plate([(CENTRE, 95)], SLOPE * 0 + 0.45),
        "lawn with colonies.tif": plate([(CENTRE + x, 4) for x in range(-49, 50, 14)]) * 1.2,
        "half a lawn.tif": plate([]) + 0.06 * (np.arange(250) > CENTRE.real) * (abs(plate([]) - 0.35) < 0.1),
        "grainy.tif": plate([]) + grain * (plate([]) < 0.45) * (plate([]) > 0.2),
        "spreading.tif": plate([(CENTRE + x, 16) for x in range(-50, 50)]),
    }
    clean, *overgrown = run_json("inspect", tmp_path / "m", *(save(name, cube) for name, cube in plates.items()))
    assert (clean["reason_code"], clean["measurements"]["object_count"]) == (None, 0)
    assert [result["reason_code"] for result in overgrown] == 5 * ["overgrown"]

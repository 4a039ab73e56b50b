"""Models with the same pixel map sort a part once, and each still finds just what it would alone."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from drivers.simulated.boxes import box_scene
from inline.grading.cube import rectified
from inline.grading.measure import measure
from models.core import storage
from models.core.shared_work import SharedWork


@pytest.fixture(scope="module")
def cube(array, calibration):
    rng = np.random.default_rng(8)
    frames = array.shoot(box_scene(rng, "fat trim"), rng)
    return rectified(frames, array.wavelengths_nm, calibration).in_memory(map)


def with_sorter(model, **changes):
    """As if read from a file of its own."""
    copy = storage.from_parts(*storage.to_parts(model))
    return replace(copy, steps=copy.steps | {"sort_pixels": replace(copy.steps["sort_pixels"], **changes)})


def test_the_same_map_sorts_once_and_each_model_keeps_its_own_limits(cube, meat_model):
    settings = meat_model.steps["sort_pixels"].settings.model_copy(update={"max_unknown_pct": 0})
    usual, strict = measure(cube, [meat_model, with_sorter(meat_model, settings=settings)]).findings
    assert usual.pixels.classes is strict.pixels.classes
    assert usual.outlines == strict.outlines == measure(cube, [meat_model]).outlines
    assert ([doubt.code for doubt in usual.doubts], strict.doubts[0].code) == ([], "too_many_unknown")
    with pytest.raises(ValueError, match="read-only"):
        usual.pixels.product[:] = 0


@pytest.mark.parametrize(
    ("field", "change"),
    [
        ("reach", lambda reach: reach / 2),
        ("weights", lambda weights: weights + 1),
        ("classes", np.flip),
        ("class_groups", lambda groups: np.arange(len(groups), dtype=np.uint8)),
        ("space", lambda space: replace(space, floor=5 * space.floor)),
        ("space", lambda space: replace(space, centre=space.centre + 1)),
        ("space", lambda space: replace(space, rotation=space.rotation * 1.1)),
        ("tissues", lambda tissues: tissues[:1]),
        ("box", lambda _: None),
    ],
)
def test_a_map_that_differs_in_anything_sorts_for_itself(cube, meat_model, field, change):
    other = with_sorter(meat_model, **{field: change(getattr(meat_model.steps["sort_pixels"], field))})
    first, second = measure(cube, [meat_model, other]).findings
    assert first.pixels.classes is not second.pixels.classes


def test_a_model_that_only_sorts_leaves_the_next_one_all_that_it_needs(cube, meat_model):
    only_sorts = replace(meat_model, steps={"sort_pixels": meat_model.steps["sort_pixels"]})
    _, whole = measure(cube, [only_sorts, meat_model], map).findings
    assert whole.measurements == measure(cube, [meat_model]).findings[0].measurements


def test_nothing_is_shared_between_two_sources(cube, meat_model):
    shared = SharedWork()
    shares = [
        meat_model.measure(light * cube.data, cube.mm_per_px, shared=shared).measurements["unknown_pct"]
        for light in (1, 9)
    ]
    assert shares[0] < 10 < shares[1]


def test_a_model_that_has_worked_and_its_findings_can_go_to_another_process(cube, meat_model):
    findings = meat_model.measure(cube.data, cube.mm_per_px)
    model, copied = pickle.loads(pickle.dumps((meat_model, findings)))
    assert model.measure(cube.data, cube.mm_per_px).measurements == copied.measurements == findings.measurements

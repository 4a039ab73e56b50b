import numpy as np
import pytest
from scipy.spatial.distance import cdist

from calibration.rectifier import Rectifier
from drivers.simulated.boxes import box_scene
from inline.grading.cube import rectified
from inline.grading.measure import measure
from inline.grading.workers import in_parallel
from models.core import storage
from models.core.findings import UNKNOWN
from models.pixels.foreign.percentiles import percentile, percentile_by_group
from models.pixels.lookup import ClassTable, WinnerTable
from models.pixels.som import distances_to_nearest, nearest
from tests.oracle import compare_with_exhaustive_search


@pytest.fixture(scope="module")
def frames(array):
    rng = np.random.default_rng(8)
    return [array.shoot(box_scene(rng, product), rng) for product in ("fat trim", "ribs")]


def test_the_tables_agree_with_an_exhaustive_search(frames, calibration, meat_model):
    for capture in frames:
        agreement, share_gap = compare_with_exhaustive_search(meat_model, calibration.rectifier.rectify(capture, 80))
        assert agreement >= 0.999
        assert share_gap < 0.05


@pytest.mark.parametrize("axes", [1, 2])
@pytest.mark.parametrize("neurons", [4, 9, 144])
def test_a_small_map_s_table_moves_no_border_far_enough_to_bias_the_shares(neurons, axes):
    """With the neurons in a row along an axis, a border's rounding is the same for every pixel."""
    rng = np.random.default_rng(neurons)
    weights, points = (rng.normal(0, 2, (count, axes)).astype(np.float32) for count in (neurons, 200_000))
    weights[:, 1:] = 0
    shares_pct = 100 * weights[:, 0].argsort().argsort() / (neurons - 1)
    table = WinnerTable(weights)
    looked_up = table.read(((points - table.origin) / np.float32(table.cell)).T) - 1
    assert shares_pct[looked_up].mean() == pytest.approx(shares_pct[nearest(weights, points)[0]].mean(), abs=0.1)


@pytest.mark.parametrize("axes", [2, 3, 4])
def test_a_class_table_gives_every_point_the_class_of_an_exact_search(axes):
    """With neurons so close, some win only a sliver of a cell that holds none of its corners."""
    rng = np.random.default_rng(axes)
    weights = rng.normal(0, 1.5, (60, axes)).astype(np.float32)
    classes = rng.choice(np.uint8([0, 1, 2]), 60, p=[0.8, 0.1, 0.1])
    reach = rng.choice(np.float32([-1, 0.2, 1, 4]), 60, p=[0.05, 0.05, 0.1, 0.8])
    table = ClassTable(weights, classes, reach)
    places = ((rng.normal(0, 3, (200_000, axes)) - table.origin) / table.cell).astype(np.float32).T

    assert np.array_equal(table.classes(places), table.search(places.T * np.float32(table.cell) + table.origin))
    assert (table.read(places) != table.BORDER).mean() > 0.25


def test_results_depend_on_neither_threads_nor_earlier_parts(frames, calibration, meat_model):
    fresh = storage.from_parts(*storage.to_parts(meat_model))
    meat_model.measure(calibration.rectifier.view(frames[1], 80), 1.5)
    view = calibration.rectifier.view(frames[0], 80)
    assert fresh.measure(view, 1.5).measurements == meat_model.measure(view, 1.5, in_parallel).measurements


def test_a_window_of_a_cube_is_that_part_of_the_whole(frames, calibration):
    view = calibration.rectifier.view(frames[0], 80)
    window = np.s_[1:4, 101:233, 57:400]
    assert np.nanmax(np.abs(view[window] - view[:, :, :][window])) < 1e-3


def test_glints_count_as_unknown_also_where_they_spoil_all_of_the_sparse_look(frames, calibration, meat_model):
    glinting = frames[0].copy()
    glinting[:, ::4, ::4] = 255
    view = calibration.rectifier.view(glinting, 80)
    assert meat_model.measure(view, 1.5).measurements["unknown_pct"] > 50


def test_spectra_outside_the_training_range_are_unknown(meat_model):
    step, rng = meat_model.steps["sort_pixels"], np.random.default_rng(0)
    wild = np.exp(rng.uniform(-4, 3, (6, 100, 100))).astype(np.float32)
    wild[:, 0, :4] = [np.nan, np.inf, -1, 1e30]
    classes = step.sort(step.space.logs(wild))
    assert (classes[0, :4] == UNKNOWN).all()
    assert (classes == UNKNOWN).mean() > 0.99
    assert not np.isin(classes, step.tissues).any()


def test_results_do_not_depend_on_where_arrays_lie_in_memory(frames, array, calibration, meat_model):
    """Or a replay would not give the recorded numbers."""
    ballast, outcomes = [], set()
    for size in range(1, 9):
        ballast += [np.empty(16 * size + 1000 * count, np.uint8) for count in range(1, 200)]  # shifts later arrays
        cube = rectified(frames[0], array.wavelengths_nm, calibration)
        outcomes.add((hash(cube.data.tobytes()), *measure(cube, [meat_model]).measurements.values()))
    assert len(outcomes) == 1


@pytest.mark.parametrize("stride", [1, 3, 4, 8])
def test_any_slice_looks_at_the_places_that_the_geometry_gives(calibration, stride):
    """The frames hold each pixel's own column, so the cube shows from where it was taken."""
    geometry, grid = calibration.geometry, calibration.geometry.grid
    columns = np.broadcast_to(np.arange(geometry.frame_shape[1], dtype=np.float32), (6, *geometry.frame_shape))
    window = np.s_[101:303:stride, 57:400:stride]
    y, x = np.indices((grid.rows, grid.columns))[:, *window] * grid.mm_per_px
    wanted = geometry.pixels(np.dstack([x + grid.left_mm, y + grid.top_mm]), 80)[..., 0]
    assert np.abs(Rectifier(geometry, None).view(columns, 80)[:, *window] - wanted).max() < 0.02 * stride


def test_the_quick_percentiles_and_distances_are_the_plain_ones():
    rng = np.random.default_rng(0)
    for count in (1, 2, 7, 500):
        values = rng.normal(0, 3, (4, count)).astype(np.float32)
        groups = 2 * rng.integers(1, 6, count)
        for percent in (0, 20, 50, 98, 100):
            assert percentile(values, percent) == pytest.approx(np.percentile(values, percent, axis=1), abs=1e-5)
            own = [values[0, groups == group] for group in range(groups.max() + 1)]
            wanted = [np.percentile(some, percent) if some.size else 0 for some in own]
            assert percentile_by_group(values[0], groups, percent) == pytest.approx(wanted, abs=1e-4)
        assert np.isnan(percentile(np.append(values[0], np.nan), 20))
        weights = rng.normal(0, 3, (36, 4)).astype(np.float32)
        assert distances_to_nearest(weights, values) == pytest.approx(cdist(values.T, weights).min(axis=1), abs=1e-3)

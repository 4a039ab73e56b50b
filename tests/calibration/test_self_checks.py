"""Mistakes that fit a lens model or a gain perfectly well, and must not become a calibration."""

import cv2
import numpy as np
import pytest

from calibration.board_checks import shows_its_way_round
from calibration.corners import Board, find_corners
from calibration.errors import CalibrationError
from calibration.geometry import BoardView, fit_geometry
from calibration.ranges import check_capture
from calibration.references import fit_references

SQUARE_PX = 26


def table(columns, rows, cluttered=False):
    """A board on a table, off its middle."""
    scene = np.full((420, 520), 0.8, np.float32)
    if cluttered:
        for x, y, radius in np.random.default_rng(1).integers((0, 0, 8), (520, 420, 25), (40, 3)).tolist():
            cv2.circle(scene, (x, y), radius, 0.3, -1)
    squares = np.kron(np.indices((rows + 1, columns + 1)).sum(axis=0) % 2, np.ones((SQUARE_PX, SQUARE_PX)))
    sheet = np.pad(0.1 + 0.7 * squares, 20, constant_values=0.8)
    scene[80 : 80 + len(sheet), 90 : 90 + sheet.shape[1]] = sheet
    return scene


def seen(scene, roll_degrees, shift_px=0):
    move = cv2.getRotationMatrix2D((260, 210), roll_degrees, 1) + np.array([[0, 0, shift_px], [0, 0, 0]])
    frame = cv2.GaussianBlur(cv2.warpAffine(scene, move, (520, 420), borderMode=cv2.BORDER_REPLICATE), (0, 0), 0.8)
    return np.uint8(250 * frame + np.random.default_rng(0).normal(0, 1, frame.shape))


def fitted(frames, columns, rows):
    return fit_geometry([BoardView("board", np.stack(frames))], Board(columns, rows, 30))[0]


@pytest.mark.parametrize("cluttered", [False, True])
@pytest.mark.parametrize(("drawn", "given"), [((8, 6), (6, 8)), ((7, 5), (5, 7)), ((6, 6), (6, 6)), ((9, 6), (6, 9))])
def test_bands_agree_whichever_way_a_board_is_counted(drawn, given, cluttered):
    scene = table(*drawn, cluttered)
    geometry = fitted([seen(scene, 1), seen(scene, -1, shift_px=12)], *given)
    one, other = geometry.pixels(np.array([[70.0, 50]]))[:, 0]
    assert other - one == pytest.approx([12, 0], abs=4)


@pytest.mark.parametrize("roll_degrees", [0.5, -4, 7])
@pytest.mark.parametrize("given", [(6, 5), (8, 6), (9, 5), (5, 3), (4, 4)])
def test_too_few_corners_are_refused(given, roll_degrees):
    with pytest.raises(CalibrationError, match="no board with"):
        fitted([seen(table(9, 6), roll_degrees)], *given)


@pytest.mark.parametrize(
    ("corners", "spoil", "words"), [((8, 6), np.flip, "turned half round"), ((9, 6), np.flipud, "mirrored")]
)
def test_a_band_that_shows_the_scene_another_way_round_is_refused(corners, spoil, words):
    scene = table(*corners, cluttered=True)
    with pytest.raises(CalibrationError, match=f"band 2 shows the scene of band 1 {words}"):
        fitted([seen(scene, 1), spoil(seen(scene, -1))], *corners)


def plate(reflectance, peak=3000, clips_at=4095, black_level=100, shape=(60, 80)):
    y, x = np.indices(shape)
    light = 1 - 0.15 * ((2 * x / shape[1] - 1) ** 2 + (2 * y / shape[0] - 1) ** 2)
    counts = reflectance * light * peak + black_level + np.random.default_rng(0).normal(0, 6, (1, *shape))
    return np.minimum(counts, clips_at).clip(0).astype(np.uint16)


@pytest.mark.parametrize("clips_at", [4094, 4080, 3900])
def test_a_white_that_clips_below_the_top_count_is_saturated(clips_at):
    for peak in (4800, 20_000):
        with pytest.raises(CalibrationError, match="saturated"):
            fit_references({0: [plate(1, peak, clips_at)]}, [plate(0)])
    partly_clipped = plate(1, clips_at, clips_at)
    gain = fit_references({0: [partly_clipped]}, [plate(0)]).gain
    assert np.isnan(gain).any()
    np.testing.assert_array_equal(np.isnan(gain), partly_clipped == clips_at)


@pytest.mark.parametrize("blur_counts", [0, 3, 12])
def test_neither_a_hot_pixel_nor_the_cameras_own_corrections_hide_clipping(blur_counts):
    white = plate(1, peak=4800, clips_at=3900, shape=(360, 480))
    white = (white + np.random.default_rng(0).normal(0, blur_counts, white.shape)).round().astype(np.uint16)
    white[:, 5, 5] = 4095
    with pytest.raises(CalibrationError, match="saturated"):
        fit_references({0: [white]}, [plate(0, shape=(360, 480))])


@pytest.mark.parametrize("power", [0, 2, 4, 8])
def test_light_with_a_flat_top_is_not_clipping(power):
    y, x = np.indices((1, 360, 480))[1:]
    light = 1 - 0.3 * (np.hypot(x - 240, y - 180) / 300) ** power
    white, black = (
        np.random.default_rng(0).normal(level, 6).astype(np.uint16) for level in (100 + 3000 * light, 100 + 0 * x)
    )
    assert fit_references({0: [white]}, [black]).saturated_at == 4095


@pytest.mark.parametrize("noise_counts", [0.5, 2, 3, 5])
def test_an_evenly_lit_plate_with_noise_and_dead_pixels_is_not_clipping(noise_counts):
    rng = np.random.default_rng(0)
    white, black = (
        rng.normal(level, noise_counts, (1, 360, 480)).round().clip(0).astype(np.uint8) for level in (200, 9)
    )
    white[rng.random(white.shape) < 0.003] = 9
    assert fit_references({0: [white]}, [black]).saturated_at == 255


def test_a_black_plates_per_cent_is_not_taken_for_a_share():
    with pytest.raises(CalibrationError, match="far darker than its stated reflectance"):
        fit_references({0: [plate(1)]}, [plate(0.005)], black_reflectance=0.5)


@pytest.mark.parametrize("cluttered", [False, True])
def test_a_bare_table_is_known_to_tell_nothing(cluttered):
    frame = seen(table(9, 6, cluttered), 1)
    assert shows_its_way_round(frame, find_corners(frame, Board(9, 6, 30)).reshape(6, 9, 2)) == cluttered


def test_an_unclipped_white_keeps_its_top_count():
    assert fit_references({0: [plate(1, 3850)]}, [plate(0)]).saturated_at == 4095


@pytest.mark.parametrize(
    ("whites", "blacks", "options", "words"),
    [
        ([plate(1)], [plate(0)], {"white_reflectance": 99}, "0.99 for 99 %"),
        ([plate(1)], [plate(0)], {"black_reflectance": -0.1}, "from 0 to 1"),
        ([plate(1)], [np.uint8(plate(0) >> 4)], {}, "one pixel format"),
        ([plate(1), plate(1) >> 2], [plate(0)], {}, "captures of the white plate"),
        ([plate(1)], [plate(0), plate(0, black_level=400)], {}, "captures of the black plate"),
        ([plate(1)], [plate(0) << 4], {}, "different steps"),
        ([plate(1) << 4], [plate(0)], {}, "different steps"),
    ],
)
def test_plates_that_disagree_are_refused(whites, blacks, options, words):
    with pytest.raises(CalibrationError, match=words):
        fit_references({0: whites}, blacks, **options)


@pytest.mark.parametrize(
    ("capture", "words"),
    [
        (np.uint8(plate(0.4) >> 4), "it has 8 bits"),
        (plate(0.4) >> 4, "darker than the black"),
        (plate(0.4) << 4, "above the references' top count"),
        (plate(0.2) << 2, "steps of 4"),
        (np.float32(plate(0.4) / 4095), "darker than the black"),
    ],
)
def test_a_capture_of_another_bit_depth_is_refused(capture, words):
    references = fit_references({0: [plate(1)]}, [plate(0)])
    for reflectance in (0, 0.4, 1, 2):
        check_capture(plate(reflectance), references.dark, references.saturated_at)
    with pytest.raises(CalibrationError, match=words):
        check_capture(capture, references.dark, references.saturated_at)

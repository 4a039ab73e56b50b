"""Foreign matter in plain, drawn cubes: no shading, no parallax, and nothing of the simulator."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from inline.errors import UserError
from inline.files.images import Image, write_image
from inline.files.masks import MaskClass, write_labels
from models.pixels.foreign import finds, tally
from models.pixels.foreign.cells import Cells
from models.pixels.foreign.shapes import Shapes
from models.pixels.foreign_patches import PatchSettings
from models.pixels.regions import as_mask
from tests.models.pixels.drawn_meat import PRODUCT, SPECTRA, codes, drawn, trained
from tests.support import run, run_json


@pytest.fixture(scope="module")
def in_a_box():
    return trained()


@pytest.fixture(scope="module")
def on_the_belt():
    return trained(boxed=False)


def test_clean_product_raises_no_doubt(in_a_box, on_the_belt):
    assert codes(in_a_box, drawn(1)[0]) == codes(on_the_belt, drawn(1, boxed=False)[0]) == []


@pytest.mark.parametrize(
    "place",
    [
        np.s_[70:85, 80:95],
        np.s_[235:250, 385:400],
        np.s_[70:130, 80:140],
        np.s_[70:85, 200:215],
        np.s_[150:165, 200:215],
    ],
    ids=["corner", "other corner", "large corner", "side", "middle"],
)
def test_a_piece_of_the_box_is_found_wherever_it_lies(in_a_box, place):
    assert codes(in_a_box, drawn(1, box=[place])[0]) == ["foreign_matter"]


@pytest.mark.parametrize("place", [np.s_[70:105, 80:400], np.s_[70:80, 80:400], np.s_[70:250, 340:400]])
def test_matter_that_covers_a_whole_side_of_the_box_is_found(in_a_box, place):
    assert codes(in_a_box, drawn(1, card=[place])[0])


@pytest.mark.parametrize("place", [np.s_[70:85, 80:400], np.s_[60:260, 370:410]])
def test_matter_that_covers_a_whole_edge_on_the_belt_is_found(on_the_belt, place):
    assert "foreign_matter" in codes(on_the_belt, drawn(1, False, glove=[place])[0])


@pytest.mark.parametrize("light", [0.7, 1.25])
def test_more_or_less_light_on_all_of_a_part_is_not_foreign(on_the_belt, light):
    assert codes(on_the_belt, light * drawn(1, False)[0]) == []


@pytest.mark.parametrize("side", [20, 60, 100])
def test_a_white_sheet_does_not_pass_for_more_light(on_the_belt, side):
    cube = drawn(1, False)[0]
    cube[:, 100 : 100 + side, 150 : 150 + side] = 1.3 * np.float32(SPECTRA["fat"])[:, None, None]
    assert codes(on_the_belt, cube) == ["foreign_matter"]


def test_a_long_splinter_of_middling_brightness_is_found(on_the_belt):
    cube = drawn(1, False)[0]
    cube[:, 150:154, 150:250] = np.float32([0.2, 0.35, 0.42, 0.45, 0.7])[:, None, None]
    assert codes(on_the_belt, cube) == ["foreign_matter"]


def test_a_corner_is_searched_also_without_a_scale():
    assert codes(trained(mm_per_px=None), drawn(1, box=[np.s_[70:88, 80:98]])[0], None) == ["foreign_matter"]


def test_a_darker_piece_does_not_pass_for_floor_where_heights_are_not_known(in_a_box):
    cube, _ = drawn(1, box=[np.s_[150:170, 200:220]])
    cube[:, 150:170, 200:220] *= 0.5
    assert codes(in_a_box, cube) == ["foreign_matter"]


def test_crumbs_count_together_and_each_is_outlined(on_the_belt):
    crumbs = [np.s_[100 + 9 * n : 105 + 9 * n, 100 + 23 * n : 105 + 23 * n] for n in range(12)]
    part = on_the_belt.measure(drawn(1, False, glove=crumbs)[0], 1.0)
    assert part.doubts[0].reason.startswith("12 patches")
    found = sorted(patch.mean(axis=0).tolist() for patch in part.patches)
    assert np.array(found) == pytest.approx(np.array([(102 + 23 * n, 102 + 9 * n) for n in range(12)]), abs=2)


CRUMBS = [np.s_[y : y + 4, x : x + 4] for x in range(100, 380, 14) for y in range(90, 230, 14)]


def with_a_limit_of(limit_mm2, model):
    step = replace(model.steps["foreign_patches"], settings=PatchSettings(max_patch_mm2=limit_mm2))
    return replace(model, steps=model.steps | {"foreign_patches": step})


def with_glints(cube):
    """Clusters of 10 mm all over the product, none of which counts for much."""
    rng = np.random.default_rng(0)
    for y in range(84, 230, 20):
        for x in range(94, 380, 20):
            cube[:, y : y + 10, x : x + 10] *= np.exp(rng.uniform(0.2, 1.6, (5, 5, 5))).repeat(2, 1).repeat(2, 2)
    return cube


def test_a_littered_part_is_not_examined_to_the_last_crumb_but_each_is_outlined(on_the_belt, monkeypatch):
    thread = np.s_[236:238, 200:280]  # the largest find, though its outline encloses nothing
    cube, _ = drawn(1, False, glove=[*CRUMBS, thread])
    examined, speck = [], finds.speck
    monkeypatch.setattr(finds, "speck", lambda shape, recognised: examined.append(shape) or speck(shape, recognised))

    quick = on_the_belt.measure(cube, 1.0)
    assert len(examined) < len(CRUMBS) / 4
    monkeypatch.setattr(tally, "ENOUGH_FINDS", len(CRUMBS) * 2)
    thorough = on_the_belt.measure(cube, 1.0)

    assert quick.measurements == thorough.measurements
    assert quick.measurements["foreign_mm2"] >= 2 * 80
    assert quick.doubts[-1].reason.endswith("more are outlined without being examined")
    assert thorough.doubts[-1].reason.endswith("is allowed")
    assert len(thorough.patches) > len(CRUMBS) / 2
    outlined, found = (cv2.fillPoly(np.zeros(cube.shape[1:], np.uint8), part.patches, 1) for part in (quick, thorough))
    assert (outlined >= found).all()


def test_crumbs_are_examined_for_as_long_as_the_part_could_still_pass(on_the_belt):
    cube, _ = drawn(1, False, glove=CRUMBS)
    assert "foreign_matter" in codes(with_a_limit_of(len(CRUMBS) * 4 * 4, on_the_belt), cube)
    assert "foreign_matter" not in codes(with_a_limit_of(10_000, on_the_belt), cube)


def test_one_piece_among_many_glints_is_outlined_alone(on_the_belt):
    assert "foreign_matter" not in codes(on_the_belt, with_glints(drawn(1, False)[0]))
    part = on_the_belt.measure(with_glints(drawn(1, False, glove=[np.s_[236:246, 200:230]])[0]), 1.0)
    assert part.doubts[-1].reason.startswith("a patch of")
    assert len(part.patches) == 1


def test_clusters_of_glints_are_neither_examined_one_by_one_nor_outlined_beside_many_pieces(on_the_belt, monkeypatch):
    pieces = [np.s_[236:246, x : x + 10] for x in range(84, 390, 14)]
    clean, littered = (with_glints(drawn(1, False, glove=places)[0]) for places in ([], pieces))
    assert len(pieces) > tally.ENOUGH_FINDS
    assert min(outline[:, 1].min() for outline in on_the_belt.measure(littered, 1.0).patches) > 230

    examined, shape = [], Shapes.shape
    monkeypatch.setattr(Shapes, "shape", lambda shapes, rank: examined.append(rank) or shape(shapes, rank))
    assert on_the_belt.measure(clean, 1.0).measurements["foreign_mm2"] > 0
    assert len(examined) < 15  # of 120


@pytest.mark.parametrize("first_groove", [0, 2])
def test_a_large_ribbed_piece_is_even_wherever_its_sparkling_grooves_lie(on_the_belt, first_groove):
    cube, _ = drawn(1, False)
    sparkle = np.exp(np.random.default_rng(0).choice([-0.45, 0.45], (5, 36, 30))).repeat(2, 1).repeat(2, 2)
    in_a_groove = (np.arange(60) - first_groove) % 4 < 2
    cube[:, 110:182, 150:210] = np.where(in_a_groove, sparkle, 1)
    assert "foreign_matter" in codes(with_a_limit_of(3000, on_the_belt), cube)


@pytest.mark.parametrize("share", [0.2, 0.4, 0.6])
def test_no_shape_has_more_area_than_the_bound_by_which_it_may_be_skipped(share):
    mask = as_mask(np.random.default_rng(0).random((120, 160)) < share)
    shapes = Shapes.of(Cells(None, 2, 1.5, np.zeros((1, *mask.shape), np.float32), None), mask)
    areas = np.array([shape.area for shape in shapes])
    bounds = shapes.most_areas
    assert areas.sum() == 1.5**2 * np.count_nonzero(mask)
    assert (areas <= bounds).all()
    assert (np.diff(bounds) <= 0).all()
    _, ranks = shapes.members()
    assert np.array_equal(1.5**2 * np.bincount(ranks), areas)


def test_a_thin_strip_is_found(on_the_belt):
    assert codes(on_the_belt, drawn(1, False, glove=[np.s_[151:153, 150:250]])[0]) == ["foreign_matter"]


def test_a_black_strip_is_found(on_the_belt):
    cube, _ = drawn(1, False)
    cube[:, 151:154, 150:250] = 0.045
    assert codes(on_the_belt, cube) == ["foreign_matter"]


def test_a_glint_does_not_hide_a_black_piece(on_the_belt):
    cube, _ = drawn(1, False)
    cube[:, 150:162, 200:214] = 0.045
    cube[:, 150:162, 207:216] += np.random.default_rng(0).exponential(0.3, (5, 12, 9))
    assert codes(on_the_belt, cube) == ["foreign_matter"]


def test_what_lies_beside_the_product_is_not_in_it(on_the_belt):
    clean, beside = (
        on_the_belt.measure(drawn(1, False, glove=places)[0], 1.0) for places in ([], [np.s_[15:55, 200:260]])
    )
    assert (beside.doubts, beside.measurements) == ([], pytest.approx(clean.measurements, abs=0.01))
    assert codes(on_the_belt, drawn(1, False, glove=[np.s_[55:90, 200:260]])[0]) == ["foreign_matter"]


@pytest.mark.parametrize("place", [np.s_[100:120, 200:220], np.s_[70:90, 200:230], np.s_[70:100, 80:110]])
def test_the_edge_of_the_view_is_not_unknown_and_hides_nothing(on_the_belt, place):
    def filling_the_view(**things):
        cube = drawn(1, False, **things)[0][:, *PRODUCT]
        return np.pad(cube, ((0, 0), (15, 15), (20, 20)), constant_values=np.nan)

    clean = on_the_belt.measure(filling_the_view(), 1.0)
    assert (clean.doubts, clean.measurements["unknown_pct"]) == ([], pytest.approx(0, abs=0.5))
    assert codes(on_the_belt, filling_the_view(glove=[place])) == ["foreign_matter"]


@pytest.mark.parametrize("blind", [np.s_[2, :60], np.s_[2, :12, 100:160], np.s_[0, 80:100, 100:120]])
def test_invalid_pixels_that_hide_product_are_no_margin(on_the_belt, blind):
    cube = drawn(1, False)[0][:, *PRODUCT].copy()
    cube[blind] = np.nan
    assert codes(on_the_belt, cube)


def overexpose(cube, sound_every):
    """All but a few pixels of it saturate, and those lie apart."""
    y, x = np.indices(cube.shape[1:])
    cube[:, (x // 2 + 2 * (y // 2)) % sound_every > 0] = np.nan


@pytest.mark.parametrize("sound_every", [3, 5, 19])
def test_an_overexposed_product_that_fills_the_view_is_no_margin(on_the_belt, sound_every):
    cube = drawn(1, False)[0][:, *PRODUCT].copy()
    overexpose(cube, sound_every)
    assert on_the_belt.measure(cube, 1.0).measurements["unknown_pct"] == pytest.approx(100 - 100 / sound_every, abs=2)


def test_an_overexposed_stream_is_no_margin_beside_a_sound_scrap(on_the_belt):
    cube = drawn(1, False, meat=[np.s_[20:36, 200:216]])[0][:, :, PRODUCT[1]].copy()
    overexpose(cube[:, PRODUCT[0]], 5)
    assert "too_many_unknown" in codes(on_the_belt, cube)


@pytest.mark.parametrize("rail", [np.s_[:30, :], np.s_[:30, 100:400], np.s_[:55, :]])
def test_a_saturated_rail_along_the_belt_is_no_unknown_product(on_the_belt, rail):
    cube, _ = drawn(1, False)
    cube[:, *rail] = np.nan
    assert codes(on_the_belt, cube) == []


@pytest.mark.parametrize(("depth", "expected"), [(110, []), (200, ["too_many_unknown"])])
def test_a_margin_away_from_the_product_is_at_most_a_quarter_of_the_view(on_the_belt, depth, expected):
    cube, _ = drawn(1, False, background=[np.s_[:, :240]])
    cube[:, :, :depth] = np.nan
    assert codes(on_the_belt, cube) == expected


def test_a_dried_edge_is_still_allowed_for_when_trimmings_lie_about(on_the_belt):
    trimmings = [np.s_[y : y + 8, x : x + 8] for y in (10, 26, 286, 302) for x in range(20, 460, 16)]
    cube, _ = drawn(1, False, meat=trimmings)
    edge = np.zeros(cube.shape[1:], bool)
    edge[PRODUCT], edge[82:238, 92:388] = True, False
    cube[0, edge] *= 0.6
    assert "foreign_matter" not in codes(on_the_belt, cube)


def test_an_overexposed_cut_at_the_edge_is_no_margin_beside_a_sound_one(on_the_belt):
    cube, _ = drawn(1, False, background=[np.s_[:, :200]])
    cube[:, 70:250, :100] = np.nan
    assert "too_many_unknown" in codes(on_the_belt, cube)


@pytest.fixture
def painted(tmp_path):
    """A training folder in which a glove, of nearly the box's colour, and a piece of card are painted too."""
    cube, classes = drawn(glove=[np.s_[100:120, 100:130]], card=[np.s_[200:220, 300:330]])
    write_image(tmp_path / "box.tif", Image(cube, None, 1.0))
    write_labels(tmp_path / "mask.png", classes, [MaskClass(name, index) for index, name in enumerate(SPECTRA)])
    (tmp_path / "samples.csv").write_text("image,mask\nbox.tif,mask.png\n")

    def train_with(glove, card, recipe="meat"):
        rows = f"background,0,\nbox,1,\nmeat,2,\nfat,3,\nglove,4,{glove}\ncard,5,{card}\n"
        (tmp_path / "classes.csv").write_text("name,color,role\n" + rows)
        return run_json("train", recipe, tmp_path, "-o", tmp_path / "m.model")[0]

    return train_with


@pytest.mark.parametrize("name", ["glove", "card"])
def test_a_painted_contaminant_is_named(painted, tmp_path, name):
    assert painted("foreign", " Foreign ")["measurements"] == ["unknown_pct", "meat_pct", "fat_pct", "foreign_mm2"]
    write_image(tmp_path / "clean.tif", Image(drawn(1)[0], None, 1.0))
    write_image(tmp_path / "dirty.tif", Image(drawn(1, **{name: [np.s_[150:165, 200:215]]})[0], None, 1.0))
    clean, dirty = run_json("inspect", tmp_path / "m.model", tmp_path / "clean.tif", tmp_path / "dirty.tif")
    assert (clean["verdict"], dirty["reason_code"]) == (None, "foreign_matter")
    assert f"mm² is {name};" in dirty["reason"]


@pytest.mark.parametrize("name", ["glove", "card"])
def test_crumbs_of_a_painted_contaminant_are_found_and_named(painted, tmp_path, name):
    painted("foreign", "foreign")
    crumbs = [np.s_[151:156, left : left + 5] for left in range(121, 360, 20)]
    write_image(tmp_path / "dirty.tif", Image(drawn(1, **{name: crumbs})[0], None, 1.0))
    [dirty] = run_json("inspect", tmp_path / "m.model", tmp_path / "dirty.tif")
    assert f"are {name};" in dirty["reason"]


def test_a_contaminant_is_never_lost_to_a_slip_in_classes_csv(painted, tmp_path):
    painted("foreign", "foreign")
    classes = tmp_path / "classes.csv"
    classes.write_text(classes.read_text().replace("card,5", "card,6"))
    assert run_json("train", "meat", tmp_path, "-o", tmp_path / "m.model")[0]["not_painted"] == ["card"]
    classes.write_text(classes.read_text().replace("role", "roles"))
    with pytest.raises(UserError, match="the column `roles` holds roles"):
        run_json("train", "meat", tmp_path, "-o", tmp_path / "m.model")


def test_any_name_can_be_a_tissue_or_a_background_by_its_role(painted):
    assert painted("background", "product")["measurements"][1:4] == ["meat_pct", "fat_pct", "card_pct"]


def test_a_class_of_no_known_role_is_refused_with_the_mend(painted):
    with pytest.raises(UserError, match=r"what 'card' is; give .*`role`"):
        painted("foreign", "")
    with pytest.raises(UserError, match=r"line 7.*'dirt' is no role"):
        painted("foreign", "dirt")


def test_a_foreign_class_needs_a_step_that_looks_for_it(painted, tmp_path):
    text = run("recipes", "meat").stdout
    (tmp_path / "blind.toml").write_text(text[: text.index('[[steps]]\nstep = "foreign_patches"')])
    with pytest.raises(UserError, match="add the step 'foreign_patches'"):
        painted("foreign", "foreign", tmp_path / "blind.toml")

"""Foreign matter among dice and trimmings on the belt, in plain, drawn cubes."""

import numpy as np
import pytest

from tests.models.pixels.drawn_meat import PRODUCT, SPECTRA, codes, drawn, trained

WHITE_BELT = (0.75, 0.76, 0.76, 0.75, 0.72)
BLUE_BELT = (0.55, 0.30, 0.06, 0.35, 0.40)
WOOD = (0.30, 0.42, 0.56, 0.66, 0.64)


@pytest.fixture(scope="module")
def on_the_belt():
    return trained(boxed=False)


def gaps_between_dice(side, from_column=80):
    between_columns = [np.s_[:, x : x + 8] for x in range(from_column, 400, side + 8)]
    return between_columns + [np.s_[y : y + 8, from_column:] for y in range(70, 250, side + 8)]


@pytest.mark.parametrize(("side", "from_column"), [(4, 80), (8, 80), (12, 80), (8, 240), (12, 240)])
@pytest.mark.parametrize("lies_free", [False, True])
def test_a_piece_on_or_between_dice_is_found(on_the_belt, side, from_column, lies_free):
    """This model never saw so many edges, and calls them unknown. Only the search is tested."""
    around_the_piece = [np.s_[135:180, 305:350]] if lies_free else []
    belt = gaps_between_dice(side, from_column) + around_the_piece
    assert "foreign_matter" not in codes(on_the_belt, drawn(1, False, background=belt)[0])
    with_a_piece, _ = drawn(1, False, background=belt, glove=[np.s_[150:165, 320:335]])
    assert "mm² is unknown matter" in on_the_belt.measure(with_a_piece, 1.0).doubts[-1].reason


def test_a_strip_across_dice_is_found(on_the_belt):
    cube, _ = drawn(1, False, background=gaps_between_dice(8), glove=[np.s_[150:153, 200:300]])
    assert "foreign_matter" in codes(on_the_belt, cube)


@pytest.mark.parametrize("first_corner", [89, 97], ids=["on the dice", "between them"])
def test_crumbs_among_dice_are_found_on_a_belt_as_dark_as_they_are(on_the_belt, first_corner):
    crumbs = [np.s_[y : y + 5, x : x + 5] for y in (111, 175) for x in range(first_corner, 380, 64)]
    part = on_the_belt.measure(drawn(1, False, background=gaps_between_dice(8), glove=crumbs)[0], 1.0)
    assert part.doubts[-1].code == "foreign_matter"
    assert len(part.patches) == len(crumbs)


def model_for_a_belt(monkeypatch, spectrum, **contaminants):
    monkeypatch.setitem(SPECTRA, "background", spectrum)
    return trained(boxed=False, **contaminants)


def dice_lying_apart(side, **things):
    pitch = side + 30
    dice = [np.s_[y : y + side, x : x + side] for y in range(70, 250, pitch) for x in range(81, 400, pitch)]
    return drawn(1, False, background=[PRODUCT], meat=dice, **things)[0]


@pytest.mark.parametrize("side", [14, 20])
def test_clean_dice_pass_on_a_white_belt_and_nothing_among_them_does(monkeypatch, side):
    model, right = model_for_a_belt(monkeypatch, WHITE_BELT), 81 + side
    over_a_die = [np.s_[68:93, 79:104]]
    between_dice = [np.s_[150:165, right + 8 : right + 23]]
    crumbs_beside_dice = [np.s_[y : y + 5, right + 5 : right + 10] for y in range(72, 250, side + 30)]
    assert codes(model, dice_lying_apart(side)) == []
    for glove in (over_a_die, between_dice, crumbs_beside_dice):
        assert "foreign_matter" in codes(model, dice_lying_apart(side, glove=glove))


def test_a_piece_that_may_hide_an_outlying_die_is_found(monkeypatch):
    model = model_for_a_belt(monkeypatch, WHITE_BELT)
    assert codes(model, dice_lying_apart(14, glove=[np.s_[150:165, 450:465]])) == ["foreign_matter"]


def test_a_painted_contaminant_is_no_fringe_though_it_looks_like_a_blend_of_meat_and_belt(monkeypatch):
    monkeypatch.setitem(SPECTRA, "card", WOOD)
    model = model_for_a_belt(monkeypatch, WHITE_BELT, card=[np.s_[200:220, 300:330]])
    splinter = [np.s_[150:154, 200:260]]
    assert codes(model, drawn(1, False, background=gaps_between_dice(8))[0]) == []
    assert codes(model, drawn(1, False, background=gaps_between_dice(8), card=splinter)[0]) == ["foreign_matter"]


def test_a_mark_on_the_belt_between_two_cuts_is_in_neither(on_the_belt):
    cube, _ = drawn(1, False, background=[np.s_[:, 200:280]], glove=[np.s_[150:165, 232:247]])
    assert codes(on_the_belt, cube) == []


def test_the_fringes_of_trimmings_are_no_crumbs_on_a_blue_belt(monkeypatch):
    model = model_for_a_belt(monkeypatch, BLUE_BELT)
    trimmings = [np.s_[y : y + 8, x : x + 8] for y in (10, 25, 40, 270, 285, 300) for x in range(20, 460, 15)]
    assert codes(model, drawn(1, False, meat=trimmings)[0]) == []

"""The water in a lot."""

import pytest

from inline.domain.moisture import MoistPart, MoistureConfig, MoistureSums, moist_part
from inline.domain.result import Result


def added_up(parts, weight_kg=None, **absorption_pct):
    sums = MoistureSums(MoistureConfig(absorption_pct=absorption_pct))
    for part in parts:
        sums.add(part)
    return sums.moisture(weight_kg)


def part(moisture_pct, weight_kg=None, product="sand"):
    return MoistPart(product, weight_kg, moisture_pct, moisture_pct - 0.5, moisture_pct + 0.5)


def test_the_water_is_that_of_the_parts():
    """100 kg of dry sand with 2 kg of water, and 300 kg of dry grit with 18 kg. Their pores hold 1 and 6 kg."""
    lot = added_up([part(2, 102), part(6, 318, "Grit")], grit=2, all=1)
    assert (lot.moisture_pct.value, lot.free_moisture_pct.value) == (5, 3.25)
    assert (lot.weight_kg, lot.water_kg.value, lot.free_water_kg.value) == (420, 20, 13)


def test_many_parts_do_not_average_the_model_s_error_away():
    few, many = (added_up(count * [part(4), part(6)]).moisture_pct for count in (2, 5000))
    assert few.high - few.value == pytest.approx((0.5**2 + (3.18 * 1.155 / 2) ** 2) ** 0.5, rel=0.01)
    assert many.high - many.value == pytest.approx(0.5, abs=0.01)


def test_what_is_not_known_is_not_taken_for_zero():
    unmeasured = MoistPart("sand", 105, None, None, None)
    assert added_up([unmeasured], all=1).moisture_pct is None
    assert added_up([part(5, 105), unmeasured], all=1).free_water_kg.value == 8
    assert added_up([part(5, 105)], grit=1).free_moisture_pct is None
    partly_weighed = added_up([part(5, 105), part(5)], all=1)
    assert (partly_weighed.is_weighted, partly_weighed.water_kg) == (False, None)
    assert added_up([part(5)], 1050, all=1).free_water_kg.value == 40


@pytest.mark.parametrize(("code", "counted"), [("out_of_limits", 4), ("no_limits", 4), ("missing_measurement", None)])
def test_only_a_valid_measurement_enters_the_water(code, counted):
    """A model that is unfit to grade gives `missing_measurement`, and a value all the same."""
    result = Result.model_construct(
        reason_code=code, label="sand", weight_kg=None, measurements={"moisture_pct": 4}, expected_product=None
    )
    assert moist_part(result, "moisture_pct").moisture_pct == counted

"""Corrections, against a laboratory whose slope and offset are known."""

import numpy as np
import pytest

from inline.domain.correction import CorrectedSums, mean_of
from inline.quality.correction import analyses_in, fit_line
from inline.quality.lab_pairs import Pair
from inline.quality.proposal import Proposal


def pairs_of(rng, count, slope=1.15, offset=2.0):
    raws = rng.normal(20, 4, count)
    return [Pair(f"S{n}", None, raw, slope * raw + offset + rng.normal(0, 0.8)) for n, raw in enumerate(raws)]


@pytest.mark.parametrize("samples", [10, 30])
def test_the_line_is_recovered_and_the_intervals_of_parts_and_lots_hold(samples):
    rng = np.random.default_rng(samples)
    lines, holds_the_part, holds_the_lot, holds_the_heap, widths = [], [], [], [], []
    for _ in range(1000):
        line = fit_line(pairs_of(rng, samples), "fat_pct", "m").correction
        lot = pairs_of(rng, 40)
        kg, truths = rng.uniform(10, 30, len(lot)), np.array([pair.laboratory for pair in lot])
        parts = [line.applied("fat_pct", pair.raw) for pair in lot]
        values = np.array([own["fat_pct"] for own in parts])
        sums = [CorrectedSums(line, kg.sum(), kg @ kg, kg @ values, kg @ values**2)]
        mean, of_the_heap = mean_of("fat_pct", sums), mean_of("fat_pct", sums, as_samples=True)
        holds_the_heap.append(of_the_heap.low <= 1.15 * 20 + 2 <= of_the_heap.high)
        lines.append((line.slope, line.offset))
        holds_the_part.append(parts[0]["fat_pct_low"] <= truths[0] <= parts[0]["fat_pct_high"])
        holds_the_lot.append(mean.low <= np.average(truths, weights=kg) <= mean.high)
        widths.append((mean.high - mean.low) / (parts[0]["fat_pct_high"] - parts[0]["fat_pct_low"]))
    assert np.mean(lines, axis=0) == pytest.approx([1.15, 2], rel=0.05)
    assert 0.93 <= np.mean(holds_the_part) <= 0.97
    assert 0.93 <= np.mean(holds_the_lot) <= 0.97
    assert 0.93 <= np.mean(holds_the_heap) <= 0.97
    assert np.mean(widths) < 0.5


def test_a_correction_is_warranted_by_a_real_difference_and_seldom_by_chance():
    def warranted(**line):
        return np.mean([fit_line(pairs_of(rng, 15, **line), "fat_pct", "m").changes for _ in range(500)])

    rng = np.random.default_rng(0)
    assert 0.03 <= warranted(slope=1, offset=0) <= 0.07
    assert warranted(slope=1, offset=1) > 0.95
    assert warranted(slope=1.4, offset=-8) > 0.95  # which has no bias


def test_a_typing_error_is_named_and_twins_count_once():
    pairs = pairs_of(np.random.default_rng(0), 12)
    assert fit_line(pairs, "fat_pct", "m").outliers == []
    pairs[3] = pairs[3]._replace(laboratory=71)
    assert fit_line(pairs, "fat_pct", "m").outliers == ["S3"]
    twins = [pair._replace(id=f"{pair.id}{twin}", group=pair.id) for pair in pairs for twin in "ab"]
    assert analyses_in(twins) == fit_line(twins, "fat_pct", "m").correction.samples == 12


def test_values_that_were_copied_or_are_all_alike_give_no_line():
    pairs = pairs_of(np.random.default_rng(0), 12)
    assert fit_line([pair._replace(laboratory=pair.raw) for pair in pairs], "fat_pct", "m") is None
    assert fit_line([pair._replace(laboratory=17) for pair in pairs], "fat_pct", "m") is None


def test_a_corrected_share_stays_possible_and_its_interval_widens_beyond_the_samples():
    line = fit_line(pairs_of(np.random.default_rng(0), 12, offset=-5), "fat_pct", "m").correction
    assert line.applied("fat_pct", 1)["fat_pct"] == 0
    near, far = (line.applied("fat_pct", raw) for raw in (20, 60))
    assert far["fat_pct_high"] - far["fat_pct_low"] > 2 * (near["fat_pct_high"] - near["fat_pct_low"])


@pytest.mark.parametrize(
    ("name", "as_typed", "is_refused"),
    [
        ("fat_pct", lambda pct: pct, False),
        ("fat_pct", lambda pct: pct / 100, True),
        ("fat_pct", lambda pct: 100 - pct, True),
        ("lean_pct", lambda pct: 100 - pct, False),
        ("lean_pct", lambda pct: 1 - pct / 100, True),
    ],
)
def test_values_in_another_unit_or_of_another_quantity_give_no_correction(name, as_typed, is_refused):
    pairs = [pair._replace(laboratory=as_typed(pair.laboratory)) for pair in pairs_of(np.random.default_rng(0), 12)]
    proposal = Proposal("trim", name, "fat_pct", "m", pairs, [], fit_line(pairs, "fat_pct", "m"))
    assert (proposal.correction is None, proposal.is_warranted) == (is_refused, not is_refused)

import pytest

from inline.store.filters import Filter
from inline.store.trends import MOST_POINTS
from tests.support import a_result


def test_a_long_trend_is_thinned_without_losing_a_spike_or_a_lot(store):
    fats = [90.0 if number == 1234 else 10.0 for number in range(3 * MOST_POINTS)]
    store.results.add([a_result(measurements={"fat_pct": fat}, lot=f"L{n // 1000}") for n, fat in enumerate(fats)])
    unfit = [("manual", "foreign_matter"), ("reject", "mislabelled")]
    store.results.add([a_result(verdict=v, reason_code=code, measurements={"fat_pct": 99.0}) for v, code in unfit])
    points = store.trends.of("fat_pct", Filter(graded_as="lean trim"), None)
    assert len(points) <= MOST_POINTS + 4
    assert sum(point.parts * point.mean for point in points) == pytest.approx(sum(fats))
    assert max(point.most for point in points) == 90
    assert min(point.seq for point in points if point.lot == "L1") == 1001
    assert [point.seq for point in store.trends.of("fat_pct", Filter(), 2)] == [len(fats) - 1, len(fats)]

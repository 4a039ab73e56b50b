"""The time by which things are deleted."""

from datetime import timedelta

import pytest

from inline.config.folder import StationFolder
from inline.domain.clock import stamp
from inline.station.retention import CATCHING_UP, RetentionClock
from tests.support import a_result

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


@pytest.fixture
def started(tmp_path, store, clock):
    (folder := StationFolder(tmp_path)).config.touch()
    return lambda: RetentionClock(folder, store, clock)


def test_a_jump_ahead_is_believed_only_as_the_station_runs(started, clock):
    before = clock.now()
    started().save_now_and_then()
    clock.jump(31 * DAY)
    retention_clock = started()
    clock.advance(HOUR.total_seconds())
    assert abs(retention_clock.now() - (before + CATCHING_UP * HOUR)) < timedelta(minutes=1)
    clock.advance(8 * DAY.total_seconds())
    assert retention_clock.now() == clock.now()


def test_a_short_jump_back_is_forgotten_and_a_lasting_one_is_believed(started, clock):
    retention_clock = started()
    clock.advance(60)
    assert retention_clock.now() == clock.now()
    for seconds_in_the_past, is_forgotten in ((1, True), (2 * DAY.total_seconds(), False)):
        clock.jump(-400 * DAY)
        clock.advance(seconds_in_the_past)
        assert retention_clock.now() == retention_clock.now() == clock.now()
        clock.jump(400 * DAY)
        clock.advance(1)
        assert (retention_clock.now() == clock.now()) == is_forgotten


def test_what_a_clock_stamps_while_it_is_behind_is_kept_as_long_as_the_rest(started, clock):
    retention_clock = started()
    clock.jump(-400 * DAY)
    stamped = clock.now()
    retention_clock.save_now_and_then()
    clock.jump(400 * DAY)
    retention_clock = started()
    for days, is_old in ((29, False), (2, True)):
        clock.advance(days * DAY.total_seconds())
        assert (stamped < retention_clock.surely_older_than(30)) == is_old


def test_a_wrong_stamp_neither_hastens_nor_blocks_deletion(store, clock):
    now = clock.now()
    store.results.add([a_result(time=stamp(now - age * DAY)) for age in (40, -4000, 39, 2, 9000, 1)])
    assert store.results.delete_oldest(stamp(now - 30 * DAY), future=stamp(now + DAY)) == [1, 3]

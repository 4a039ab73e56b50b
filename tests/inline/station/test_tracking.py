"""Which announcement belongs to which trigger."""

import pytest

from inline.config.plant import PartsConfig
from inline.domain.result import PartLabel
from inline.station.running import Running
from inline.station.tracking import PartTracker
from inline.store import StoreError

T = 1000  # when the manual clock starts


@pytest.fixture
def tracker(store, clock):
    return PartTracker(Running(store), PartsConfig(), True, clock)


def ids_of(tracker, *events):
    """Each event is a trigger's time, or the time and the id of a PLC's write."""
    ids = []
    for event in events:
        if isinstance(event, tuple):
            tracker.announce(PartLabel(part_id=event[1]), T + event[0], replaces_earlier=True)
        else:
            ids.append(tracker.bind(T + event)[0].part_id)
    return ids


def test_an_announcement_binds_to_one_trigger_or_expires(store, clock):
    (running := Running(store)).change("ribs", "L1", T, "ann")
    tracker = PartTracker(running, PartsConfig(announced=True, earliest_ms=1000), True, clock)
    tracker.announce(PartLabel(part_id="never came"), T)
    assert tracker.bind(T + 1.001)[1].code == "not_identified"
    assert tracker.count_expired() == 1

    tracker.announce(PartLabel(part_id="A", weight_kg=20), T + 2)
    assert tracker.bind(T + 1.999)[0].part_id is None  # that trigger came first
    assert tracker.bind(T + 2.999) == (PartLabel(part_id="A", expected_product="ribs", lot="L1", weight_kg=20), None)
    assert tracker.bind(T + 2.999)[0].part_id is None


def test_an_announcement_expires_also_on_an_idle_belt(tracker, clock):
    tracker.announce(PartLabel(part_id="A"), T)
    clock.advance(13)
    assert tracker.count_expired() == 1


def test_two_announcements_for_one_trigger_identify_neither(tracker):
    for part_id in "BC":
        tracker.announce(PartLabel(part_id=part_id), T)
    label, doubt = tracker.bind(T)
    assert (label.part_id, doubt.reason) == (None, "both B and C were announced for this trigger")


def test_an_id_that_is_dealt_with_after_its_trigger_does_not_go_to_the_next(tracker):
    assert ids_of(tracker, 1, (0.9, "A"), 2) == [None, None]


def test_ids_that_a_stall_made_late_go_to_no_box_until_they_are_in_step_again(tracker):
    ids = ids_of(tracker, (0.9, "A"), 1, 2, (2.1, "B"), 3, (3.1, "C"), 4, (4.1, "D"), (4.9, "E"), 5)
    assert ids == ["A", None, None, None, "E"]


def test_an_id_that_overtook_the_box_ahead_does_not_go_to_it(tracker):
    assert ids_of(tracker, (0.9, "A"), 1, (2.95, "B"), (2.951, "C"), 2.952, (3.9, "D"), 4) == ["A", None, "D"]


def test_ids_that_always_come_long_ahead_get_over_a_doubled_trigger(tracker):
    assert ids_of(tracker, (0.2, "A"), 1, 1.1, (1.2, "B"), 2, (2.2, "C"), 3) == ["A", None, "B", "C"]


def test_a_run_holds_from_its_arrival_and_survives_a_restart(store):
    running = Running(store)
    running.change("ribs", "L1", T, "ann")
    assert [running.at(T - 0.1).lot, running.at(T).lot] == [None, "L1"]
    assert Running(store).now == PartLabel(expected_product="ribs", lot="L1")


def test_a_run_that_cannot_be_stored_is_undone(store, tmp_path):
    running = Running(store)
    (tmp_path / "results.db").unlink()
    with pytest.raises(StoreError):
        running.change("ribs", "L1", T, "ann")
    assert running.now == running.at(T + 1) == PartLabel()

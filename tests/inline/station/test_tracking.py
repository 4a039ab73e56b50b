"""Which announcement belongs to which trigger."""

from inline.config.plant import PartsConfig
from inline.domain.result import PartLabel
from inline.station.tracking import PartTracker


def test_an_announcement_binds_to_one_trigger_or_expires(store, clock):
    tracker = PartTracker(store, PartsConfig(announced=True, earliest_ms=1000), clock)
    tracker.set_running("ribs", "L1", "ann")
    tracker.announce(PartLabel(part_id="never came"))
    clock.advance(1.001)
    assert tracker.bind(clock.monotonic())[1].code == "not_identified"
    assert tracker.expired == 1

    tracker.announce(PartLabel(part_id="A", weight_kg=20))
    assert tracker.bind(clock.monotonic() - 0.001)[0].part_id is None  # that trigger came first
    clock.advance(0.999)
    whole = PartLabel(part_id="A", expected_product="ribs", lot="L1", weight_kg=20)
    assert tracker.bind(clock.monotonic()) == (whole, None)
    assert tracker.bind(clock.monotonic())[0].part_id is None


def test_two_announcements_for_one_trigger_identify_neither(store, clock):
    tracker = PartTracker(store, PartsConfig(), clock)
    for part_id in "BC":
        tracker.announce(PartLabel(part_id=part_id))
    label, doubt = tracker.bind(clock.monotonic())
    assert (label.part_id, doubt.reason) == (None, "both B and C were announced for this trigger")


def test_the_running_product_survives_a_restart(store, clock):
    PartTracker(store, PartsConfig(), clock).set_running("ribs", "L1", "ann")
    assert PartTracker(store, PartsConfig(), clock).running == PartLabel(expected_product="ribs", lot="L1")

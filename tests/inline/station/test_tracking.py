"""Which announcement belongs to which trigger."""

import random

import pytest

from inline.config.plant import PartsConfig
from inline.connect.plc.write_times import WriteTimes
from inline.domain.delivery import Delivery
from inline.domain.result import PartLabel
from inline.files.journal import Journal
from inline.station.id_timing import IdTiming
from inline.station.running_label import RunningLabel
from inline.station.tracking import PartTracker
from inline.store import StoreError

T = 1000  # when the manual clock starts
PLC_CYCLES_S = 0.02  # two of them


@pytest.fixture
def tracker(clock):
    return PartTracker(PartsConfig(), IdTiming(Journal(), T), clock)


class Belt:
    """A sender that numbers its boxes, and a photo-eye. Some senders prove when they sent an id."""

    def __init__(self, clock, needs_ids=True, gives_proof=True):
        self._gives_proof = gives_proof
        self._clock, self._journal, self._config = clock, Journal(), PartsConfig(announced=needs_ids)
        self._now_s, self._number = T, 0
        self._on_their_way = []
        self.restart()

    def restart(self):
        self._tracker = PartTracker(self._config, IdTiming(self._journal, self._now_s), self._clock)

    def run(self, count, lead_s, gap_s=1, triggers=True, held_up_s=0):
        """A letter for each box: it has its own id (o), none (-), or that of another (X). A late id has a lead < 0."""
        letters = ""
        for _ in range(count):
            self._now_s += gap_s
            self._number += 1
            if lead_s is not None:
                self._send(self._now_s - lead_s, held_up_s)
            while self._on_their_way and self._on_their_way[0][0].arrived_s <= self._now_s:
                delivery, part_id = self._on_their_way.pop(0)
                self._tracker.announce(PartLabel(part_id=part_id), delivery, replaces_earlier=True)
            if triggers:
                letters += {str(self._number): "o", None: "-"}.get(self._tracker.bind(self._now_s)[0].part_id, "X")
        return letters

    def _send(self, sent_s, held_up_s):
        arrived_s = max([sent_s + held_up_s] + [delivery.arrived_s for delivery, _ in self._on_their_way])
        delivery = Delivery(arrived_s, sent_s - PLC_CYCLES_S) if self._gives_proof else Delivery(arrived_s)
        self._on_their_way.append((delivery, str(self._number)))


def test_an_announcement_binds_to_one_trigger_or_expires(clock):
    tracker = PartTracker(PartsConfig(announced=True, earliest_ms=1000), None, clock)
    tracker.announce(PartLabel(part_id="never came"), Delivery(T))
    assert tracker.bind(T + 1.001)[1].code == "not_identified"
    assert tracker.count_expired() == 1

    tracker.announce(PartLabel(part_id="A", weight_kg=20), Delivery(T + 2))
    assert tracker.bind(T + 1.999)[0].part_id is None  # that trigger came first
    assert tracker.bind(T + 2.999) == (PartLabel(part_id="A", weight_kg=20), None)
    assert tracker.bind(T + 2.999)[0].part_id is None


def test_an_announcement_expires_also_on_an_idle_belt(tracker, clock):
    tracker.announce(PartLabel(part_id="A"), Delivery(T))
    clock.advance(13)
    assert tracker.count_expired() == 1


def test_two_announcements_for_one_trigger_identify_neither(tracker):
    for part_id in "BC":
        tracker.announce(PartLabel(part_id=part_id), Delivery(T))
    label, doubt = tracker.bind(T)
    assert (label.part_id, doubt.reason) == (None, "both B and C were announced for this trigger")


def test_an_id_that_is_sent_again_after_its_trigger_does_not_go_to_the_next(tracker):
    for at_s, bound in ((T + 0.7, "A"), (T + 1.7, None)):
        tracker.announce(PartLabel(part_id="A"), Delivery(at_s))
        assert tracker.bind(at_s + 0.3)[0].part_id == bound


def test_an_id_that_is_dealt_with_after_its_trigger_does_not_go_to_the_next(tracker):
    tracker.bind(T + 1)
    tracker.announce(PartLabel(part_id="A"), Delivery(T + 0.9))
    assert tracker.bind(T + 2)[0].part_id is None


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("boxes_before", [1, 6])
@pytest.mark.parametrize("lead_s", [0.09, 0.3, 0.6, 0.7])
def test_late_ids_go_to_no_box_until_they_are_in_step_again(clock, lead_s, boxes_before, restarts):
    belt = Belt(clock)
    assert belt.run(boxes_before, lead_s) == boxes_before * "o"
    if restarts:
        belt.restart()
    assert belt.run(12, -0.05) + belt.run(2, lead_s) == 12 * "-" + "oo"


@pytest.mark.parametrize("needs_ids", [True, False])
@pytest.mark.parametrize("late_by_s", [0.05, 0.3, 0.6, 0.8, 0.97])
def test_no_lasting_delay_becomes_usual(clock, late_by_s, needs_ids):
    belt = Belt(clock, needs_ids)
    assert belt.run(6, 0.1) + belt.run(12, -late_by_s) == 6 * "o" + 12 * "-"
    assert belt.run(2, 0.1) in ("oo", "-o")  # the last late id may come together with the first timely one


@pytest.mark.parametrize("gives_proof", [True, False])
@pytest.mark.parametrize("needs_ids", [True, False])
@pytest.mark.parametrize("restarts", [False, True])
def test_ids_that_are_held_up_for_just_one_gap_go_to_no_box(clock, gives_proof, needs_ids, restarts):
    belt = Belt(clock, needs_ids, gives_proof)
    belt.run(6, 0.3)
    if restarts:
        belt.run(1, 0.3, triggers=False, held_up_s=1)
        belt.restart()
    assert belt.run(60, 0.3, held_up_s=1) == 60 * "-"


@pytest.mark.parametrize("gives_proof", [True, False])
@pytest.mark.parametrize("seed", range(40))
def test_no_delay_on_the_way_gives_a_box_the_id_of_another(clock, gives_proof, seed):
    belt, rng = Belt(clock, gives_proof=gives_proof), random.Random(seed)
    lead_s, unevenness_s = rng.uniform(0.05, 0.4), rng.choice([0, 0.05, 0.3, 1.2])

    def run(count, shortest_s, longest_s):
        """With ids that are held up for so long."""
        gaps_s = [0.8 + rng.uniform(0, unevenness_s) for _ in range(count)]
        return "".join(belt.run(1, lead_s, gap_s, held_up_s=rng.uniform(shortest_s, longest_s)) for gap_s in gaps_s)

    run(10, 0, 0.01)
    for _ in range(5):
        delay_s = rng.uniform(0, 3)
        assert "X" not in run(rng.randint(1, 30), delay_s, delay_s + rng.choice([0.01, 0.1, 1]))
        letters = run(20, 0, 0.01)
        assert "X" not in letters
        assert letters[-8:] == 8 * "o"


def test_without_proof_an_unread_label_costs_a_few_boxes_among_uneven_gaps(clock):
    belt, rng = Belt(clock, gives_proof=False), random.Random(0)
    belt.run(6, 0.3)
    belt.run(1, None)
    letters = "".join(belt.run(1, rng.gauss(0.3, 0.005), rng.uniform(1, 2)) for _ in range(20))
    assert letters.startswith("---")
    assert letters[8:] == 12 * "o"


def test_without_proof_an_unread_label_among_even_gaps_is_settled_by_a_pause(clock):
    belt = Belt(clock, gives_proof=False)
    belt.run(6, 0.3)
    assert belt.run(1, None) + belt.run(3, 0.3) + belt.run(1, 0.3, gap_s=11) + belt.run(2, 0.3) == "----ooo"


def test_a_network_that_was_slow_for_long_costs_no_box_when_it_recovers(clock):
    belt = Belt(clock)
    assert belt.run(6, 0.3) + belt.run(12, 0.3, held_up_s=0.25) + belt.run(6, 0.3) == 24 * "o"


@pytest.mark.parametrize("jitter_s", [0, 0.1])
def test_optional_ids_are_still_checked_after_a_long_stall(clock, jitter_s):
    belt, rng = Belt(clock, needs_ids=False, gives_proof=False), random.Random(0)
    assert "".join(belt.run(1, 0.3 + rng.uniform(-jitter_s, jitter_s)) for _ in range(8)) == 8 * "o"
    assert belt.run(40, 0.3, held_up_s=12) == 40 * "-"


def test_a_pause_does_not_clear_an_id_that_was_sent_before_it(clock):
    belt = Belt(clock)
    belt.run(6, 0.3)
    assert belt.run(1, 0.3, held_up_s=15) + belt.run(1, 0.3, gap_s=15, held_up_s=1) == "--"
    assert belt.run(8, 0.3, held_up_s=1) == 8 * "-"


def test_an_id_that_was_read_before_the_last_box_is_never_taken(clock):
    tracker = PartTracker(PartsConfig(), IdTiming(Journal(), T), clock)
    tracker.bind(T + 20)
    tracker.announce(PartLabel(part_id="A"), Delivery(T + 20.1, T + 19.91, read_s=T + 19.96))
    assert tracker.bind(T + 21)[1].code == "not_identified"


@pytest.mark.parametrize("stop_s", [3, 30])
def test_a_belt_that_stops_between_an_id_and_its_box_costs_that_box_alone(clock, stop_s):
    belt = Belt(clock)
    belt.run(6, 0.3)
    assert belt.run(1, 0.3 + stop_s, gap_s=1 + stop_s) + belt.run(4, 0.3) == "-oooo"


def test_a_missed_box_does_not_leave_its_id_to_an_unread_one_among_scattered_leads(clock):
    belt = Belt(clock)
    for lead_s in (0.2, 0.4, 0.22, 0.38, 0.3, 0.2):
        belt.run(1, lead_s)
    belt.run(1, 0.3, triggers=False)
    assert belt.run(1, None) == "-"


def test_a_plc_s_writes_prove_something_only_on_one_connection():
    times = WriteTimes()
    for second in range(3):
        times.note_a_write_of_the_id(T + second, connection=second)
    assert not times.delivery_of_a_new_id(T + 3, 3).has_evidence
    times.note_a_write_of_the_id(T + 3, connection=2)
    assert times.delivery_of_a_new_id(T + 4, 2) == Delivery(T + 4, sent_after_s=T + 2)
    assert times.delivery_of_a_new_id(T + 4, 1) == Delivery(T + 4, may_be_overtaken=True)


@pytest.mark.parametrize("gives_proof", [True, False])
@pytest.mark.parametrize("held_up_s", [2.4, 3, 3.4])
def test_the_id_of_a_missed_box_does_not_pay_for_one_that_is_late(clock, gives_proof, held_up_s):
    belt = Belt(clock, gives_proof=gives_proof)
    belt.run(6, 0.3, gap_s=3)
    belt.run(1, 0.3, gap_s=3, triggers=False)
    assert belt.run(9, 0.3, gap_s=3, held_up_s=held_up_s) == 9 * "-"


def test_a_scanner_that_has_just_begun_must_keep_its_lead(clock):
    belt = Belt(clock, needs_ids=False, gives_proof=False)
    assert belt.run(2, 0.3) + belt.run(9, 0.3, held_up_s=0.5) == "oo" + 9 * "-"


def test_a_slower_network_is_not_taken_for_a_late_sender(clock):
    belt = Belt(clock)
    assert belt.run(6, 0.3) + belt.run(1, None) + belt.run(6, 0.3, held_up_s=0.1) == "oooooo-oooooo"


def test_an_id_expires_by_the_time_at_which_it_was_read(tracker):
    tracker.announce(PartLabel(part_id="A"), Delivery(T + 22.7, T + 20.65, read_s=T + 20.7))
    assert (tracker.bind(T + 23)[0].part_id, tracker.count_expired()) == (None, 1)


def test_a_late_id_that_comes_with_the_next_ends_the_doubt(tracker):
    arrivals_s = {**{box: box - 0.3 for box in range(20, 32)}, 27: 27.3}
    ids = []
    for box in range(20, 32):
        for number in (number for number, at_s in arrivals_s.items() if box - 1 < at_s < box):
            tracker.announce(PartLabel(part_id=str(number)), Delivery(T + arrivals_s[number]))
        ids.append(tracker.bind(T + box)[0].part_id)
    assert (ids[6:], tracker.ids_missed) == (["26", None, None, "29", "30", "31"], 1)


def test_ids_for_every_other_box_need_no_proof(clock):
    belt = Belt(clock, needs_ids=False, gives_proof=False)
    assert "".join(belt.run(1, 0.3) + belt.run(1, None) for _ in range(20)) == 20 * "o-"


@pytest.mark.parametrize("late_boxes", [2, 3, 6])
def test_a_late_id_that_looks_timely_by_chance_goes_to_no_box(clock, late_boxes):
    belt = Belt(clock)
    belt.run(6, 0.49)
    letters = belt.run(late_boxes, -0.06) + belt.run(1, -0.5) + belt.run(6, -0.06)
    assert letters + belt.run(2, 0.49) == len(letters) * "-" + "oo"


def test_the_first_id_after_a_restart_may_be_that_of_a_box_that_passed_unseen(clock):
    belt = Belt(clock)
    belt.run(6, 0.49)
    belt.restart()
    belt.run(1, -0.5, triggers=False)
    assert belt.run(6, -0.06) + belt.run(2, 0.49) == "------oo"


def test_a_restart_beside_a_stopped_belt_costs_no_box(clock):
    belt = Belt(clock)
    belt.run(6, 0.49)
    belt.restart()
    assert belt.run(1, 0.49, gap_s=11) + belt.run(2, 0.49) == "ooo"


@pytest.mark.parametrize("missed", [1, 20])
def test_late_ids_are_not_taken_for_a_slower_belt_when_triggers_are_missed(clock, missed):
    belt = Belt(clock)
    belt.run(6, 0.49)
    letters = belt.run(2, -0.06)
    belt.run(missed, -0.06, triggers=False)
    assert letters + belt.run(6, -0.06) == 8 * "-"


def test_one_odd_lead_does_not_end_the_checks(clock):
    belt = Belt(clock)
    assert belt.run(6, 0.3) + belt.run(1, 0.05) + belt.run(6, -0.6) == 7 * "o" + 6 * "-"


def test_late_ids_do_not_become_usual_on_a_slow_line(clock):
    belt = Belt(clock)
    assert belt.run(6, 0.1, gap_s=12) + belt.run(12, -0.05, gap_s=12) == 6 * "o" + 12 * "-"


def test_an_odd_lead_as_the_belt_starts_does_not_end_the_checks(clock):
    belt = Belt(clock, needs_ids=False)
    assert belt.run(6, 0.3) + belt.run(1, 0.42, gap_s=12) + belt.run(9, -0.55) == 7 * "o" + 9 * "-"


@pytest.mark.parametrize("slower", [0.5, 0.7, 1.4, 3])
def test_a_new_speed_is_taken_up_among_uneven_gaps(clock, slower):
    belt, rng = Belt(clock), random.Random(0)
    belt.run(6, 0.3, gap_s=2)
    belt.run(1, None)
    letters = "".join(belt.run(1, 0.3 * slower, gap_s=slower * rng.uniform(1, 3)) for _ in range(30))
    assert "X" not in letters
    assert letters[10:] == 20 * "o"


def test_late_ids_are_not_taken_for_a_new_speed_among_uneven_gaps(clock):
    belt, rng = Belt(clock), random.Random(0)
    belt.run(6, 0.3)
    assert "".join(belt.run(1, -0.3, gap_s=rng.uniform(0.8, 2)) for _ in range(300)) == 300 * "-"


def test_on_a_line_with_much_jitter_an_unread_label_costs_few_other_boxes(clock):
    belt, rng = Belt(clock), random.Random(0)
    letters = "".join(belt.run(1, None if box % 50 == 49 else rng.uniform(0.05, 0.13)) for box in range(2000))
    assert "X" not in letters
    assert letters.count("-") < 2 * 40


def test_a_new_station_does_not_take_late_ids_for_usual(clock):
    belt = Belt(clock)
    assert belt.run(5, -0.2) + belt.run(2, 0.1) == "-----oo"


def test_ids_that_are_given_now_and_then_need_no_rhythm(clock):
    belt = Belt(clock, needs_ids=False)
    belt.run(6, 0.1)
    belt.run(601, None)
    assert [belt.run(1, lead_s) + belt.run(1, None) for lead_s in (0.9, 0.1, 0.5, 0.95, 0.3, 0.8)] == 6 * ["o-"]


@pytest.mark.parametrize("lead_s", [0.09, 0.6])
def test_a_missed_box_does_not_leave_its_id_to_one_whose_own_is_late(clock, lead_s):
    belt = Belt(clock)
    belt.run(6, lead_s)
    belt.run(1, lead_s, triggers=False)
    assert belt.run(1, -0.05) + belt.run(2, lead_s) == "-oo"


@pytest.mark.parametrize("lead_s", [0.09, 0.6, 0.95])
def test_a_box_without_an_id_or_a_trigger_costs_no_other_its_id(clock, lead_s):
    belt = Belt(clock)
    assert belt.run(6, lead_s) + belt.run(1, None) + belt.run(2, lead_s) == "oooooo-oo"
    belt.run(1, lead_s, triggers=False)
    assert belt.run(2, lead_s) == "oo"


def test_a_belt_that_slows_down_stays_in_step(clock):
    belt = Belt(clock)
    belt.run(6, 0.15, gap_s=0.25)
    assert belt.run(1, None, gap_s=0.75) + belt.run(4, 0.45, gap_s=0.75) == "-oooo"


def test_a_gap_between_boxes_settles_ids_whose_timing_has_changed_for_good(clock):
    belt = Belt(clock)
    belt.run(6, 0.09)
    assert belt.run(1, None) + belt.run(3, 0.6) == "----"  # they look just like late ones
    assert belt.run(1, 0.6, gap_s=11) + belt.run(3, 0.6) == "oooo"


def test_a_slow_line_takes_up_a_new_timing_too(clock):
    belt = Belt(clock)
    assert belt.run(6, 0.1, gap_s=12) + belt.run(3, 0.6, gap_s=12) == 9 * "o"


def test_an_id_that_overtook_the_box_ahead_does_not_go_to_it(clock):
    tracker = PartTracker(PartsConfig(announced=True), IdTiming(Journal(), T), clock)
    tracker.announce(PartLabel(part_id="A"), Delivery(T + 0.9))
    tracker.bind(T + 1)
    for part_id in "BC":  # after a stall, both are read before the frames of B
        tracker.announce(PartLabel(part_id=part_id), Delivery(T + 2.95), replaces_earlier=True)
    assert tracker.bind(T + 2.951)[0].part_id is None


def test_a_run_holds_from_its_arrival_and_survives_a_restart(store):
    running = RunningLabel(store)
    running.change("ribs", "L1", T, "ann")
    assert [running.at(T - 0.1).lot, running.at(T).lot] == [None, "L1"]
    assert RunningLabel(store).now == PartLabel(expected_product="ribs", lot="L1")


def test_a_run_that_cannot_be_stored_never_holds(store, tmp_path):
    running = RunningLabel(store)
    (tmp_path / "results.db").unlink()
    with pytest.raises(StoreError):
        running.change("ribs", "L1", T, "ann")
    assert running.now == running.at(T + 1) == PartLabel()

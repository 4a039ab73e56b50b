"""Tells when an id may be that of a neighbouring box.

A photo-eye's triggers keep no order with the ids, so a network or a computer that stalls can make the two change
places. That leaves a box without an id, which is then owed. The debt ends when the id arrives, after a pause, or when
the ids show their own rhythm. Until then each id must pass two checks:

- It was not held up on its way. An id that is held up for one gap looks timely, so this needs proof.
- It keeps the usual lead, in case it is the sender that is late.
"""

import math

from inline.domain.delivery import Delivery
from inline.files.journal import Journal
from inline.station.belt_history import BeltHistory
from inline.station.own_rhythm import OwnRhythm
from inline.station.usual_lead import JITTER, Lead, UsualLead, are_alike

TIMELY_NEEDED = 3  # timely ids in a row, since jitter can make a late one look timely
MOST_WITHHELD = 5
PAUSE_S = 10  # after so long without a box, no id is still on its way
FAR_OFF = 2  # times the usual, and also by more than:
FAR_OFF_S = 0.05


class IdTiming:
    """For each trigger it is told of the ids that went unused, then given the box's id, then told of the trigger."""

    def __init__(self, journal: Journal, started_s: float) -> None:
        self._belt = BeltHistory(journal, started_s)
        self._usual = UsualLead(journal)
        self._rhythm = OwnRhythm()
        self._ids_owed = math.inf if self._usual.lead else 0  # nobody counted the boxes during a restart
        self._timely_in_a_row = 0  # while ids are owed
        self._to_withhold = 0  # timely ids after untimely ones, in case they are timely by chance
        self.ids_missed = 0  # boxes without one, on a line where all have one

    def note_an_unused_id(self, arrived_s: float) -> None:
        self._belt.note_an_unused_id(arrived_s)
        self._rhythm = OwnRhythm()
        self._timely_in_a_row = 0

    def note_several_ids(self, triggered_s: float) -> None:
        """In place of `take_an_id`, for a trigger that had more than one."""
        self._credit_ids_left_over(triggered_s - self._belt.last_trigger_s)

    def note_a_trigger(self, triggered_s: float, had_an_id: bool) -> None:
        if not had_an_id:
            self._rhythm = OwnRhythm()
            self._timely_in_a_row = 0
            self._ids_owed += 1  # even beside an id that expired, which may be that of a missed box
            self.ids_missed += self._belt.has_regular_ids
        self._belt.note_a_trigger(triggered_s, had_an_id)

    def take_an_id(self, delivery: Delivery, triggered_s: float, is_needed: bool) -> bool:
        """Learn from an id, and say whether it is that of the box that was triggered then."""
        gap_s = triggered_s - self._belt.last_trigger_s
        lead = Lead.of(triggered_s - delivery.taken_s, gap_s)
        if self._may_be_from_before_the_last_box(delivery):
            return False
        if not (is_needed or self._belt.has_regular_ids):
            return self._take_for_the_next_box(lead, gap_s)
        if self._ids_owed:
            lead = self._without_its_time_on_the_way(lead, delivery, gap_s)
        self._note_what_settles_the_debt(delivery, lead, gap_s)
        return self._is_in_step(delivery, lead, gap_s)

    def _may_be_from_before_the_last_box(self, delivery: Delivery) -> bool:
        is_stamped = delivery.read_s is not None
        return is_stamped and self._belt.has_had_a_trigger and delivery.sent_after_s <= self._belt.last_trigger_s

    def _take_for_the_next_box(self, lead: Lead, gap_s: float) -> bool:
        """A person's sample needs no proof. But a scanner that has only just begun must keep its lead."""
        if self._ids_owed and self._belt.may_have_regular_ids and self._may_be_late(lead, gap_s):
            return False
        self._trust(lead)
        return True

    def _without_its_time_on_the_way(self, lead: Lead, delivery: Delivery, gap_s: float) -> Lead:
        """A slower network shortens the lead. Where a PLC's writes bound that closely, it is allowed for."""
        usual, longest_way_s = self._usual.lead, delivery.arrived_s - delivery.sent_after_s
        if usual is None or delivery.read_s is not None or longest_way_s > gap_s / 4:
            return lead
        return Lead.of(min(max(usual.seconds, lead.seconds), lead.seconds + longest_way_s), gap_s)

    def _note_what_settles_the_debt(self, delivery: Delivery, lead: Lead, gap_s: float) -> None:
        self._credit_ids_left_over(gap_s)
        self._rhythm.note(lead.seconds, gap_s)
        if self._follows_a_pause(delivery):
            self._ids_owed = 0

    def _is_in_step(self, delivery: Delivery, lead: Lead, gap_s: float) -> bool:
        if self._rhythm.is_proven(lead.seconds):
            self._trust(lead)
            return True
        if self._follows_a_pause(delivery):  # the belt may have a new speed, which the next id will confirm
            self._rhythm.take_as_proven(lead.seconds)
        if self._overtook_the_box_ahead(lead):
            return False
        if self._is_of_a_missed_box(lead, gap_s):
            self._ids_owed = max(self._ids_owed, 1)  # this box's own
            return self._refuse_as_untimely()
        if self._ids_owed:
            return self._refuse_as_untimely() if self._may_be_late(lead, gap_s) else self._take_on_proof(delivery, lead)
        self._trust(lead)
        return True

    def _follows_a_pause(self, delivery: Delivery) -> bool:
        """A sender that can show that it sent the id after the last box must do so."""
        last_box_s = self._belt.last_sign_of_a_box_s
        may_be_older = delivery.has_evidence and delivery.sent_after_s <= last_box_s
        return delivery.arrived_s - last_box_s >= PAUSE_S and not may_be_older

    def _credit_ids_left_over(self, gap_s: float) -> None:
        """Ids that were behind leave some over as they catch up. So do boxes that were missed, which settle nothing."""
        if not self._belt.may_hide_a_box(gap_s):
            self._ids_owed = max(0, self._ids_owed - self._belt.ids_left_over)

    def _trust(self, lead: Lead) -> None:
        self._usual.learn(lead)
        self._ids_owed = self._timely_in_a_row = self._to_withhold = 0

    def _refuse_as_untimely(self) -> bool:
        """Such an id is not learned, or a lasting delay would become usual."""
        self._timely_in_a_row = 0
        self._to_withhold = min(2 * self._to_withhold + 1, MOST_WITHHELD)
        return False

    def _take_on_proof(self, delivery: Delivery, lead: Lead) -> bool:
        """A timely id that comes while others are owed."""
        if self._timely_in_a_row == 0 and not self._was_sent_after_the_last_box(delivery):
            return False
        if self._to_withhold and self._usual.is_steady and not self._belt.ids_left_over:
            self._to_withhold -= 1
            return False
        self._to_withhold = 0
        self._timely_in_a_row += 1
        if self._timely_in_a_row < TIMELY_NEEDED:
            self._usual.learn(lead)
        else:
            self._trust(lead)
        return True

    def _was_sent_after_the_last_box(self, delivery: Delivery) -> bool:
        """Ids arrive in order, so none that is owed can then be on its way. Boxes pass unseen while cameras start."""
        return self._belt.has_had_a_trigger and delivery.sent_after_s > self._belt.last_sign_of_a_box_s

    def _may_be_late(self, lead: Lead, gap_s: float) -> bool:
        """Whether it may be the id of the box before. The first after a trouble is held to the usual lead."""
        usual = self._usual.lead
        came_just_after_that_box = lead.share > 1 / 2
        if usual is None:
            return came_just_after_that_box
        if self._timely_in_a_row > 0 or not self._usual.is_steady:
            return came_just_after_that_box and lead.exceeds(usual)
        if self._usual.covers(lead.seconds):
            return came_just_after_that_box and lead.share > JITTER * usual.share
        # One long gap may also be a trigger that was missed.
        has_the_belt_another_speed = lead.is_the_same_share_as(usual) and are_alike(gap_s, self._belt.last_gap_s)
        return not has_the_belt_another_speed

    def _is_of_a_missed_box(self, lead: Lead, gap_s: float) -> bool:
        usual = self._usual.lead
        if usual is None or not self._belt.has_regular_ids or not self._belt.may_hide_a_box(gap_s):
            return False
        return lead.exceeds(usual) and _is_far_above(lead.seconds, usual.seconds)

    def _overtook_the_box_ahead(self, lead: Lead) -> bool:
        usual = self._usual.lead
        return usual is not None and self._belt.ids_left_over > 0 and _is_far_above(usual.seconds, lead.seconds)


def _is_far_above(longer_s: float, shorter_s: float) -> bool:
    return longer_s > max(FAR_OFF * shorter_s, shorter_s + FAR_OFF_S)

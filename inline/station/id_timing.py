"""Tells by its timing when an id may be that of a neighbouring box.

A photo-eye's triggers keep no order with the ids, so a network or a computer that stalls can make the two change
places. That leaves a box without an id, or an id without a box. The ids that follow are then checked closely.
"""

from inline.files.journal import Journal
from inline.station.new_timing import NewTiming
from inline.station.usual_lead import JITTER, REMEMBERED, Lead, UsualLead, are_alike

CHECKED = 3  # timely ids in a row, since jitter can make a late one look timely
MOST_WITHHELD = 5
PAUSE_S = 10  # after so long without a box, no id is still on its way
FAR_OFF = 2  # times the usual, and also by more than:
FAR_OFF_S = 0.05


class IdTiming:
    """For each trigger it is told of the ids that went unused, then given the box's id, then told of the trigger."""

    def __init__(self, journal: Journal, started_s: float) -> None:
        self._usual = UsualLead(journal)
        self._new_timing = NewTiming()

        # What the belt has done. It may have been running before the station was.
        self._last_trigger_s = self._last_sign_of_a_box_s = started_s
        self._last_gap_s = 0.0
        self._has_an_id_gone_unused = False  # since the last trigger
        self._unannounced_in_a_row = 0

        # How far the ids are trusted.
        self._timely_in_a_row = 0 if self._usual.lead else CHECKED  # since the last trouble
        self._to_withhold = 1  # timely ids, in case they are a box behind and timely by chance

    def note_an_unused_id(self, announced_s: float) -> None:
        self._has_an_id_gone_unused = True
        self._timely_in_a_row = 0
        self._new_timing = NewTiming()
        self._last_sign_of_a_box_s = max(self._last_sign_of_a_box_s, announced_s)

    def note_a_trigger(self, triggered_s: float, was_announced: bool, is_in_doubt: bool) -> None:
        self._last_gap_s = triggered_s - self._last_trigger_s
        self._last_trigger_s = self._last_sign_of_a_box_s = triggered_s
        self._has_an_id_gone_unused = False
        if is_in_doubt or (self._usual.is_steady and not was_announced):
            self._timely_in_a_row = 0
        if was_announced:
            self._unannounced_in_a_row = 0
            return
        self._new_timing = NewTiming()
        self._unannounced_in_a_row += 1
        if self._unannounced_in_a_row > 1:  # one may be a label that could not be read
            self._to_withhold = max(self._to_withhold, 1)
        if self._unannounced_in_a_row >= REMEMBERED and not is_in_doubt:
            self._usual.forget()  # whoever announced every box has stopped

    def take_an_id(self, announced_s: float, triggered_s: float, is_needed: bool) -> bool:
        """Learn from an id, and say whether it is that of the box that was triggered then."""
        lead_s, gap_s = triggered_s - announced_s, triggered_s - self._last_trigger_s
        lead = Lead(lead_s, share=lead_s / gap_s if gap_s > 0 else 0.0)
        is_explained = self._new_timing.explains(lead_s)
        if announced_s - self._last_sign_of_a_box_s >= PAUSE_S:
            is_its_own = is_explained or not self._is_of_a_missed_box(lead)
            self._new_timing.note_the_first_after_a_pause(lead_s)
            self._trust(lead)
            return is_its_own
        if is_explained:
            self._trust(lead)
            return True

        has_a_rhythm = is_needed or self._usual.is_steady  # ids that a person gives now and then have none
        if has_a_rhythm and self._is_out_of_step(lead, gap_s):
            has_caught_up = self._overtook_the_box_ahead(lead)
            self._to_withhold = 0 if has_caught_up else min(2 * self._to_withhold + 1, MOST_WITHHELD)
            self._new_timing.note_an_odd_id(lead_s, gap_s)
            return False  # it is not learned, or a lasting delay would become usual

        # Ids that were behind leave one over as they catch up.
        is_withheld = self._to_withhold > 0 and self._usual.is_steady and not self._has_an_id_gone_unused
        self._to_withhold = self._to_withhold - 1 if is_withheld else 0
        self._timely_in_a_row += 1
        self._usual.learn(lead)
        return not is_withheld

    def _trust(self, lead: Lead) -> None:
        self._usual.learn(lead)
        self._timely_in_a_row, self._to_withhold = CHECKED, 0

    def _is_out_of_step(self, lead: Lead, gap_s: float) -> bool:
        may_be_late = self._timely_in_a_row < CHECKED and self._may_be_late(lead, gap_s)
        return may_be_late or self._is_of_a_missed_box(lead) or self._overtook_the_box_ahead(lead)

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
        has_the_belt_another_speed = lead.is_the_same_share_as(usual) and are_alike(gap_s, self._last_gap_s)
        return not has_the_belt_another_speed

    def _is_of_a_missed_box(self, lead: Lead) -> bool:
        usual = self._usual.lead
        if usual is None or not self._usual.is_steady:
            return False
        return lead.exceeds(usual) and _is_far_above(lead.seconds, usual.seconds)

    def _overtook_the_box_ahead(self, lead: Lead) -> bool:
        usual = self._usual.lead
        return usual is not None and self._has_an_id_gone_unused and _is_far_above(usual.seconds, lead.seconds)


def _is_far_above(longer_s: float, shorter_s: float) -> bool:
    return longer_s > max(FAR_OFF * shorter_s, shorter_s + FAR_OFF_S)

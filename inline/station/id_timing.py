"""Tells by its timing when an id may be that of a neighbouring box.

A photo-eye's triggers keep no order with the ids, so a network or a computer that stalls can make the two change
places. But a sensor at a fixed distance gives each id the same lead on its trigger. If the belt changes its speed, the
lead is still the same share of the gap between two boxes.
"""

import statistics
from collections import deque
from typing import NamedTuple

from inline.files.journal import Journal

REMEMBERED = 5
JITTER = 1.25  # times the usual
FAR_OFF = 2  # times the usual, and also by more than:
FAR_OFF_S = 0.05
MICRO = 1e6  # the journal holds whole numbers


class Lead(NamedTuple):
    """From an id to the trigger that follows it."""

    seconds: float
    share: float  # of the time since the trigger before


class IdTiming:
    """What is usual outlives a restart, after which ids are most likely to be out of step."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._leads: deque[Lead] = deque(maxlen=REMEMBERED)
        if journal.usual_lead_us:
            usual = Lead(journal.usual_lead_us / MICRO, journal.usual_lead_ppm / MICRO)
            self._leads += (REMEMBERED if journal.leads_are_steady else 1) * [usual]

    def is_in_step(self, lead: Lead, last_box_lacked_its_id: bool, has_replaced_an_id: bool) -> bool:
        """It also learns from this id."""
        if not self._leads:
            self._learn(lead)
            return True
        usual = self._usual()
        is_early = lead.seconds > JITTER * usual.seconds and lead.share > JITTER * usual.share
        came_just_after_the_last_box = last_box_lacked_its_id and lead.share > 1 / 2 and is_early
        overtook_the_box_ahead = has_replaced_an_id and _is_far_above(usual.seconds, lead.seconds)
        if came_just_after_the_last_box or overtook_the_box_ahead:
            return False  # and it must not become usual, however long it goes on
        is_of_a_missed_box = self._is_steady() and is_early and _is_far_above(lead.seconds, usual.seconds)
        self._learn(lead)
        return not is_of_a_missed_box

    def _usual(self) -> Lead:
        return Lead(*map(statistics.median, zip(*self._leads, strict=True)))

    def _is_steady(self) -> bool:
        usual_s = self._usual().seconds
        are_alike = all(usual_s / JITTER <= lead.seconds <= usual_s * JITTER for lead in self._leads)
        return len(self._leads) == REMEMBERED and are_alike

    def _learn(self, lead: Lead) -> None:
        self._leads.append(lead)
        usual = self._usual()
        self._journal.usual_lead_us = round(MICRO * usual.seconds)
        self._journal.usual_lead_ppm = round(MICRO * usual.share)
        self._journal.leads_are_steady = self._is_steady()


def _is_far_above(longer_s: float, shorter_s: float) -> bool:
    return longer_s > max(FAR_OFF * shorter_s, shorter_s + FAR_OFF_S)

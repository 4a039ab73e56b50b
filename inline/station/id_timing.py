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
JITTER = 1.25  # times the usual, or else:
JITTER_S = 0.025  # a PLC's cycle
FAR_OFF = 2  # times the usual, and also by more than:
FAR_OFF_S = 0.05
MICRO = 1e6  # the journal holds whole numbers


class Lead(NamedTuple):
    """From an id to the trigger that follows it."""

    seconds: float
    share: float  # of the time since the trigger before

    def exceeds(self, other: "Lead") -> bool:
        """By more than jitter, and not just because the belt is slower."""
        return _exceeds(self.seconds, other.seconds) and self.share > JITTER * other.share


class IdTiming:
    """What is usual outlives a restart, after which ids are most likely to be out of step."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._leads: deque[Lead] = deque(maxlen=REMEMBERED)
        if journal.usual_lead_us:
            usual = Lead(journal.usual_lead_us / MICRO, journal.usual_lead_ppm / MICRO)
            self._leads += (REMEMBERED if journal.leads_are_steady else 1) * [usual]

    @property
    def is_steady(self) -> bool:
        if len(self._leads) < REMEMBERED:
            return False
        usual_s = self._usual().seconds
        return not any(_exceeds(lead.seconds, usual_s) or _exceeds(usual_s, lead.seconds) for lead in self._leads)

    def is_in_step(self, lead: Lead, last_box_lacked_its_id: bool, has_replaced_an_id: bool) -> bool:
        if last_box_lacked_its_id and self._may_be_late(lead):
            return False
        if not self._leads:
            return True
        usual = self._usual()
        overtook_the_box_ahead = has_replaced_an_id and _is_far_above(usual.seconds, lead.seconds)
        is_of_a_missed_box = self.is_steady and lead.exceeds(usual) and _is_far_above(lead.seconds, usual.seconds)
        return not (overtook_the_box_ahead or is_of_a_missed_box)

    def learn(self, lead: Lead) -> None:
        self._leads.append(lead)
        usual = self._usual()
        self._journal.usual_lead_us = round(MICRO * usual.seconds)
        self._journal.usual_lead_ppm = round(MICRO * usual.share)
        self._journal.leads_are_steady = self.is_steady

    def forget(self) -> None:
        self._leads.clear()
        self._journal.usual_lead_us = 0

    def _may_be_late(self, lead: Lead) -> bool:
        """Whether it may be the id that the box before lacked."""
        came_just_after_that_box = lead.share > 1 / 2
        if not self._leads:
            return came_just_after_that_box
        usual = self._usual()
        if self.is_steady:
            return lead.exceeds(usual) or usual.exceeds(lead)
        return came_just_after_that_box and lead.exceeds(usual)

    def _usual(self) -> Lead:
        return Lead(*map(statistics.median, zip(*self._leads, strict=True)))


def _exceeds(longer_s: float, shorter_s: float) -> bool:
    return longer_s > max(JITTER * shorter_s, shorter_s + JITTER_S)


def _is_far_above(longer_s: float, shorter_s: float) -> bool:
    return longer_s > max(FAR_OFF * shorter_s, shorter_s + FAR_OFF_S)

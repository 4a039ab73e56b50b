"""How long an id usually comes ahead of its trigger.

A sensor at a fixed distance gives each id the same lead. If the belt changes its speed, the lead is still the same
share of the gap between two boxes.
"""

import statistics
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from inline.files.journal import Journal

REMEMBERED = 5
REMEMBERED_FOR_SCATTER = 20
MOST_DEVIATIONS = 4  # median absolute ones, which make 2.7 standard ones
JITTER = 1.25  # times the usual, or else:
JITTER_S = 0.025  # a PLC's cycle
MICRO = 1e6  # the journal holds whole numbers


class Lead(NamedTuple):
    """From an id to the trigger that follows it."""

    seconds: float
    share: float  # of the time since the trigger before

    @classmethod
    def of(cls, lead_s: float, gap_s: float) -> "Lead":
        return cls(lead_s, share=lead_s / gap_s if gap_s > 0 else 0.0)

    def exceeds(self, other: "Lead") -> bool:
        """By more than jitter, and not just because the belt is slower."""
        return _exceeds(self.seconds, other.seconds) and self.share > JITTER * other.share

    def is_the_same_share_as(self, other: "Lead") -> bool:
        return other.share / JITTER <= self.share <= JITTER * other.share


class UsualLead:
    """It outlives a restart, after which ids are most likely to be out of step."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._leads: deque[Lead] = deque(maxlen=REMEMBERED)
        self._history_s: deque[float] = deque(maxlen=REMEMBERED_FOR_SCATTER)
        if journal.usual_lead_us:
            usual = Lead(journal.usual_lead_us / MICRO, journal.usual_lead_ppm / MICRO)
            self._leads += (REMEMBERED if self.is_steady else 1) * [usual]

    @property
    def is_steady(self) -> bool:
        return bool(self._journal.leads_are_steady)

    @property
    def lead(self) -> Lead | None:
        return _median(self._leads) if self._leads else None

    def covers(self, lead_s: float) -> bool:
        """Whether a lead is as near the usual one as this line's leads are."""
        usual_s = _median(self._leads).seconds
        scatter_s = _scatter(self._history_s) if len(self._history_s) >= REMEMBERED else 0
        return are_alike(lead_s, usual_s) or abs(lead_s - usual_s) <= MOST_DEVIATIONS * scatter_s

    def learn(self, lead: Lead) -> None:
        self._leads.append(lead)
        self._history_s.append(lead.seconds)
        usual = _median(self._leads)
        alike = sum(are_alike(other.seconds, usual.seconds) for other in self._leads)
        # A stall disturbs a lead or two, and that is just when the checks for steady ids are needed.
        needed = REMEMBERED // 2 + 1 if self.is_steady else REMEMBERED
        self._journal.leads_are_steady = alike >= needed
        self._journal.usual_lead_us = round(MICRO * usual.seconds)
        self._journal.usual_lead_ppm = round(MICRO * usual.share)


def are_alike(one_s: float, other_s: float) -> bool:
    """Whether two durations differ by no more than jitter."""
    return not (_exceeds(one_s, other_s) or _exceeds(other_s, one_s))


def _scatter(durations_s: Sequence[float]) -> float:
    """The median absolute deviation."""
    middle_s = statistics.median(durations_s)
    return statistics.median(abs(duration_s - middle_s) for duration_s in durations_s)


def _exceeds(longer_s: float, shorter_s: float) -> bool:
    return longer_s > max(JITTER * shorter_s, shorter_s + JITTER_S)


def _median(leads: deque[Lead]) -> Lead:
    return Lead(*map(statistics.median, zip(*leads, strict=True)))

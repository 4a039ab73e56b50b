"""Tells ids whose lead has changed for good from ids that are a box behind.

Both have an unusual lead. So a new lead is believed only on evidence, and only while no id or trigger goes missing.
"""

from collections import deque

from inline.station.usual_lead import JITTER_S, MOST_DEVIATIONS, REMEMBERED, are_alike, scatter


class NewTiming:
    def __init__(self) -> None:
        self._lead_s: float | None = None
        self._odd_leads_s: deque[float] = deque(maxlen=REMEMBERED)
        self._odd_delays_s: deque[float] = deque(maxlen=REMEMBERED)  # from the trigger before to the id

    def explains(self, lead_s: float) -> bool:
        return self._lead_s is not None and are_alike(lead_s, self._lead_s)

    def note_the_first_after_a_pause(self, lead_s: float) -> None:
        """That id cannot be a late one."""
        self._lead_s = lead_s

    def note_an_odd_id(self, lead_s: float, gap_s: float) -> None:
        """Where the gaps between boxes vary, ids keep time with their own triggers and not with their neighbours'."""
        self._odd_leads_s.append(lead_s)
        self._odd_delays_s.append(gap_s - lead_s)
        if len(self._odd_leads_s) < REMEMBERED:
            return
        have_one_lead = all(are_alike(other_s, lead_s) for other_s in self._odd_leads_s)
        if have_one_lead and scatter(self._odd_delays_s) > MOST_DEVIATIONS * max(scatter(self._odd_leads_s), JITTER_S):
            self._lead_s = lead_s

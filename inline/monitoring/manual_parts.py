"""Notices a run of `manual` parts, whatever its cause. Late parts are `manual` too."""

from collections import Counter, deque
from collections.abc import Iterable

from inline.domain.advice import ON_MANUAL_PARTS
from inline.domain.alarm import Cause
from inline.domain.result import Result

LATEST_PARTS = 20
IN_A_ROW = 8
MANY, FEW_AGAIN = 10, 4  # of the latest parts


class ManualParts:
    """The inspection thread adds results, and any thread may read `cause`."""

    def __init__(self, earlier: Iterable[Result] = ()) -> None:
        """`earlier` are the results from before the start, oldest first."""
        self._latest: deque[Result] = deque(maxlen=LATEST_PARTS)
        self.cause: Cause | None = None
        for result in earlier:
            self.add(result)

    def add(self, result: Result) -> None:
        if not result.counts:
            return
        self._latest.append(result)
        manual = [part for part in self._latest if part.verdict == "manual"]
        in_a_row = len(manual) >= IN_A_ROW and manual[-IN_A_ROW:] == list(self._latest)[-IN_A_ROW:]
        goes_on = self.cause is not None and len(manual) > FEW_AGAIN
        if not (in_a_row or len(manual) >= MANY or goes_on):
            self.cause = None
            return
        [(commonest, _)] = Counter(part.reason_code for part in manual).most_common(1)
        example = next(part.reason for part in reversed(manual) if part.reason_code is commonest)
        words = f"{len(manual)} of the last {len(self._latest)} parts are manual, most of them because {example}"
        action = f"{ON_MANUAL_PARTS[commonest]} Decide on those parts in the review queue."
        self.cause = Cause("station", "high", words, action, {commonest: 1})

"""Deleting by age, without trusting one reading of the wall clock."""

import logging
import threading
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from inline.config.folder import StationFolder
from inline.domain.clock import Clock, stamp
from inline.store import Store
from inline.store.state import BELIEVED_TIME, BelievedTime

log = logging.getLogger(__name__)

# Enough for a station that is switched on for one shift a day to catch up with its nights and weekends.
CATCHING_UP = 5
DAY_S = timedelta(days=1).total_seconds()
SURELY_THE_FUTURE = timedelta(days=1)  # what is stamped further ahead was stamped by a wrong clock
SAVE_EVERY_S = 60
LOG_EVERY_S = 600


class RetentionClock:
    """The wall clock, except that a jump ahead is believed only as the station goes on running."""

    def __init__(self, folder: StationFolder, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        self._lock = threading.Lock()
        believed = store.state.get(BELIEVED_TIME)
        self._believed_s = believed.timestamp_s if believed else self._last_sign_of_life_s(folder)
        self._wall_behind_for_s = believed.wall_behind_for_s if believed else 0.0
        self._last_far_behind_s = believed.last_far_behind_s if believed else 0.0
        self._read_s = clock.monotonic()
        self._saved_s = float("-inf")
        self._saved_far_behind_s = self._last_far_behind_s
        self._is_behind = False

    def now(self) -> datetime:
        with self._lock:
            wall_s, now_s = self._clock.now().timestamp(), self._clock.monotonic()
            elapsed_s, self._read_s = now_s - self._read_s, now_s
            if wall_s >= self._believed_s:
                self._believed_s = min(wall_s, self._believed_s + CATCHING_UP * elapsed_s)
                self._wall_behind_for_s = 0.0
            elif self._wall_behind_for_s < DAY_S:  # a jump back deletes nothing, so it can be sat out
                self._wall_behind_for_s += elapsed_s
            else:
                self._believed_s = wall_s
            if self._believed_s - wall_s > DAY_S:
                self._last_far_behind_s = self._believed_s
            self._warn_of_a_jump(wall_s - self._believed_s)
            return datetime.fromtimestamp(min(wall_s, self._believed_s), UTC)

    def surely_older_than(self, days: float) -> datetime:
        """Whatever is stamped before this time is so old. What a clock stamps while it is behind looks old at once."""
        then = self.now() - timedelta(days)
        return then if then.timestamp() >= self._last_far_behind_s else datetime.fromtimestamp(0, UTC)

    def has_expired(self, written_s: Iterable[float], days: float) -> bool:
        """Whether the first of some files has. One from the future is at least as old as the next that was written."""
        future_s = (self._clock.now() + SURELY_THE_FUTURE).timestamp()
        first_s = next((own_s for own_s in written_s if own_s < future_s), future_s)
        return first_s < self.surely_older_than(days).timestamp()

    def save_now_and_then(self) -> None:
        self.now()
        is_news = self._last_far_behind_s != self._saved_far_behind_s
        if is_news or self._read_s - self._saved_s >= SAVE_EVERY_S:
            believed = BelievedTime(
                timestamp_s=self._believed_s,
                wall_behind_for_s=self._wall_behind_for_s,
                last_far_behind_s=self._last_far_behind_s,
            )
            with self._store.transaction(synced=False):
                self._store.state.set(BELIEVED_TIME, believed)
            self._saved_s, self._saved_far_behind_s = self._read_s, believed.last_far_behind_s

    def _warn_of_a_jump(self, ahead_s: float) -> None:
        was_behind, self._is_behind = self._is_behind, ahead_s > DAY_S
        if self._is_behind and not was_behind:
            log.warning("the clock is %.0f days further on than expected, so old data will go late", ahead_s / DAY_S)

    def _last_sign_of_life_s(self, folder: StationFolder) -> float:
        latest = self._store.results.latest()
        last_result_s = datetime.fromisoformat(latest.time).timestamp() if latest else 0.0
        return min(self._clock.now().timestamp(), max(last_result_s, folder.config.stat().st_mtime))


class DeletionLog:
    """A full station deletes with every part, so all but the first deletion are logged in sums."""

    def __init__(self, what: str, clock: Clock) -> None:
        self._what = what
        self._clock = clock
        self._seqs_by_cause: dict[str, list[int]] = {}
        self._logged_s = float("-inf")

    def add(self, seq: int, cause: str) -> None:
        self._seqs_by_cause.setdefault(cause, []).append(seq)

    def write_now_and_then(self) -> None:
        if self._seqs_by_cause and self._clock.monotonic() - self._logged_s >= LOG_EVERY_S:
            self.write()

    def write(self) -> None:
        for cause, seqs in self._seqs_by_cause.items():
            log.info("deleted %d %s, of parts %d to %d, %s", len(seqs), self._what, min(seqs), max(seqs), cause)
        self._seqs_by_cause.clear()
        self._logged_s = self._clock.monotonic()


class ResultRetention:
    def __init__(self, store: Store, days: float, retention_clock: RetentionClock, clock: Clock) -> None:
        self._results = store.results
        self._days = days
        self._retention_clock = retention_clock
        self._clock = clock
        self._log = DeletionLog("results", clock)

    def delete_a_page(self) -> None:
        before = self._retention_clock.surely_older_than(self._days)
        for seq in self._results.delete_oldest(stamp(before), future=stamp(self._clock.now() + SURELY_THE_FUTURE)):
            self._log.add(seq, f"as older than {self._days:g} days")
        self._log.write_now_and_then()

    def close(self) -> None:
        self._log.write()

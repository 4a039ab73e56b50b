"""The results that a PLC has yet to acknowledge: the results table from a stored cursor on."""

from collections import deque

from inline.errors import UserError
from inline.station.station import Station

_NEWEST_WAITING = """
    SELECT count(*), min(seq) FROM (
        SELECT seq FROM results
        WHERE seq > ? AND seq <= ? AND (verdict != 'manual' OR json_extract(json, '$.reason_code') != 'halted')
        ORDER BY seq DESC LIMIT ?
    )"""


class Backlog:
    def __init__(self, station: Station) -> None:
        self._station, self._depth = station, station.config.plc.queue_depth
        self._cursor: int = station.database.fact("plc cursor", 0)
        self._shown: deque[int] = deque(maxlen=100)  # an overrun moves the head between a read and its answer

    def head(self, taking: bool) -> tuple[int, int, bool]:
        """The oldest waiting seq or 0, how many wait, and whether older ones were dropped."""
        # The station moves `latest_seq` last, so every result up to it has its timing.
        read, latest = self._station.database.read, self._station.latest_seq
        [(count, seq)] = read(_NEWEST_WAITING, self._cursor, latest, self._depth + 1)
        if overrun := count > self._depth:
            [(count, seq)] = read(_NEWEST_WAITING, seq, latest, self._depth)
        if taking and seq and seq not in self._shown:
            self._shown.append(seq)
        return seq or 0, count, overrun

    def acknowledge(self, seq: int) -> bool:
        """Whether the queue moved on."""
        if seq <= self._cursor:
            return False
        if seq not in self._shown:
            raise UserError(f"Result {seq} has not been read. Acknowledge the `seq` of the reply.")
        self._station.database.set_fact("plc cursor", seq)
        self._cursor = seq
        return True

    def holds(self, part_id: str) -> bool:
        query = "SELECT 1 FROM results WHERE part_id = ? AND seq >= ? LIMIT 1"
        rows = self._station.database.read(_NEWEST_WAITING, self._cursor, self._station.latest_seq, self._depth)
        return bool(rows[0][0] and self._station.database.read(query, part_id, rows[0][1]))

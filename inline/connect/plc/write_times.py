"""Bounds how long a PLC's id was on its way, from what the PLC wrote before it. Its writes arrive in order."""

import math
from collections import deque

from inline.domain.delivery import Delivery

REMEMBERED_CONNECTIONS = 64


class WriteTimes:
    def __init__(self) -> None:
        self._sent_after_s = -math.inf
        self._last_write_of_the_id_s = -math.inf
        self._connections: deque[object] = deque([None], REMEMBERED_CONNECTIONS)  # that wrote the id, the latest last

    def delivery_of_a_new_id(self, arrived_s: float, connection: object) -> Delivery:
        """Ask before noting the write that brings it, whose other fields may be younger than the id."""
        if connection != self._connections[-1] and connection in self._connections:
            return Delivery(arrived_s, may_be_overtaken=True)  # a write that timed out can still arrive
        return Delivery(arrived_s, self._sent_after_s)

    def note_a_write_of_the_id(self, arrived_s: float, connection: object) -> None:
        """The PLC sent this one once the one before had been answered, and had no newer id then.

        That does not hold on a new connection, which it may have opened because it gave up waiting.
        """
        if connection is not None and connection == self._connections[-1]:
            self._sent_after_s = max(self._sent_after_s, self._last_write_of_the_id_s)
        else:
            self._connections.append(connection)
        self._last_write_of_the_id_s = arrived_s

    def note_an_acknowledgement(self, published_s: float) -> None:
        """The PLC sent it after its result was published."""
        self._sent_after_s = max(self._sent_after_s, published_s)

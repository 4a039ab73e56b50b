"""Attempts to sign in, over any protocol."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from inline.domain.clock import Clock

log = logging.getLogger(__name__)

FAILURES_A_MINUTE = 5  # for one name at one address
MOST_IN_LINE = 20  # at one address


class TooManyAttemptsError(Exception):
    pass


class Attempts:
    """Limits the guessing of passwords, without locking out another person or another screen.

    Passwords are checked one at a time, and the addresses take turns.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._failures: deque[tuple[float, str, str]] = deque()  # when, the address and the name
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._in_line: Counter[str] = Counter()

    @asynccontextmanager
    async def turn(self, address: str, name: str) -> AsyncIterator[None]:
        if self._in_line[address] >= MOST_IN_LINE:
            raise TooManyAttemptsError
        self._in_line += Counter([address])
        try:
            async with self._turns.setdefault(address, asyncio.Lock()):
                if self._recent_failures(address, name) >= FAILURES_A_MINUTE:
                    raise TooManyAttemptsError
                yield
        finally:
            self._in_line -= Counter([address])  # which also drops an address that is down to none

    def count_failure(self, address: str, name: str, is_an_account: bool) -> None:
        # What is no account's name may be a password, typed into the wrong field.
        log.warning("a sign-in as %r from %s failed", name if is_an_account else "an unknown name", address)
        self._failures.append((self._clock.monotonic(), address, name))

    def _recent_failures(self, address: str, name: str) -> int:
        while self._failures and self._failures[0][0] < self._clock.monotonic() - 60:
            self._failures.popleft()
        return sum(failure[1:] == (address, name) for failure in list(self._failures))

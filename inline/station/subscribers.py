"""Passes a station's events on to those who asked for them."""

import logging
from collections.abc import Callable

from inline.domain.events import Event

log = logging.getLogger(__name__)

Subscriber = Callable[[Event], None]


class Subscribers:
    def __init__(self) -> None:
        self._subscribers: list[Subscriber] = []

    def add(self, subscriber: Subscriber) -> Callable[[], None]:
        """Returns the function that removes it again."""
        self._subscribers.append(subscriber)
        return lambda: self._subscribers.remove(subscriber)

    def tell(self, event: Event) -> None:
        for subscriber in list(self._subscribers):
            try:
                subscriber(event)
            except Exception:  # one subscriber's bug must not stop the line, or the others
                log.exception("a subscriber failed")

"""Whether a session's subscriptions bring it the verdict. Each notification answers one Publish request."""

import time
from collections.abc import Callable, Iterable
from typing import Any

from asyncua import ua
from asyncua.server.internal_subscription import InternalSubscription

from inline.connect.opcua.nodes import VERDICTS

ASKS_AGAIN_S = 1  # a client that is there sends its next request as soon as it has a notification

TakeRequest = Callable[[int], Any]  # for a subscription's id: a Publish request that waits, or None


class Subscriber:
    def __init__(self) -> None:
        self._unasked_since_s: float | None = None  # since when a notification has waited for a request

    def receives_the_verdict(self, subscriptions: Iterable[InternalSubscription]) -> bool:
        return not self.is_gone and any(map(_reports_the_verdict, subscriptions))

    @property
    def is_gone(self) -> bool:
        """A session with a subscription outlives its connection by minutes, in which it is told nothing."""
        return self._unasked_since_s is not None and time.monotonic() - self._unasked_since_s > ASKS_AGAIN_S

    def note_a_request(self) -> None:
        self._unasked_since_s = None

    def watching(self, take_request: TakeRequest) -> TakeRequest:
        def take_and_note(subscription_id: int) -> Any:
            request = take_request(subscription_id)
            if request is None and self._unasked_since_s is None:
                self._unasked_since_s = time.monotonic()
            return request

        return take_and_note


def _reports_the_verdict(subscription: InternalSubscription) -> bool:
    items = subscription.monitored_item_srv._monitored_items.values()
    reported = [item.read_value_id for item in items if item.mode == ua.MonitoringMode.Reporting]
    values = {read.NodeId for read in reported if read and read.AttributeId == ua.AttributeIds.Value}
    return subscription._publishing_enabled and bool(values & VERDICTS)

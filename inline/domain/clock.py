"""Time. What is stored or shown is UTC to the millisecond, in a form that sorts as text."""

import time
from datetime import UTC, datetime, tzinfo

from inline.errors import UserError


class Clock:
    """Everything in a running station asks this for the time, so that a test can give it a clock of its own."""

    def now(self) -> datetime:
        """The wall clock, which can jump."""
        return datetime.now(UTC)

    def monotonic(self) -> float:
        """Seconds that only ever rise. Captures are timed by the same."""
        return time.monotonic()

    def stamp(self) -> str:
        return stamp(self.now())


SYSTEM_CLOCK = Clock()


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def typed_time(text: str | None, zone: tzinfo) -> str | None:
    """The stamp of a time that someone typed. One without an offset is on the plant's clock."""
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text)
        return stamp(moment if moment.tzinfo else moment.replace(tzinfo=zone))
    except (ValueError, OverflowError):
        raise UserError(f"{text!r} is no time. Write it like 2026-03-02 or 2026-03-02T06:00.") from None

"""Times as the store keeps them: UTC to the millisecond, in a form that sorts as text."""

from datetime import UTC, datetime, tzinfo

from inline.errors import UserError


def stamp(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def typed_time(text: str | None, zone: tzinfo) -> str | None:
    """A time without an offset is on the plant's clock."""
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text)
        return stamp(moment if moment.tzinfo else moment.replace(tzinfo=zone))
    except (ValueError, OverflowError):
        raise UserError(f"{text!r} is no time. Write it like 2026-03-02 or 2026-03-02T06:00.") from None

"""What a quality report holds, for its page, the terminal and the dashboard alike."""

from datetime import datetime, tzinfo

from inline.domain.checks import Signed
from inline.domain.finding import Finding
from inline.domain.record import Record
from inline.reports.figures import Figure
from inline.reports.page import Tables, page_text


class Assessment(Record):
    title: str
    findings: list[Finding]
    """The first is the verdict."""
    notes: list[str] = []
    tables: Tables = {}
    plots: dict[str, Figure] = {}
    """For Plotly, by their captions."""
    pictures: dict[str, str] = {}
    """Data URLs, by their captions."""

    def page(self) -> str:
        return page_text("assessment.html", **dict(self))


def on_the_plants_clock(time: str, zone: tzinfo) -> str:
    return f"{datetime.fromisoformat(time).astimezone(zone):%Y-%m-%d %H:%M:%S}"


def signature(signed: Signed, station: str, zone: tzinfo) -> list[str]:
    ids = signed.setup
    models = ", ".join(f"{name} {identity}" for name, identity in ids.models.items())
    return [
        *([] if signed.origin == "live" else [f"This was {signed.origin}, and says nothing of real cameras."]),
        f"{station}, {on_the_plants_clock(signed.time, zone)} ({zone}), by {signed.by}.",
        f"Release {signed.release}, calibration {ids.calibration}, limits {ids.limits}, and the models {models}.",
    ]

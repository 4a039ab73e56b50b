"""The records of what people do to prove the instrument: daily checks and gauge studies."""

from typing import Literal

from inline.domain.finding import Finding
from inline.domain.reasons import Verdict
from inline.domain.record import Record
from inline.domain.result import Origin, SetupIds

Way = Literal["as it lies", "turned", "remixed"]


class Signed(Record):
    """Who did it and when, and with what in force."""

    time: str
    by: str
    origin: Origin
    release: str
    setup: SetupIds


class BandReading(Record):
    wavelength_nm: float
    stated_pct: float
    read_pct: float | None
    """Null if most of the plate was saturated."""


class Parts(Record):
    """A run of parts, by their sequence numbers."""

    first_seq: int
    last_seq: int
    count: int


class NewCheck(Signed):
    findings: list[Finding]
    bands: list[BandReading]
    pictures: dict[str, str]
    """Of the clean part and of each test piece, as data URLs."""

    @property
    def passed(self) -> bool:
        return all(finding.ok for finding in self.findings)


class Check(NewCheck):
    id: int
    after_seq: int
    """Of the latest result at the time."""
    in_doubt: Parts | None
    """If it failed: the parts since the last check that passed."""


class StudyRun(Record):
    box: int
    way: Way
    verdict: Verdict
    reason: str
    measurements: dict[str, float] | None
    """Null unless it was validly measured."""
    was_repeated: bool
    """Whether a first try was not validly measured."""


class NewStudy(Signed):
    product: str | None
    runs: list[StudyRun]


class Study(NewStudy):
    id: int

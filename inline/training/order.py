"""What a station and its training process tell each other. The station need not load the trainer for it."""

from pathlib import Path

from inline.domain.finding import Finding
from inline.domain.record import Record
from inline.domain.result import SetupIds
from inline.reports.figures import Figure
from inline.reports.page import Facts, Tables
from inline.training.comparison import Comparison

REFUSED = 3  # the exit status when the samples will not do


class Order(Record):
    station: Path
    workspace: Path
    name: str  # of the model
    in_force: SetupIds


class CandidateReport(Record):
    id: str
    trained_at: str
    samples: str
    """The fingerprint of what it learned from."""
    against: SetupIds
    """What was in force when it was compared."""
    verdict: str | None
    findings: list[Finding]
    comparison: Comparison
    facts: Facts
    tables: Tables
    scatter: Figure | None

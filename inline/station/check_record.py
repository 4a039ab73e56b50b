"""Stores a daily check, for a running station and for the command line alike."""

from inline.domain.checks import Check, NewCheck
from inline.files.journal import Journal
from inline.store import Store


def record_check(store: Store, journal: Journal, new: NewCheck) -> Check:
    """A failure counts even if it cannot be stored, and a pass only once it is."""
    journal.check_failed |= not new.passed
    check = store.checks.add(new)
    journal.check_failed = not check.passed
    return check

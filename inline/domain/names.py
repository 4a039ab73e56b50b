"""Names as people type them, and lists of them for messages."""

import unicodedata
from collections.abc import Sequence

SOMEONE = "someone"  # in place of an account's name, for readers who have not signed in


def tidy(text: str) -> str:
    """Text with single spaces between its words and one encoding of its accents."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def folded(text: str) -> str:
    """The form in which two spellings of one name are equal."""
    return tidy(text).lower()


def unify(labels: Sequence[str]) -> list[str]:
    """Give labels that differ only by case or spacing the spelling that comes first."""
    spellings: dict[str, str] = {}
    return [spellings.setdefault(folded(label), tidy(label)) for label in labels]


def listing(items: Sequence[object], most: int = 20) -> str:
    """Items for a message, cut short where they are many."""
    shown = ", ".join(f"{item:g}" if isinstance(item, float) else str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"

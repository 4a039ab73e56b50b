"""What an assessment is made of."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """One sentence on why something is good, or is not."""

    ok: bool
    text: str

"""Which release of inline this is."""

from importlib.metadata import version

RELEASE = version("inline-inspection")

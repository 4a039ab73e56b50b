"""A file of limits."""

from pathlib import Path

from inline.domain.limits import Limits
from inline.domain.section import checked
from inline.files.toml import read_toml


def read_limits(path: Path) -> Limits:
    values = read_toml(path)
    if values.keys() & {"bands", "watch"}:  # a whole station.toml
        values = {key: values[key] for key in Limits.model_fields if key in values}
    return checked(Limits, values, path)

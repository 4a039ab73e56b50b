"""The base of everything that a station stores or publishes."""

from typing import Any

from pydantic import BaseModel, ConfigDict

LARGEST_ID = 2**63 - 1  # of any numbered record: the largest integer that SQLite holds


class Record(BaseModel):
    """Frozen and typed. The docstring under each field becomes its description in /openapi.json."""

    model_config = ConfigDict(
        frozen=True,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
        validate_by_name=True,
        serialize_by_alias=True,
    )

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

"""Which writes of a client are inputs of the handshake."""

from typing import Any

from asyncua import ua

from inline.config.plc import LARGEST_DINT
from inline.connect.opcua.nodes import INPUT_NAMES

Codes = ua.StatusCodes


def inputs_in(writes: list[ua.WriteValue]) -> dict[str, int]:
    """Of writes that have no refusal."""
    return {INPUT_NAMES[write.NodeId]: int(_value(write)) for write in writes}


def refusal(write: ua.WriteValue, node_exists: bool) -> int | None:
    """Any integer type serves, and so does Boolean, since many clients do not ask for a node's own."""
    if not node_exists:
        return Codes.BadNodeIdUnknown
    if write.NodeId not in INPUT_NAMES or write.AttributeId != ua.AttributeIds.Value or write.IndexRange:
        return Codes.BadNotWritable
    if (status := write.Value.StatusCode) and not status.is_good():  # as from a gateway that has lost its source
        return Codes.BadWriteNotSupported
    if not isinstance(value := _value(write), int):
        return Codes.BadTypeMismatch
    return None if 0 <= value <= LARGEST_DINT else Codes.BadOutOfRange


def _value(write: ua.WriteValue) -> Any:
    return write.Value.Value.Value if write.Value.Value else None

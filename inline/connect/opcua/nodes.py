"""The station's part of the address space. Each node's id is its path, such as `Handshake.verdict`."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from asyncua import Node, Server, ua

from inline.connect.opcua.messages import Fields, News
from inline.connect.plc.fields import OUTPUTS, Inputs
from inline.domain.quantities import split, unit_of
from inline.domain.result import Result

NAMESPACE_URI = "urn:inline:station"
NAMESPACE = 2  # the first after the standard's and the server's own

UNECE_URI = "http://www.opcfoundation.org/UA/units/un/cefact"
UNECE_CODES = {"pct": "P1", "mm": "MMT", "mm2": "MMK", "um": "4H", "px": "E37", "l": "LTR", "ml": "MLT", "kg": "KGM"}

Type = ua.VariantType
OF_THE_STATUS = {"Name": Type.String, "Release": Type.String, "State": Type.String, "Faults": Type.String}
OF_A_RESULT = {
    "Seq": Type.Int64,
    "TriggerTime": Type.DateTime,
    "Origin": Type.String,
    "PartId": Type.String,
    "Lot": Type.String,
    "Label": Type.String,
    "Verdict": Type.String,
    "ReasonCode": Type.String,
    "Reason": Type.String,
}


def node_id(path: str) -> ua.NodeId:
    return ua.NodeId(path, NAMESPACE)


INPUT_NAMES = {node_id(f"Inputs.{name}"): name for name in Inputs.model_fields}
# Whoever reads one of these has been told the verdict.
VERDICTS = {node_id("Handshake.verdict"), node_id("Handshake.Block")}


def is_of_the_handshake(node: ua.NodeId) -> bool:
    return node.NamespaceIndex == NAMESPACE and str(node.Identifier).startswith("Handshake.")


def result_values(result: Result) -> dict[str, Any]:
    """Those of `OF_A_RESULT`."""
    return {
        "Seq": result.seq,
        "TriggerTime": datetime.fromisoformat(result.time),
        "Origin": result.origin,
        "PartId": result.part_id or "",
        "Lot": result.lot or "",
        "Label": result.label or "",
        "Verdict": result.verdict,
        "ReasonCode": result.reason_code.value,
        "Reason": result.reason,
    }


class StationNodes:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._types: dict[str, ua.VariantType] = {}  # of each variable, by its path
        self._values: dict[str, Any] = {}
        self._measurement_names: list[str] = []

    async def add_all(self) -> Node:
        """Gives the node of the station, under which all others lie."""
        await self._server.register_namespace(NAMESPACE_URI)
        station = await self._server.nodes.objects.add_object(node_id("Station"), _name("Station"))
        await self._server.nodes.server.add_reference(station, ua.ObjectIds.HasNotifier)
        for name, kind in OF_THE_STATUS.items():
            await self._add_variable(f"Station.{name}", kind)
        for path in ("Handshake", "Inputs", "LatestResult"):
            await station.add_object(node_id(path), _name(path))
        for parent in ("Handshake", "LatestResult"):
            await self._node(parent).add_object(node_id(f"{parent}.Measurements"), _name("Measurements"))

        block = await self._add_variable("Handshake.Block", Type.Int32, "All the fields, in order", len(OUTPUTS) * [0])
        await block.write_value_rank(ua.ValueRank.OneDimension)
        await block.write_array_dimensions([len(OUTPUTS)])
        for name, meaning in OUTPUTS.items():
            await self._add_variable(f"Handshake.{name}", Type.Int32, meaning)
        for name, field in Inputs.model_fields.items():
            await (await self._add_variable(f"Inputs.{name}", Type.Int32, field.description or "")).set_writable()
        for name, kind in OF_A_RESULT.items():
            await self._add_variable(f"LatestResult.{name}", kind)
        await self._set(dict.fromkeys(self._types))
        return station

    async def show_fields(self, shown: Fields) -> None:
        fields = shown.reply.fields
        values: dict[str, Any] = {"Handshake.Block": list(fields.values())}
        values |= {f"Handshake.{name}": value for name, value in fields.items()}
        values |= {f"Inputs.{name}": shown.inputs.get(name, 0) for name in Inputs.model_fields}
        await self._set(values | self._measurements("Handshake", shown.reply.result))

    async def show_news(self, news: News) -> None:
        for name in news.measurement_names:
            if name not in self._measurement_names:
                await self._add_measurement(name)
        status = news.status
        await self._set(
            {
                "Station.Name": status.name,
                "Station.Release": status.release,
                "Station.State": status.state.capitalize(),  # as OPC 40100 names the states of a vision system
                "Station.Faults": "; ".join(status.faults),
            }
        )

    async def show_result(self, result: Result) -> None:
        values = {f"LatestResult.{name}": value for name, value in result_values(result).items()}
        await self._set(values | self._measurements("LatestResult", result))

    def _measurements(self, parent: str, result: Result | None) -> dict[str, float | None]:
        measured = result.measurements if result else {}
        return {f"{parent}.Measurements.{name}": measured.get(name) for name in self._measurement_names}

    async def _add_measurement(self, name: str) -> None:
        """Those of an earlier model stay, without a value, since a client may be subscribed to them."""
        quantity = name.removesuffix("_low").removesuffix("_high").removesuffix("_raw")
        for path in (f"Handshake.Measurements.{name}", f"LatestResult.Measurements.{name}"):
            variable = await self._add_variable(path, Type.Double)
            await self._set({path: None})
            if code := UNECE_CODES.get(split(quantity)[1] or ""):
                symbol = ua.LocalizedText(unit_of(quantity))
                unit = ua.EUInformation(UNECE_URI, int.from_bytes(code.encode()), symbol, symbol)
                standard_name = ua.QualifiedName("EngineeringUnits", 0)
                await variable.add_property(node_id(f"{path}.EngineeringUnits"), standard_name, unit)
                await variable.delete_reference(ua.ObjectIds.BaseDataVariableType, ua.ObjectIds.HasTypeDefinition)
                await variable.add_reference(ua.ObjectIds.AnalogUnitType, ua.ObjectIds.HasTypeDefinition)
        self._measurement_names.append(name)

    async def _add_variable(self, path: str, kind: ua.VariantType, meaning: str = "", first: Any = None) -> Node:
        parent, _, name = path.rpartition(".")
        first = ua.get_default_value(kind) if first is None else first
        variable = await self._node(parent).add_variable(node_id(path), _name(name), ua.Variant(first, kind))
        if meaning:
            await variable.write_attribute(ua.AttributeIds.Description, ua.DataValue(ua.LocalizedText(meaning)))
        self._types[path] = kind
        return variable

    async def _set(self, values: Mapping[str, Any]) -> None:
        """None is a value that is missing, which its status then says."""
        now = datetime.now(UTC)
        for path, value in values.items():
            if path in self._values and self._values[path] == value:
                continue
            self._values[path] = value
            status = ua.StatusCode(ua.StatusCodes.BadNoData if value is None else ua.StatusCodes.Good)
            variant = ua.Variant() if value is None else ua.Variant(value, self._types[path])
            data = ua.DataValue(variant, StatusCode=status, SourceTimestamp=now, ServerTimestamp=now)
            await self._server.write_attribute_value(node_id(path), data)

    def _node(self, path: str) -> Node:
        return self._server.get_node(node_id(path))


def _name(text: str) -> ua.QualifiedName:
    return ua.QualifiedName(text, NAMESPACE)

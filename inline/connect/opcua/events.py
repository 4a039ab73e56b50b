"""An event for each result, and for each change of an alarm."""

from dataclasses import dataclass
from typing import Any, Self

from asyncua import Node, Server, ua
from asyncua.server.event_generator import EventGenerator

from inline.connect.opcua.nodes import NAMESPACE, OF_A_RESULT, Type, node_id, result_values
from inline.domain.alarm import ShownAlarm
from inline.domain.result import Result

OF_A_RESULT_EVENT = OF_A_RESULT | {"Json": Type.String}
OF_AN_ALARM_EVENT = {
    "AlarmId": Type.Int64,
    "AlarmKind": Type.String,
    "AlarmState": Type.String,
    "Action": Type.String,
    "Json": Type.String,
}
SEVERITIES = {"result": 1, "low": 200, "medium": 500, "high": 800}  # the standard's scale ends at 1000


@dataclass(frozen=True)
class Events:
    """Each is fired at the station's node and at the server's, since clients listen to either."""

    of_results: list[EventGenerator]
    of_alarms: list[EventGenerator]

    @classmethod
    async def add(cls, server: Server, station: Node) -> Self:
        async def generators(name: str, fields: dict[str, ua.VariantType]) -> list[EventGenerator]:
            kind = await server.nodes.base_event_type.add_object_type(node_id(name), ua.QualifiedName(name, NAMESPACE))
            for field, of_type in fields.items():
                empty = ua.Variant(ua.get_default_value(of_type), of_type)
                await kind.add_property(node_id(f"{name}.{field}"), ua.QualifiedName(field, NAMESPACE), empty)
            made = [await server.get_event_generator(kind, notifier) for notifier in (station, server.nodes.server)]
            for generator in made:
                generator.event.SourceNode, generator.event.SourceName = station.nodeid, "Station"
            return made

        return cls(
            await generators("ResultEventType", OF_A_RESULT_EVENT),
            await generators("AlarmEventType", OF_AN_ALARM_EVENT),
        )

    async def fire_result(self, result: Result) -> None:
        fields = result_values(result) | {"Json": result.model_dump_json(), "Severity": SEVERITIES["result"]}
        await _fire(self.of_results, fields, f"{result.verdict}: {result.reason}")

    async def fire_alarm(self, alarm: ShownAlarm) -> None:
        fields = {"AlarmId": alarm.id, "AlarmKind": alarm.kind, "AlarmState": alarm.state, "Action": alarm.action}
        fields |= {"Json": alarm.model_dump_json(), "Severity": SEVERITIES[alarm.priority]}
        await _fire(self.of_alarms, fields, alarm.cause)


async def _fire(generators: list[EventGenerator], fields: dict[str, Any], message: str) -> None:
    for generator in generators:
        for name, value in fields.items():
            setattr(generator.event, name, value)
        await generator.trigger(message=message)

"""The topics, and the JSON on each. docs/integrate/mqtt.md describes them."""

import re
import uuid
from dataclasses import dataclass
from typing import Any, Self

from inline.config.station import StationConfig
from inline.connect.mqtt.broker import Message
from inline.domain.alarm import ShownAlarm
from inline.domain.result import Origin, Result
from inline.domain.status import Status

EVER_CHANGING = {"heartbeat", "waiting", "latest_seq"}


@dataclass(frozen=True)
class Messages:
    prefix: str
    station: str
    origin: Origin

    @classmethod
    def of(cls, config: StationConfig, origin: Origin) -> Self:
        name = "-".join(re.findall(r"[^\W_]+", config.name.lower())) or "station"
        return cls((config.mqtt and config.mqtt.topic) or f"inline/{name}", config.name, origin)

    def result(self, result: Result) -> Message:
        return Message(f"{self.prefix}/results", self._id_for(result, "result") | result.to_json())

    def withheld(self, result: Result, reason: str) -> Message:
        fields = {
            "seq": result.seq,
            "time": result.time,
            "verdict": "manual",
            "reason_code": "withheld",
            "reason": reason,
        }
        return Message(f"{self.prefix}/withheld", self._id_for(result, "withheld") | fields)

    def new_alarm_body(self, alarm: ShownAlarm, time: str) -> dict[str, Any]:
        """Made once for each change and then stored, so that it keeps its id."""
        fields = {"station": self.station, "origin": self.origin, "time": time, "alarm": alarm.to_json()}
        return {"message_id": f"{self.prefix}/alarm/{uuid.uuid4()}"} | fields

    def stored_alarm(self, body: dict[str, Any]) -> Message:
        return Message(f"{self.prefix}/alarms", body)

    def online(self, status: Status) -> Message:
        return self._status({"online": True} | status.model_dump(mode="json", exclude=EVER_CHANGING))

    def offline(self) -> Message:
        return self._status({"online": False, "name": self.station})

    def _status(self, body: dict[str, Any]) -> Message:
        return Message(f"{self.prefix}/status", body, is_retained=True)

    def _id_for(self, result: Result, kind: str) -> dict[str, Any]:
        """The time keeps apart the results of two stations that were given one name."""
        return {"message_id": f"{self.prefix}/{kind}/{result.seq}/{result.time}"}

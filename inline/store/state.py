"""What a station remembers across a restart, apart from its results.

Every such value is declared here, with its type. Keys and types are part of the database's format, so changing one
takes a migration; a test holds them to that.
"""

import json
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter

from calibration.calibration import Instrument
from inline.domain.alarm import ShownAlarm
from inline.domain.record import Record
from inline.domain.renames import Renames
from inline.domain.result import Origin, PartLabel, SetupIds
from inline.store.database import Database

Value = TypeVar("Value")


@dataclass(frozen=True)
class Slot(Generic[Value]):
    key: str
    shape: TypeAdapter[Value]

    def of(self, **subject: object) -> "Slot[Value]":
        """The slot for one product or calibration."""
        return replace(self, key=self.key.format(**subject))


class ChartState(Record):
    since_seq: int  # the first result that counts towards the baseline
    seen: int  # such results so far
    cause: str | None  # of the alarm
    quiet: int  # results in control since the last one that was not
    state: dict[str, Any] | None  # the monitor's, once there is a baseline


class ChartsState(Record):
    seq: int  # the last result that was charted
    products: dict[str, ChartState]


class Readings(Record):
    """How the instrument looks in one part, or typically in several."""

    brightness: list[float]  # by band
    sharpness: list[float]  # by band, as a share of what is usual for the product
    saturated_pct: float
    unknown_pct: float
    apart_px: float


class SetupVersion(Record):
    """A setup that has been in force."""

    number: int
    time: str | None  # None if it is from before versions were kept
    who: str | None
    ids: SetupIds
    products: list[str] | None
    restored: int | None = None  # the number of the version that it brought back
    renames: Renames = Renames()


class BelievedTime(Record):
    timestamp_s: float  # the latest time that the station has come to believe
    wall_behind_for_s: float  # for so long has the wall clock been saying that it is earlier
    last_far_behind_s: float = 0  # the believed time at which it last said so by over a day


class MqttCursor(Record):
    """The broker has taken all up to these numbers."""

    result_seq: int
    withheld_seq: int


ORIGIN: Slot[Origin] = Slot("origin", TypeAdapter(Origin))
HALTED = Slot("halted", TypeAdapter(bool))
RUNNING_LABEL = Slot("running", TypeAdapter(PartLabel))
SETUP = Slot("setup", TypeAdapter(SetupIds))
EARLIER_SETUPS = Slot("earlier setups", TypeAdapter(list[SetupIds]))  # what rolling back leads to, the last first
SETUP_VERSIONS = Slot("setup versions", TypeAdapter(list[SetupVersion]))

CHARTS = Slot("charts", TypeAdapter(ChartsState))
BASELINE = Slot("baseline {product}", TypeAdapter(dict[str, Any]))

CALIBRATION_FIRST_USED = Slot("calibration {calibration}", TypeAdapter(str))
CALIBRATION_INSTRUMENT = Slot("instrument {calibration}", TypeAdapter(Instrument))
CALIBRATION_NODES = Slot("instrument {calibration} nodes", TypeAdapter(Instrument))
USUAL_READINGS: Slot[Readings | None] = Slot("vitals {calibration} {reference}", TypeAdapter(Readings | None))
# By product: each band's sharpness in each of its first parts.
FIRST_SHARPNESS = Slot("vitals {calibration} {reference} sharpness", TypeAdapter(dict[str, list[list[float]]]))

IS_A_BACKUP = Slot("is a backup", TypeAdapter(bool))  # until a station runs on it
BELIEVED_TIME = Slot("believed time", TypeAdapter(BelievedTime))
WAITING_POSTS = Slot("webhook", TypeAdapter(list[ShownAlarm]))
MQTT_CURSOR = Slot("mqtt cursor", TypeAdapter(MqttCursor))
MQTT_ALARMS = Slot("mqtt alarms", TypeAdapter(list[dict[str, Any]]))  # the messages that wait

PLC_ACKNOWLEDGED_SEQ = Slot("plc cursor", TypeAdapter(int))
PLC_USED_IDS = Slot("plc ids", TypeAdapter(list[int]))
PLC_PRODUCT = Slot("plc product", TypeAdapter(int))


class StateTable:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._first_seen: dict[str, Any] = {}

    def get(self, slot: Slot[Value]) -> Value | None:
        rows = self._database.read("SELECT value FROM facts WHERE name = ?", slot.key)
        return slot.shape.validate_python(json.loads(rows[0][0])) if rows else None

    def set(self, slot: Slot[Value], value: Value) -> None:
        with self._database.writing() as db:
            db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (slot.key, _as_json(slot, value)))

    def first_seen(self, slot: Slot[Value], value: Value) -> Value:
        """The first value that was ever given for this slot."""
        if slot.key not in self._first_seen:
            with self._database.writing() as db:
                db.execute("INSERT OR IGNORE INTO facts VALUES (?, ?)", (slot.key, _as_json(slot, value)))
            self._first_seen[slot.key] = self.get(slot)
        first: Value = self._first_seen[slot.key]
        return first


def _as_json(slot: Slot[Value], value: Value) -> str:
    return json.dumps(slot.shape.dump_python(value))

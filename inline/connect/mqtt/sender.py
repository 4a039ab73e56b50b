"""Sends to the broker, in order and on a thread of its own. Its place is stored, so no outage loses anything."""

import hashlib
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from inline.config.folder import StationFolder
from inline.config.mqtt import MqttConfig
from inline.connect.mqtt.broker import BrokerError, Connection, Message, tls_context
from inline.connect.mqtt.messages import Messages
from inline.connect.outbox import Outbox
from inline.domain.alarm import Cause, ShownAlarm
from inline.domain.clock import Clock
from inline.grading.workers import GivingWay
from inline.station.station import Station
from inline.store import Store, StoreError
from inline.store.state import MQTT_ALARMS, MQTT_CURSOR, PLC_ACKNOWLEDGED_SEQ, MqttCursor

log = logging.getLogger(__name__)

AT_ONCE = 10  # brokers take at least so many before they have answered
RETRIES_S = (1, 1, 2, 5)  # the last one goes on for ever
ALARM_AFTER_S = 60
SAVING_S = 1  # a kill repeats what was sent in so long
LAST_WORDS_S = 3
GIVING_WAY_S = 0.2


class MqttSender:
    """Make it before the station, whose start may store results and raise alarms."""

    def __init__(
        self, folder: StationFolder, config: MqttConfig, messages: Messages, store: Store, clock: Clock
    ) -> None:
        self._config = config
        self._tls = tls_context(folder, config)
        whereabouts = f"{socket.gethostname()} {folder.path.resolve()} {messages.prefix}"
        self._client_id = f"inline{hashlib.sha256(whereabouts.encode()).hexdigest()[:16]}"
        self._messages = messages
        self._store = store
        self._clock = clock
        self._alarms = Outbox(store, MQTT_ALARMS)
        latest_seq = latest.seq if (latest := store.results.latest()) else 0
        first = MqttCursor(result_seq=latest_seq, withheld_seq=latest_seq)  # what came before MQTT is not sent
        self._cursor = self._stored_cursor = store.state.first_seen(MQTT_CURSOR, first)
        self._saved_s = clock.monotonic()
        self._stopping = threading.Event()
        self._failing: tuple[float, str] | None = None  # since when, and why

    def send_alarm(self, alarm: ShownAlarm) -> None:
        self._alarms.add(self._messages.alarm_body(alarm, self._clock.stamp()))

    def causes(self) -> dict[str, Cause]:
        failing = self._failing
        if failing is None or self._clock.monotonic() - failing[0] < ALARM_AFTER_S:
            return {}
        action = "Check the broker and `[mqtt]`. The results wait at the station, and are sent once it is back."
        return {"mqtt": Cause("station", "medium", f"Nothing reaches the MQTT broker: {failing[1]}", action)}

    @contextmanager
    def running(self, station: Station) -> Iterator[None]:
        thread = threading.Thread(target=self._run, args=(station,), name="mqtt", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            thread.join(LAST_WORDS_S)  # whatever is left is sent after the restart
            self._save_the_cursor()
            self._alarms.save()

    def _run(self, station: Station) -> None:
        failures = 0
        while not self._stopping.is_set():
            try:
                self._connect_and_send(station)
            except Exception as error:
                failures = failures + 1 if self._failing else 0
                self._note(error)
                self._save_the_cursor()
                self._stopping.wait(RETRIES_S[min(failures, len(RETRIES_S) - 1)])

    def _note(self, error: Exception) -> None:
        since_s, why_before = self._failing or (self._clock.monotonic(), None)
        if str(error) != why_before:
            is_a_bug = not isinstance(error, BrokerError | StoreError)
            log.warning("nothing reaches the MQTT broker, which will be tried again: %s", error, exc_info=is_a_bug)
        self._failing = (since_s, str(error))

    def _connect_and_send(self, station: Station) -> None:
        offline = self._messages.offline()
        connection = Connection(self._config, self._tls, self._client_id, will=offline)
        try:
            last_status: Message | None = None
            while True:
                is_stopping = self._stopping.is_set()
                if (status := self._messages.online(station.status())) != last_status:
                    connection.send([last_status := status])
                has_sent = self._send_what_waits(connection, station)
                if self._failing:
                    log.info("the MQTT broker takes messages again")
                    self._failing = None
                if self._clock.monotonic() - self._saved_s >= SAVING_S:
                    self._save_the_cursor()
                if is_stopping and not has_sent:
                    break
                if not has_sent:
                    connection.idle()
            connection.send([offline])
            connection.close()
        finally:
            connection.drop()

    def _send_what_waits(self, connection: Connection, station: Station) -> bool:
        """A little of each kind, so that a long backlog of results holds up no alarm."""
        GivingWay(lambda: station.busy, GIVING_WAY_S).wait()
        if alarm := self._alarms.oldest():
            connection.send([self._messages.alarm(alarm)])
            self._alarms.forget(alarm)
        if results := self._store.results.after(self._cursor.result_seq, AT_ONCE):
            connection.send([self._messages.result(result) for result in results])
            self._cursor = self._cursor.model_copy(update={"result_seq": results[-1].seq})
        return self._send_withheld(connection) or bool(alarm or results)

    def _send_withheld(self, connection: Connection) -> bool:
        """What the PLC was told of a result is settled once it has acknowledged it."""
        cursor = self._cursor
        settled_seq = min(cursor.result_seq, self._store.state.get(PLC_ACKNOWLEDGED_SEQ) or 0)
        if settled_seq <= cursor.withheld_seq:
            return False
        withheld = self._store.results.withheld(cursor.withheld_seq, settled_seq, AT_ONCE)
        connection.send([self._messages.withheld(seq, reason) for seq, reason in withheld])
        self._cursor = cursor.model_copy(update={"withheld_seq": withheld[-1][0] if withheld else settled_seq})
        return bool(withheld)

    def _save_the_cursor(self) -> None:
        cursor, self._saved_s = self._cursor, self._clock.monotonic()
        if cursor != self._stored_cursor:
            with suppress(StoreError), self._store.transaction(synced=False):  # at worst, some messages come twice
                self._store.state.set(MQTT_CURSOR, cursor)
                self._stored_cursor = cursor

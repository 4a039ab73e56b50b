"""Sends to the broker, in order and on a thread of its own. Its place is stored, so no outage loses anything."""

import hashlib
import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import NamedTuple

from inline.config.folder import StationFolder
from inline.config.mqtt import MqttConfig
from inline.connect.mqtt.broker import BrokerError, Connection, Message, RefusedError, tls_context
from inline.connect.mqtt.messages import Messages
from inline.connect.outbox import Outbox
from inline.domain.alarm import Cause, ShownAlarm
from inline.domain.clock import Clock
from inline.grading.workers import GivingWay
from inline.station.station import Station
from inline.store import Store, StoreError
from inline.store.state import MQTT_ALARMS, MQTT_CURSOR, PLC_ACKNOWLEDGED_SEQ, MqttCursor

log = logging.getLogger(__name__)

BATCH_SIZE = 10  # brokers take at least so many before they have answered
RETRIES_S = (1, 1, 2, 5)  # the last one goes on for ever
ALARM_AFTER_S = 60
SAVING_S = 1  # a kill repeats what was sent in so long
STOPPING_S = 3
GIVING_WAY_S = 0.2


class Trouble(NamedTuple):
    why: str
    since_s: float
    retry_s: float
    failures: int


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
        self._troubles: dict[str, Trouble] = {}  # of the connection, or of one topic
        self._sent_status: Message | None = None

    def send_alarm(self, alarm: ShownAlarm) -> None:
        self._alarms.add(self._messages.new_alarm_body(alarm, self._clock.stamp()))

    def causes(self) -> dict[str, Cause]:
        now_s = self._clock.monotonic()
        lasting = [trouble for trouble in list(self._troubles.values()) if now_s - trouble.since_s >= ALARM_AFTER_S]
        if not lasting:
            return {}
        action = "Check the broker and `[mqtt]`. The messages wait at the station, and are sent once it takes them."
        return {"mqtt": Cause("station", "medium", f"Messages do not reach the MQTT broker: {lasting[-1].why}", action)}

    @contextmanager
    def running(self, station: Station) -> Iterator[None]:
        thread = threading.Thread(target=self._run, args=(station,), name="mqtt", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            thread.join(STOPPING_S)  # whatever is left is sent after the restart
            self._save_the_cursor()
            self._alarms.save()

    def _run(self, station: Station) -> None:
        offline = self._messages.offline()
        while not self._stopping.is_set():
            try:
                with closing(Connection(self._config, self._tls, self._client_id, will=offline)) as connection:
                    self._send_until_stopped(connection, station)
                    connection.send([offline])
                    connection.say_goodbye()
            except Exception as error:
                self._save_the_cursor()
                self._stopping.wait(self._note_a_failure("connection", error))

    def _send_until_stopped(self, connection: Connection, station: Station) -> None:
        """A little of each topic in turn, so that neither a backlog nor a refusal on one holds up the others."""
        self._sent_status = None
        topics = {
            "status": partial(self._send_status, connection, station),
            "alarms": partial(self._send_alarm, connection),
            "results": partial(self._send_results, connection),
            "withheld": partial(self._send_withheld, connection),
        }
        while True:
            is_stopping = self._stopping.is_set()
            GivingWay(lambda: station.busy, GIVING_WAY_S).wait()
            have_sent = [self._attempt(topic, send) for topic, send in topics.items()]
            self._note_a_success("connection")
            if self._clock.monotonic() - self._saved_s >= SAVING_S:
                self._save_the_cursor()
            if any(have_sent):
                continue
            if is_stopping:
                return
            connection.idle()

    def _attempt(self, topic: str, send: Callable[[], bool]) -> bool:
        if (trouble := self._troubles.get(topic)) and self._clock.monotonic() < trouble.retry_s:
            return False
        try:
            has_sent = send()
        except RefusedError as error:
            self._note_a_failure(topic, error)
            return False
        self._note_a_success(topic)
        return has_sent

    def _note_a_failure(self, subject: str, error: Exception) -> float:
        """Gives how long to wait before the next try."""
        now_s = self._clock.monotonic()
        before = self._troubles.get(subject, Trouble("", now_s, now_s, 0))
        if str(error) != before.why:
            is_a_bug = not isinstance(error, BrokerError | StoreError)
            log.warning("messages do not reach the MQTT broker, and will be tried again: %s", error, exc_info=is_a_bug)
        wait_s = RETRIES_S[min(before.failures, len(RETRIES_S) - 1)]
        self._troubles[subject] = Trouble(str(error), before.since_s, now_s + wait_s, before.failures + 1)
        return wait_s

    def _note_a_success(self, subject: str) -> None:
        if self._troubles.pop(subject, None) and not self._troubles:
            log.info("the MQTT broker takes messages again")

    # Each of these tells whether it has sent anything.

    def _send_status(self, connection: Connection, station: Station) -> bool:
        status = self._messages.online(station.status())
        if status == self._sent_status:
            return False
        connection.send([status])
        self._sent_status = status
        return True

    def _send_alarm(self, connection: Connection) -> bool:
        if body := self._alarms.oldest():
            connection.send([self._messages.stored_alarm(body)])
            self._alarms.forget(body)
        return bool(body)

    def _send_results(self, connection: Connection) -> bool:
        if results := self._store.results.after(self._cursor.result_seq, BATCH_SIZE):
            connection.send([self._messages.result(result) for result in results])
            self._cursor = self._cursor.model_copy(update={"result_seq": results[-1].seq})
        return bool(results)

    def _send_withheld(self, connection: Connection) -> bool:
        """What the PLC was told of a result is settled once it has acknowledged it."""
        cursor = self._cursor
        settled_seq = min(cursor.result_seq, self._store.state.get(PLC_ACKNOWLEDGED_SEQ) or 0)
        if settled_seq <= cursor.withheld_seq:
            return False
        withheld = self._store.results.withheld(cursor.withheld_seq, settled_seq, BATCH_SIZE)
        results = [(self._store.results.get(seq), reason) for seq, reason in withheld]
        connection.send([self._messages.withheld(result, reason) for result, reason in results if result])
        self._cursor = cursor.model_copy(update={"withheld_seq": withheld[-1][0] if withheld else settled_seq})
        return bool(withheld)

    def _save_the_cursor(self) -> None:
        cursor, self._saved_s = self._cursor, self._clock.monotonic()
        if cursor != self._stored_cursor:
            with suppress(StoreError), self._store.transaction(synced=False):  # at worst, some messages come twice
                self._store.state.set(MQTT_CURSOR, cursor)
                self._stored_cursor = cursor

"""One connection to the broker. paho-mqtt speaks the protocol, and the caller decides what to send again."""

import json
import ssl
import time
import uuid
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from inline.config.folder import StationFolder
from inline.config.mqtt import MqttConfig

AT_LEAST_ONCE = 1
KEEPALIVE_S = 20
ANSWER_S = 15
LOOP_S = 0.1
CLOSED = "it closed the connection"


class BrokerError(Exception):
    """Why the broker cannot be reached, or does not take a message."""


class RefusedError(BrokerError):
    """The connection still stands."""


class Message(NamedTuple):
    topic: str
    body: dict[str, Any]
    is_retained: bool = False


def tls_context(folder: StationFolder, config: MqttConfig) -> ssl.SSLContext | None:
    if not config.uses_tls:
        return None
    try:
        context = ssl.create_default_context(cafile=config.ca_certificate and folder.file(config.ca_certificate))
    except OSError:
        raise folder.mistake(f"`mqtt.ca_certificate`, {config.ca_certificate}, is missing or no PEM file") from None
    if config.certificate and config.key:
        try:
            context.load_cert_chain(folder.file(config.certificate), folder.file(config.key), password="")
        except OSError:
            files = f"{config.certificate} and {config.key}"
            raise folder.mistake(
                f"{files} must be PEM files, of a certificate and its key without a password"
            ) from None
    return context


class Connection:
    """It has no thread of its own, so its user calls `idle` whenever there is nothing to send."""

    def __init__(
        self, config: MqttConfig, tls: ssl.SSLContext | None, client_id: str | None = None, will: Message | None = None
    ) -> None:
        """A client of the same id that the broker still holds for connected is taken over."""
        protocol = MQTTv5 if config.version == "5" else MQTTv311
        client = Client(CallbackAPIVersion.VERSION2, client_id or uuid.uuid4().hex[:20], protocol=protocol)
        self._client = client
        self._answers: dict[int | None, ReasonCode] = {}  # by the number of the message; None is the connection
        client.on_connect = lambda _client, _data, _flags, code, _properties: self._answers.update({None: code})
        client.on_publish = lambda _client, _data, number, code, _properties: self._answers.update({number: code})
        if tls:
            client.tls_set_context(tls)
        if config.username:
            client.username_pw_set(config.username, config.password.get_secret_value() if config.password else None)
        if will:
            client.will_set(will.topic, json.dumps(will.body), AT_LEAST_ONCE, will.is_retained)
        try:
            client.connect(config.host, config.broker_port, KEEPALIVE_S)
            self._await({None: "the connection"})
        except (OSError, UnicodeError, BrokerError) as error:
            self.close()
            raise BrokerError(_with_a_hint(error, tls)) from None

    def send(self, messages: Sequence[Message]) -> None:
        """Returns once the broker has taken them all."""
        subjects: dict[int | None, str] = {}
        for message in messages:
            info = self._client.publish(message.topic, json.dumps(message.body), AT_LEAST_ONCE, message.is_retained)
            subjects[info.mid] = f"a message on {message.topic}"
        self._await(subjects)

    def idle(self) -> None:
        self._loop_until(lambda: False, LOOP_S)

    def say_goodbye(self) -> None:
        """The broker then does not publish the will."""
        self._client.disconnect()

    def close(self) -> None:
        if sock := self._client.socket():
            sock.close()

    def _await(self, subjects: dict[int | None, str]) -> None:
        """`subjects` says what each number of `_answers` stands for."""

        def is_settled() -> bool:
            return all(number in self._answers for number in subjects)

        if not self._loop_until(is_settled, ANSWER_S):
            raise BrokerError(f"it did not answer within {ANSWER_S} s")
        codes = {number: self._answers.pop(number) for number in subjects}
        for number, code in codes.items():
            if code.is_failure:
                raise RefusedError(f"it refused {subjects[number]}: {code}")

    def _loop_until(self, is_done: Callable[[], bool], seconds: float) -> bool:
        give_up_s = time.monotonic() + seconds
        while not is_done() and (left_s := give_up_s - time.monotonic()) > 0:
            if self._client.loop(min(left_s, LOOP_S)) and not is_done():
                raise BrokerError(CLOSED)
        return is_done()


def _with_a_hint(error: Exception, tls: ssl.SSLContext | None) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message}); check `mqtt.ca_certificate` and `mqtt.host`"
    if isinstance(error, TimeoutError):
        return "it does not answer"
    if tls and isinstance(error, ssl.SSLError | ConnectionResetError):
        return "TLS failed; if the broker has none on that port, set `mqtt.tls = false`"
    if str(error) == CLOSED:
        return f"{CLOSED}; it may want {'a `mqtt.certificate`' if tls else 'TLS'}, or another `mqtt.version`"
    return str(getattr(error, "strerror", None) or error)

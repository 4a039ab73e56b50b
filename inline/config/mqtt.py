"""The table [mqtt] of station.toml."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, SecretStr, model_validator

from inline.domain.addresses import is_loopback
from inline.domain.section import Section

TOPIC_LEVEL = r"[^/#+$\x00-\x1f]+"


class MqttConfig(Section):
    """With this table, results, alarms and the status are sent to an [MQTT broker](../integrate/mqtt.md)."""

    host: str = Field(max_length=253)
    """The broker's name or address, without `mqtt://`."""
    port: int | None = Field(None, ge=1, le=65535)
    """By default 8883 with TLS, and 1883 without."""
    topic: str | None = Field(None, max_length=200)
    """What all its topics start with. By default `inline/` and the station's name, such as `inline/line-1`."""
    tls: bool | None = None
    """By default it is on, unless the broker is on this machine and no certificate is named."""
    ca_certificate: str | None = None
    """A PEM file with the authority that signed the broker's certificate. By default the system's authorities."""
    certificate: str | None = None
    """A PEM file by which the station proves who it is, if the broker asks for one."""
    key: str | None = None
    """That certificate's private key, as a PEM file."""
    username: str | None = None
    """The station's account at the broker."""
    password: SecretStr | None = None
    """That account's password."""
    version: Annotated[Literal["5", "3.1.1"], BeforeValidator(str)] = "5"
    """Of the protocol. A broker of 3.1.1 cannot say that it has refused a message, which is then lost."""

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        if bool(self.certificate) != bool(self.key):
            raise ValueError("give both `certificate` and `key`")
        if self.tls is False and (self.ca_certificate or self.certificate):
            raise ValueError("certificates need TLS, so leave out `tls = false`")
        if self.password and not self.username:
            raise ValueError("a `password` needs a `username`")
        if not re.fullmatch(r"[\w.:-]+", self.host) or self.host.count(":") == 1:
            raise ValueError("`host` is the broker's name or address alone, without `mqtt://`, a user or the `port`")
        if self.topic is not None and not re.fullmatch(f"{TOPIC_LEVEL}(/{TOPIC_LEVEL})*", self.topic):
            raise ValueError("`topic` is names with a slash between them, such as `plant/line1`, without #, + or $")
        return self

    @property
    def uses_tls(self) -> bool:
        is_local = self.host == "localhost" or is_loopback(self.host)
        return bool(self.ca_certificate or self.certificate or not is_local) if self.tls is None else self.tls

    @property
    def broker_port(self) -> int:
        return self.port or (8883 if self.uses_tls else 1883)

"""The table [plc] of station.toml."""

from ipaddress import IPv4Address
from typing import Annotated, Literal, Self

from pydantic import Field, IPvAnyAddress, IPvAnyNetwork, model_validator

from inline.domain.names import folded
from inline.domain.section import Section

SLOTS = 16
LARGEST_DINT = 2**31 - 1

Transport = Literal["rest", "modbus"]


class ModbusConfig(Section):
    host: IPvAnyAddress = IPv4Address("127.0.0.1")
    port: int = Field(5020, ge=0, le=65535)  # 502 needs a privilege that the service lacks
    clients: list[IPvAnyNetwork] = []

    @model_validator(mode="after")
    def _knows_its_clients(self) -> Self:
        if not (self.host.is_loopback or self.clients):
            raise ValueError("Modbus has no credentials, so beyond loopback list the PLC's address in `clients`")
        return self


class SlotConfig(Section):
    slot: int = Field(ge=1, le=SLOTS)
    scale: float = Field(100, gt=0)


class PlcConfig(Section):
    acknowledge: Transport | None = None
    queue_depth: int = Field(1000, ge=1, le=5000)
    testing: bool = False
    products: dict[str, Annotated[int, Field(ge=1, le=LARGEST_DINT)]] = {}
    measurements: dict[str, SlotConfig] = {}
    modbus: ModbusConfig | None = None

    @model_validator(mode="after")
    def _is_unambiguous(self) -> Self:
        if self.acknowledge == "modbus" and not self.modbus:
            raise ValueError('`acknowledge = "modbus"` needs the table `[plc.modbus]`')
        if not len(self.products) == len(set(self.products.values())) == len(set(map(folded, self.products))):
            raise ValueError("two `products` have the same name or number")
        if len({each.slot for each in self.measurements.values()}) < len(self.measurements):
            raise ValueError("two `measurements` have the same `slot`")
        return self

    @property
    def acknowledger(self) -> Transport:
        return self.acknowledge or ("modbus" if self.modbus else "rest")

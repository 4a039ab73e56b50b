"""The table [plc] of station.toml."""

from ipaddress import IPv4Address
from typing import Annotated, Literal, Self

from pydantic import Field, IPvAnyAddress, IPvAnyNetwork, model_validator

from inline.domain.names import folded
from inline.domain.renames import Renames
from inline.domain.section import Section

SLOTS = 16
LARGEST_DINT = 2**31 - 1

Transport = Literal["rest", "modbus"]


class ModbusConfig(Section):
    """With this table, the handshake is served over Modbus TCP too."""

    host: IPvAnyAddress = IPv4Address("127.0.0.1")
    """The address to listen on."""
    port: int = Field(5020, ge=0, le=65535)
    """The usual 502 needs a privilege that the service lacks."""
    clients: list[IPvAnyNetwork] = []
    """The only addresses or networks that are served. Beyond loopback they must be listed."""

    @model_validator(mode="after")
    def _knows_its_clients(self) -> Self:
        if not (self.host.is_loopback or self.clients):
            raise ValueError("Modbus has no credentials, so beyond loopback list the PLC's address in `clients`")
        return self


class SlotConfig(Section):
    """Sends the measurement NAME to the PLC, such as `fat_pct = { slot = 1, scale = 100 }`."""

    slot: int = Field(ge=1, le=SLOTS)
    """Which of `value_1` to `value_16` holds it."""
    scale: float = Field(100, gt=0)
    """It is multiplied by this, and rounded."""


class PlcConfig(Section):
    """The handshake with the PLC that owns the diverter."""

    acknowledge: Transport | None = None
    """The one transport that may acknowledge results. By default Modbus where it is on, or else REST."""
    queue_depth: int = Field(1000, ge=1, le=5000)
    """How many results may wait for the PLC's acknowledgement."""
    testing: bool = False
    """If true, simulated and replayed parts can read as pass."""
    gives_ids: bool | None = None
    """Whether a box without the PLC's id is `manual`. By default it is once the PLC has ever given one."""
    plain_http: list[IPvAnyNetwork] = []
    """Addresses of PLCs that cannot speak TLS, and may use the REST API without it."""
    products: dict[str, Annotated[int, Field(ge=1, le=LARGEST_DINT)]] = {}
    """The PLC's number for each product, such as `{ "lean trim" = 1 }`."""
    measurements: dict[str, SlotConfig] = {}
    modbus: ModbusConfig | None = None

    @model_validator(mode="after")
    def _is_unambiguous(self) -> Self:
        if self.acknowledge == "modbus" and not self.modbus:
            raise ValueError('`acknowledge = "modbus"` needs the table `[plc.modbus]`')
        names, numbers = set(map(folded, self.products)), set(self.products.values())
        if min(len(names), len(numbers)) < len(self.products):
            raise ValueError("two `products` have the same name or number")
        if len({place.slot for place in self.measurements.values()}) < len(self.measurements):
            raise ValueError("two `measurements` have the same `slot`")
        return self

    def renamed(self, renames: Renames) -> Self:
        names = {
            "products": renames.by_product(self.products),
            "measurements": renames.by_measurement(self.measurements),
        }
        return self.model_copy(update=names)

    def with_names_of(self, other: Self) -> Self:
        return self.model_copy(update={"products": other.products, "measurements": other.measurements})

    @property
    def acknowledger(self) -> Transport:
        return self.acknowledge or ("modbus" if self.modbus else "rest")

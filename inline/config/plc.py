"""The table [plc] of station.toml."""

from ipaddress import IPv4Address
from typing import Annotated, Literal, Self

from pydantic import Field, IPvAnyAddress, IPvAnyNetwork, model_validator

from inline.domain.names import folded
from inline.domain.renames import Renames
from inline.domain.section import Section

SLOTS = 16
LARGEST_DINT = 2**31 - 1

Transport = Literal["rest", "modbus", "opcua"]


class ModbusConfig(Section):
    """With this table, the handshake is served over Modbus TCP too."""

    host: IPvAnyAddress = IPv4Address("127.0.0.1")
    """The address to listen on."""
    port: int = Field(5020, ge=0, le=65535)
    """The usual 502 needs a privilege that the service lacks."""
    clients: list[IPvAnyNetwork] = []
    """The only addresses or networks that are served. Beyond loopback they must be listed."""
    word_order: Literal["high_first", "low_first"] = "high_first"
    """Which half of a 32-bit field is in its first register. If `test_word` reads 16#03040102, change this."""

    @model_validator(mode="after")
    def _knows_its_clients(self) -> Self:
        if not (self.host.is_loopback or self.clients):
            raise ValueError("Modbus has no credentials, so beyond loopback list the PLC's address in `clients`")
        return self


class OpcUaConfig(Section):
    """With this table, the handshake and the results are served over [OPC UA](../integrate/opcua.md) too."""

    host: IPvAnyAddress = IPv4Address("127.0.0.1")
    """The address to listen on."""
    port: int = Field(4840, ge=0, le=65535)
    """With 0, a free one is picked."""
    anonymous_read: bool = False
    """If true, anyone who can reach the port may read without an account. Writing always needs one."""
    unencrypted: bool = False
    """If true, a client may also connect with the security policy None, and anyone on the way can alter a verdict."""
    certificate: str | None = None
    """A PEM file with the plant's certificate for this server. Without one, the station makes its own."""
    key: str | None = None
    """That certificate's private key, as a PEM file."""

    @model_validator(mode="after")
    def _has_both_or_neither(self) -> Self:
        if bool(self.certificate) != bool(self.key):
            raise ValueError("give both `certificate` and `key`")
        return self


class GateConfig(Section):
    """With this table, the station is held to a [timing budget](../integrate/gate.md)."""

    distance_mm: float = Field(gt=0, le=1_000_000)
    """The least that the belt runs from a box's trigger to the PLC's decision on it."""
    belt_mm_s: float = Field(gt=0, le=20_000)
    """The belt's highest speed."""
    capture_ms: float = Field(100, ge=0)
    """From the trigger to the last frame's arrival."""
    poll_ms: float = Field(20, ge=0)
    """From one of the PLC's reads to the next. For a subscription, its publishing interval and 20 ms."""

    @property
    def travel_ms(self) -> float:
        return 1000 * self.distance_mm / self.belt_mm_s


class SlotConfig(Section):
    """Sends the measurement NAME to the PLC, such as `fat_pct = { slot = 1, scale = 100 }`."""

    slot: int = Field(ge=1, le=SLOTS)
    """Which of `value_1` to `value_16` holds it."""
    scale: float = Field(100, gt=0)
    """It is multiplied by this, and rounded."""
    type: Literal["integer", "float"] = "integer"
    """With "float", its Modbus registers hold a `REAL`, unscaled. Over REST and OPC UA the slot stays an integer."""


class PlcConfig(Section):
    """The handshake with the PLC that owns the diverter."""

    acknowledge: Transport | None = None
    """The one transport that may acknowledge results. By default the first that is on of Modbus, OPC UA and REST."""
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
    opcua: OpcUaConfig | None = None
    gate: GateConfig | None = None

    @model_validator(mode="after")
    def _is_unambiguous(self) -> Self:
        if self.acknowledge and self.acknowledge not in self._transports:
            raise ValueError(f'`acknowledge = "{self.acknowledge}"` needs the table `[plc.{self.acknowledge}]`')
        if self.modbus and self.opcua and self.modbus.port == self.opcua.port != 0:
            raise ValueError("Modbus and OPC UA need a port each")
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
        return self.acknowledge or self._transports[0]

    @property
    def _transports(self) -> list[Transport]:
        is_on: dict[Transport, object] = {"modbus": self.modbus, "opcua": self.opcua, "rest": True}
        return [transport for transport, table in is_on.items() if table]

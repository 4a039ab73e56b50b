"""What the server's process and the station tell each other. The server asks, one request at a time."""

from dataclasses import dataclass
from pathlib import Path

from inline.config.plc import OpcUaConfig
from inline.connect.opcua.identity import Identity
from inline.connect.plc.fields import Reply
from inline.domain.alarm import ShownAlarm
from inline.domain.result import Result
from inline.domain.status import Status


@dataclass(frozen=True)
class Start:
    """The station's first message. The server answers with its port, or with why it cannot start."""

    database: Path
    config: OpcUaConfig
    name: str
    identity: Identity


@dataclass(frozen=True, kw_only=True)
class Read:
    may_acknowledge: bool = False  # whoever reads gets the verdict, and may write
    is_surely_the_plc: bool = False


@dataclass(frozen=True)
class Write:
    inputs: dict[str, int]
    arrived_s: float  # the monotonic clock is the same for all processes
    who: str
    connection: str


@dataclass(frozen=True)
class Fields:
    """The answer to a `Read` or a `Write`."""

    reply: Reply
    inputs: dict[str, int]


@dataclass(frozen=True)
class AskForNews:
    pass


@dataclass(frozen=True)
class News:
    status: Status
    measurement_names: list[str]
    events: list[Result | ShownAlarm]  # since the last time


Request = Read | Write | AskForNews

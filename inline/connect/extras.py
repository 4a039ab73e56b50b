"""The libraries that a station needs only for some tables of its station.toml."""

from importlib.util import find_spec

from inline.config.station import StationConfig
from inline.errors import UserError


def check_extras(config: StationConfig) -> None:
    for table, keys, module, extra in (
        ("plc.opcua", config.plc.opcua, "asyncua", "opcua"),
        ("mqtt", config.mqtt, "paho", "mqtt"),
    ):
        if keys and not find_spec(module):
            raise UserError(f"`[{table}]` needs {module}. Install inline with its extra `{extra}`.")

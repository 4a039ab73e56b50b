"""The table `[cameras.nodes]`, which sets a camera's GenICam nodes by name."""

import math
import re
from typing import Annotated, Any

from pydantic import BeforeValidator

from drivers.camera import NodeValue

# How frames travel, and when they are taken. Any other node may change the counts.
_WITHOUT_EFFECT_ON_COUNTS = ("Gev", "Stream", "DeviceLink", "DeviceUserID", "Ptp", "Action", "TriggerDelay")
# Nodes that would undo what the station relies on, and why each is refused.
_REFUSED = {
    **dict.fromkeys(
        ("ExposureTime", "ExposureTimeAbs", "ExposureTimeRaw", "ExposureMode"),
        "the key `exposure_us` sets the exposure, and a calibration adjusts it",
    ),
    **dict.fromkeys(
        ("TriggerMode", "TriggerSource", "TriggerActivation", "AcquisitionMode", "AcquisitionFrameRateEnable"),
        "`[trigger]` decides when a frame is taken",
    ),
    **dict.fromkeys(("DeviceReset", "UserSetSave"), "it would run each time the camera connects"),
}
_MUST_BE_OFF = ("ExposureAuto", "GainAuto", "BlackLevelAuto", "BalanceWhiteAuto", "SequencerMode", "SequenceEnable")


def changes_counts(path: str) -> bool:
    return not path.rpartition(".")[2].startswith(_WITHOUT_EFFECT_ON_COUNTS)


def _by_path(table: Any, prefix: str = "") -> dict[str, NodeValue]:
    """TOML reads LineSelector.Line2.LineInverter as tables in tables. This gives it back as one key."""
    if not isinstance(table, dict):
        raise ValueError("it should be a table of nodes, such as { BlackLevel = 4 }")
    values: dict[str, NodeValue] = {}
    for name, value in table.items():
        path = f"{prefix}{name}"
        values |= _by_path(value, f"{path}.") if isinstance(value, dict) else {path: _checked(path, value)}
    return values


def _checked(path: str, value: Any) -> NodeValue:
    if not re.fullmatch(r"(\w+\.\w+\.)*\w+", path, re.ASCII):
        raise ValueError(f"{path!r} is no node. Write a name such as BlackLevel, or LineSelector.Line2.LineInverter")
    if not isinstance(value, NodeValue) or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError(f"{path} should be one number, true or false, or a text in quotes")
    node = path.rpartition(".")[2]
    if node in _REFUSED:
        raise ValueError(f"{node} cannot be set here, because {_REFUSED[node]}")
    if node in _MUST_BE_OFF and value not in ("Off", False):
        raise ValueError(f"{node} must stay off, or the counts change from part to part")
    return value


NodeTable = Annotated[dict[str, NodeValue], BeforeValidator(_by_path)]

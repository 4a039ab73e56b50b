"""A camera's output lines, which switch lights or trigger their controller."""

from contextlib import suppress

from drivers.camera import DeviceError, NodeValue
from drivers.genicam.nodes import Nodes


def set_strobe(nodes: Nodes, line: str, on: bool) -> None:
    """Make the line follow the exposure, or hold it low."""
    if line == nodes.get("TriggerSource"):
        raise DeviceError(f"Camera {nodes.serial} is triggered on {line}. Wire the lights to another strobe_line.")
    if nodes.has("SyncOutSelector"):
        _set_sync_out(nodes, line, on)
        return
    nodes.set("strobe_line", "LineSelector", line)
    with suppress(DeviceError):  # a fixed input may take the value and not keep it
        nodes.prefer("LineMode", "Output")
    if nodes.get("LineMode") == "Input" or not nodes.has("LineSource"):
        others = ", ".join(name for name in nodes.choices("LineSelector") if name != line)
        raise DeviceError(
            f"Camera {nodes.serial} cannot take strobe_line = {line}, which is an input. Its other lines are {others}."
        )
    source = "ExposureActive" if on else "Off"
    sources = nodes.choices("LineSource")
    if not on and source not in sources:  # an ace holds a line low through the user output of the same number
        own_output = f"UserOutput{line[-1]}"
        source = own_output if own_output in sources else "UserOutput"
        nodes.prefer("UserOutputSelector", own_output)
        nodes.set(f"the level of {line}", "UserOutputValue", False)
    nodes.set(f"the source of {line}", "LineSource", source)


def polarity(nodes: Nodes, line: str) -> dict[str, NodeValue]:
    """The output's inverter, by its path. It decides when the light is on, so a calibration depends on it."""
    for selector, inverter in ("SyncOutSelector", "SyncOutPolarity"), ("LineSelector", "LineInverter"):
        if nodes.prefer(selector, line) and nodes.has(inverter):
            return {f"{selector}.{line}.{inverter}": nodes.get(inverter)}
    return {}


def _set_sync_out(nodes: Nodes, line: str, on: bool) -> None:
    """The outputs of Allied Vision's GigE cameras."""
    nodes.set("strobe_line", "SyncOutSelector", line)
    if not on:
        own_bit = 1 << (int(line.removeprefix("SyncOut")) - 1)
        nodes.set(f"the level of {line}", "SyncOutLevels", nodes.get("SyncOutLevels") & ~own_bit)
    nodes.set(f"the source of {line}", "SyncOutSource", "Exposing" if on else "GPO")

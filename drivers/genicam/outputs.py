"""A camera's output lines, which switch lights or trigger their controller."""

from drivers.camera import DeviceError
from drivers.genicam.nodes import Nodes


def set_strobe(nodes: Nodes, line: str, on: bool) -> None:
    """Make the line follow the exposure, or hold it low."""
    if line == nodes.get("TriggerSource"):
        raise DeviceError(f"Camera {nodes.serial} is triggered on {line}. Wire the lights to another strobe_line.")
    if nodes.has("SyncOutSelector"):
        _set_sync_out(nodes, line, on)
        return
    nodes.set("strobe_line", "LineSelector", line)
    nodes.prefer("LineMode", "Output")
    if nodes.get("LineMode") == "Input" or not nodes.has("LineSource"):
        raise DeviceError(
            f"Camera {nodes.serial} cannot take strobe_line = {line}, which is an input. Wire the lights to an output."
        )
    source = "ExposureActive" if on else "Off"
    sources = nodes.choices("LineSource")
    if not on and source not in sources:  # an ace holds a line low through the user output of the same number
        own_output = f"UserOutput{line[-1]}"
        source = own_output if own_output in sources else "UserOutput"
        nodes.prefer("UserOutputSelector", own_output)
        nodes.set(f"the level of {line}", "UserOutputValue", False)
    nodes.set(f"the source of {line}", "LineSource", source)


def _set_sync_out(nodes: Nodes, line: str, on: bool) -> None:
    """The outputs of Allied Vision's GigE cameras."""
    nodes.set("strobe_line", "SyncOutSelector", line)
    if not on:
        own_bit = 1 << (int(line.removeprefix("SyncOut")) - 1)
        nodes.set(f"the level of {line}", "SyncOutLevels", nodes.get("SyncOutLevels") & ~own_bit)
    nodes.set(f"the source of {line}", "SyncOutSource", "Exposing" if on else "GPO")

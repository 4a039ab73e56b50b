"""Makes a camera wait for its trigger, counts the photo-eye's pulses, and triggers by software."""

import math
from dataclasses import dataclass

from drivers.camera import Action, DeviceError, Trigger
from drivers.genicam.nodes import Nodes

# The best first. A Hikrobot has only the third and a Basler pilot only the last, and there each exposes one frame.
_SELECTORS = ("FrameStart", "ExposureStart", "FrameBurstStart", "AcquisitionStart")
_INPUT_FILTER_US = "BslInputFilterTime LineDebouncerTime LineDebouncerTimeAbs LineFilterWidth"


@dataclass(frozen=True)
class _LineReading:
    pulses: int | None  # None on a camera without a counter
    is_past_the_edge: bool | None  # None on one that cannot show its line's level


class Triggering:
    """Making it sets the camera up."""

    def __init__(self, nodes: Nodes, trigger: Trigger) -> None:
        self._nodes = nodes
        self._trigger = trigger
        self._source = {"line": trigger.line, "action": "Action1", "software": "Software"}[trigger.source]
        self._edge = f"{trigger.edge.title()}Edge"
        self._selector = self._choose_selector()
        self._counter: str | None = None
        self._last_reading: _LineReading | None = None
        self.counter_chunk: str | None = None  # the chunk node that counts pulses
        if trigger.action:
            self._set_action_keys(trigger.action)
        if trigger.source == "line":
            self._make_the_line_an_input()
        self._arm()
        if trigger.source == "line":
            if nodes.has("TriggerActivation") or trigger.edge != "rising":
                nodes.set("trigger.edge", "TriggerActivation", self._edge)
            self._filter_the_line()
            self._counter = self._count_pulses()
            self.counter_chunk = self._send_the_count_with_each_frame()

    def select(self) -> None:
        """Make the trigger's nodes be about ours."""
        if self._selector:
            self._nodes.set("trigger", "TriggerSelector", self._selector)

    def forget_the_line(self) -> None:
        """The photo-eye has exposed a frame, so the pulses up to here are accounted for."""
        self._last_reading = None

    def fire(self) -> bool:
        """Trigger once by software, and say whether the photo-eye has fired unheard since the last such trigger."""
        nodes = self._nodes
        if self._source == "Software":
            nodes.execute("TriggerSoftware")
            return False
        if not nodes.is_writable("TriggerSource"):
            raise DeviceError(
                f"Camera {nodes.serial} locks its trigger source while it runs, so it takes no software trigger "
                f'beside {self._source}. Set trigger.source to "software".'
            )
        before = self._last_reading or self._read_the_line()  # a busy camera ignores a pulse between two triggers too
        nodes.set("trigger.source", "TriggerSource", "Software")
        try:
            nodes.execute("TriggerSoftware")
        finally:
            nodes.set("trigger.source", "TriggerSource", self._source)
        after = self._last_reading = self._read_the_line()
        crossed_the_edge = (before.is_past_the_edge, after.is_past_the_edge) == (False, True)
        return crossed_the_edge or after.pulses != before.pulses

    def _choose_selector(self) -> str | None:
        offered = self._nodes.choices("TriggerSelector")
        selector = next((name for name in _SELECTORS if name in offered), None)
        if offered and selector is None:
            raise DeviceError(
                f"Camera {self._nodes.serial} has no trigger that starts a frame, only {', '.join(offered)}. "
                "Use an area-scan camera."
            )
        return selector

    def _arm(self) -> None:
        nodes = self._nodes
        nodes.prefer("AcquisitionMode", "Continuous")
        nodes.prefer("AcquisitionFrameRateEnable", False)  # a rate limit would swallow triggers
        for selector in nodes.choices("TriggerSelector"):  # any other trigger left on would gate ours
            nodes.prefer("TriggerSelector", selector)
            nodes.prefer("TriggerMode", "Off")
        self.select()
        nodes.prefer("TriggerMode", "Off")
        nodes.prefer("TriggerSource", self._source)  # FLIR takes it only while the mode is off, and others only on
        nodes.set("trigger mode", "TriggerMode", "On")
        nodes.set("trigger.line" if self._trigger.source == "line" else "trigger.source", "TriggerSource", self._source)
        if self._selector in ("FrameBurstStart", "AcquisitionStart"):
            nodes.prefer("AcquisitionBurstFrameCount AcquisitionFrameCount", 1)

    def _set_action_keys(self, action: Action) -> None:
        nodes = self._nodes
        if not (nodes.has("ActionDeviceKey") and nodes.has("PtpEnable GevIEEE1588")):
            raise DeviceError(
                f'Camera {nodes.serial} takes no scheduled action commands. Set trigger.source to "line" or "software".'
            )
        nodes.set("trigger.action.device_key", "ActionDeviceKey", action.device_key)
        nodes.prefer("ActionSelector", 1)
        nodes.set("trigger.action.group_key", "ActionGroupKey", action.group_key)
        nodes.set("trigger.action.group_mask", "ActionGroupMask", action.group_mask)
        nodes.set("PTP for action triggers", "PtpEnable GevIEEE1588", True)

    def _make_the_line_an_input(self) -> None:
        nodes, line = self._nodes, self._trigger.line
        if nodes.prefer("LineSelector", line) and nodes.has("LineMode") and not nodes.prefer("LineMode", "Input"):
            lines = nodes.choices("LineSelector")
            inputs = [name for name in lines if nodes.prefer("LineSelector", name) and self._can_be_an_input()]
            raise DeviceError(
                f"Camera {nodes.serial} cannot take trigger.line = {line}, which is an output. "
                f"Wire the photo-eye to one of {', '.join(inputs)}, and name that."
            )

    def _can_be_an_input(self) -> bool:
        nodes = self._nodes
        return nodes.get("LineMode") == "Input" or (
            nodes.is_writable("LineMode") and "Input" in nodes.choices("LineMode")
        )

    def _filter_the_line(self) -> None:
        nodes, filter_us = self._nodes, self._trigger.filter_us
        if filter_us is None:
            return
        if nodes.prefer("SyncInSelector", self._trigger.line.replace("Line", "SyncIn")):  # Allied Vision's GigE
            nodes.set("trigger.filter_us, in ns,", "SyncInGlitchFilter", round(1000 * filter_us))
        elif filter_us or nodes.has(_INPUT_FILTER_US):
            nodes.prefer("LineInputFilterSelector", "Deglitch")  # FLIR's other filter is a dead time after an edge
            nodes.set("trigger.filter_us", _INPUT_FILTER_US, filter_us)

    def _count_pulses(self) -> str | None:
        """Set a counter on the line, and return its name."""
        nodes = self._nodes
        if not (nodes.prefer("CounterSelector", "Counter1") and nodes.prefer("CounterEventSource", self._trigger.line)):
            return None
        nodes.prefer("CounterEventActivation", self._edge)
        nodes.prefer("CounterResetSource", "Off")
        nodes.prefer("CounterTriggerSource", "Off")  # then a reset starts it
        if nodes.is_writable("CounterDuration"):  # at which it would stop
            nodes.prefer("CounterDuration", nodes.nearest("CounterDuration", math.inf))
        if nodes.has("CounterReset"):
            nodes.execute("CounterReset")
        return "Counter1"

    def _send_the_count_with_each_frame(self) -> str | None:
        nodes = self._nodes
        if not nodes.prefer("ChunkModeActive", True):  # an ace shows its ChunkSelector only afterwards
            return None
        if nodes.prefer("ChunkSelector", "Triggerinputcounter"):
            chunk = "ChunkTriggerinputcounter"
        elif self._counter and nodes.prefer("ChunkSelector", "CounterValue"):
            nodes.prefer("ChunkCounterSelector", self._counter)
            chunk = "ChunkCounterValue"
        else:
            nodes.prefer("ChunkModeActive", False)
            return None
        return chunk if nodes.prefer("ChunkEnable", True) else None

    def _read_the_line(self) -> _LineReading:
        nodes, line = self._nodes, self._trigger.line
        if self._trigger.source != "line":
            return _LineReading(None, None)
        pulses = nodes.get("CounterValue") if self._counter and nodes.prefer("CounterSelector", self._counter) else None
        is_high = None
        if nodes.prefer("LineSelector", line):
            is_high = nodes.get("LineStatus")
        elif (levels := nodes.get("SyncInLevels")) is not None:  # one bit a line, from Line1
            is_high = bool(levels >> (int(line.removeprefix("Line")) - 1) & 1)
        return _LineReading(pulses, None if is_high is None else is_high == (self._trigger.edge == "rising"))

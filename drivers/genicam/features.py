"""What the station asks of a GenICam camera, in the standard's node names (ace 2) and the older ones (ace)."""

from drivers.camera import CameraInfo, CameraSettings, DeviceError, Trigger
from drivers.genicam.nodes import Nodes

# Bits of a pixel's value, and bits that it takes in a buffer.
MONO_FORMATS = {
    "Mono8": (8, 8),
    "Mono10": (10, 16),
    "Mono10p": (10, 10),
    "Mono10Packed": (10, 12),
    "Mono12": (12, 16),
    "Mono12p": (12, 12),
    "Mono12Packed": (12, 12),
    "Mono14": (14, 16),
    "Mono16": (16, 16),
}
MAX_CLOCK_OFFSET_NS = 100_000
_EXPOSURE = "ExposureTime ExposureTimeAbs"
_GAIN = "Gain GainAbs"


def configure_image(nodes: Nodes, settings: CameraSettings) -> CameraInfo:
    """Format and region come first, because the other ranges depend on them."""
    pixel_format = settings.pixel_format or nodes.get("PixelFormat")
    usable = [name for name in nodes.choices("PixelFormat") if name in MONO_FORMATS]
    if pixel_format not in usable:
        mend = f"Set pixel_format to one of {', '.join(usable)}." if usable else "Use a monochrome camera."
        raise DeviceError(f"Camera {nodes.serial} cannot measure with pixel_format = {pixel_format}. {mend}")
    nodes.set("pixel_format", "PixelFormat", pixel_format)
    if settings.region is not None:
        _set_region(nodes, *settings.region)

    # Counts must be proportional to light, and the same from one frame to the next.
    nodes.prefer("ExposureAuto", "Off")
    nodes.prefer("ExposureMode", "Timed")
    nodes.prefer("GainSelector", "All")
    nodes.prefer("GainAuto", "Off")
    nodes.prefer("Gamma", 1.0)
    nodes.prefer("GammaEnable", False)

    if settings.gain_db is not None and not nodes.has(_GAIN) and nodes.has("GainRaw"):
        raise DeviceError(
            f"Camera {nodes.serial} cannot take gain_db: it has only GainRaw, whose scale differs from model to model. "
            "Leave gain_db out and set GainRaw in a .pfs file."
        )
    for setting, names, value in (
        ("exposure_us", _EXPOSURE, settings.exposure_us),
        ("gain_db", _GAIN, settings.gain_db),
        ("packet_size", "GevSCPSPacketSize", settings.packet_size),
        ("packet_delay_ticks", "GevSCPD", settings.packet_delay_ticks),
        ("frame_delay_ticks", "GevSCFTD", settings.frame_delay_ticks),
    ):
        if value is not None:
            nodes.set(setting, names, value)

    top_count = _top_count(nodes, pixel_format)
    return CameraInfo(
        serial=nodes.serial,
        model=nodes.get("DeviceModelName") or "",
        exposure_us=nodes.get(_EXPOSURE),
        gain_db=nodes.get(_GAIN),
        region=(nodes.get("OffsetX") or 0, nodes.get("OffsetY") or 0, nodes.get("Width"), nodes.get("Height")),
        pixel_format=pixel_format,
        top_count=top_count,
    )


def _top_count(nodes: Nodes, pixel_format: str) -> int:
    """The value of a saturated pixel."""
    value_bits, _ = MONO_FORMATS[pixel_format]
    top_count: int = 2**value_bits - 1
    if pixel_format == "Mono16":  # some cameras put 12 bits in it
        sensor_top: int = nodes.get("PixelDynamicRangeMax") or 0
        if 255 < sensor_top < top_count:
            return sensor_top
    return top_count


def _set_region(nodes: Nodes, left: int, top: int, width: int, height: int) -> None:
    for axis, edge, offset, size_node, size in (
        ("X", "left", left, "Width", width),
        ("Y", "top", top, "Height", height),
    ):
        nodes.prefer(f"Center{axis}", False)
        nodes.prefer(f"Offset{axis}", 0)  # the old offset limits the size
        nodes.set(f"region {size_node.lower()}", size_node, size)
        if offset or nodes.has(f"Offset{axis}"):
            nodes.set(f"region {edge}", f"Offset{axis}", offset)


def configure_trigger(nodes: Nodes, trigger: Trigger) -> None:
    nodes.prefer("AcquisitionMode", "Continuous")
    nodes.prefer("AcquisitionFrameRateEnable", False)  # a rate limit would swallow triggers
    for selector in nodes.choices("TriggerSelector"):  # any other trigger left on would gate ours
        nodes.prefer("TriggerSelector", selector)
        nodes.prefer("TriggerMode", "Off")
    if nodes.has("TriggerSelector") and not nodes.prefer("TriggerSelector", "FrameStart"):
        nodes.set("trigger", "TriggerSelector", "ExposureStart")
    nodes.set("trigger mode", "TriggerMode", "On")
    if trigger.source == "line":
        nodes.set("trigger line", "TriggerSource", trigger.line)
        nodes.set("trigger edge", "TriggerActivation", f"{trigger.edge.title()}Edge")
        if nodes.prefer("LineSelector", trigger.line):
            nodes.prefer("LineMode", "Input")
        input_filter = "BslInputFilterTime LineDebouncerTime LineDebouncerTimeAbs"
        if trigger.filter_us or nodes.has(input_filter):
            nodes.set("trigger filter_us", input_filter, trigger.filter_us)
    elif trigger.source == "action":
        if trigger.action is None:
            raise DeviceError(f"Camera {nodes.serial} has no action to wait for. Give the action's broadcast address.")
        nodes.write_key("ActionDeviceKey", trigger.action.device_key)
        nodes.prefer("ActionSelector", 1)
        nodes.write_key("ActionGroupKey", trigger.action.group_key)
        nodes.write_key("ActionGroupMask", trigger.action.group_mask)
        nodes.set("PTP for action triggers", "PtpEnable GevIEEE1588", True)
        nodes.set("trigger source", "TriggerSource", "Action1")
    else:
        nodes.set("trigger source", "TriggerSource", "Software")


def count_triggers(nodes: Nodes, trigger: Trigger) -> str | None:
    """Attach the count of line pulses to each frame, where the camera can. Returns the chunk's node name."""
    if trigger.source != "line" or not nodes.has("ChunkModeActive") or not nodes.has("ChunkSelector"):
        return None
    nodes.prefer("ChunkModeActive", True)
    if nodes.prefer("ChunkSelector", "Triggerinputcounter"):
        chunk = "ChunkTriggerinputcounter"
    elif (
        nodes.prefer("ChunkSelector", "CounterValue")
        and nodes.prefer("CounterSelector", "Counter1")
        and nodes.prefer("CounterEventSource", trigger.line)
    ):
        nodes.prefer("CounterEventActivation", f"{trigger.edge.title()}Edge")
        nodes.prefer("CounterResetSource", "Off")
        nodes.prefer("ChunkCounterSelector", "Counter1")
        chunk = "ChunkCounterValue"
    else:
        nodes.prefer("ChunkModeActive", False)
        return None
    nodes.set("trigger counter", "ChunkEnable", True)
    return chunk


def ticks_per_s(nodes: Nodes) -> int:
    """Read it after the trigger is configured: PTP changes it."""
    return int(nodes.get("GevTimestampTickFrequency") or 1e9)


def fire(nodes: Nodes) -> None:
    """Trigger once by software, whatever the camera's trigger source is."""
    source = nodes.get("TriggerSource")
    nodes.set("trigger source", "TriggerSource", "Software")
    try:
        nodes.execute("TriggerSoftware")
    finally:
        nodes.set("trigger source", "TriggerSource", source)


def set_strobe(nodes: Nodes, line: str, on: bool) -> None:
    if line == nodes.get("TriggerSource"):
        raise DeviceError(f"Camera {nodes.serial} is triggered on {line}. Wire the strobe to another line.")
    nodes.set("strobe line", "LineSelector", line)
    nodes.set(f"the direction of strobe {line}", "LineMode", "Output")
    source = "ExposureActive" if on else "Off"
    sources = nodes.choices("LineSource")
    if not on and source not in sources:  # an ace holds a line low through a user output
        source = next((name for name in sources if name.startswith("UserOutput")), source)
        if not nodes.prefer("UserOutputSelector", source):
            nodes.prefer("UserOutputSelector", "UserOutput1")
        nodes.set(f"the level of strobe {line}", "UserOutputValue", False)
    nodes.set(f"the source of strobe {line}", "LineSource", source)


def ptp_role(nodes: Nodes) -> str:
    """Master or Slave. Raises unless the clock is locked."""
    latch = "PtpDataSetLatch GevIEEE1588DataSetLatch"
    if nodes.has(latch):
        nodes.execute(latch)
    role = str(nodes.get("PtpStatus GevIEEE1588StatusLatched GevIEEE1588Status") or "absent")
    servo = nodes.get("PtpServoStatus")
    offset_ns = nodes.get("PtpOffsetFromMaster GevIEEE1588OffsetFromMaster")
    offset_is_small = offset_ns is not None and abs(offset_ns) <= MAX_CLOCK_OFFSET_NS
    settled = (servo == "Locked") if servo else offset_is_small
    if role == "Master" or (role == "Slave" and settled):
        return role
    raise DeviceError(
        f"Camera {nodes.serial} has no PTP lock (state {role}). "
        "Put all cameras on one switch, and give their clocks a minute or two to settle."
    )


def clock_ns(nodes: Nodes) -> int:
    nodes.execute("TimestampLatch GevTimestampControlLatch")
    return int(nodes.get("TimestampLatchValue GevTimestampValue")) * 10**9 // ticks_per_s(nodes)

"""Basler cameras, and pylon's emulated ones, through pypylon."""

import os
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from drivers.camera import Action, CameraInfo, CameraSettings, DeviceError, Frame
from drivers.genicam import features
from drivers.genicam.nodes import Nodes, connected, device_errors

_BUFFERS = 32
_NO_BLOCK_ID = 2**64 - 1
_TRIGGER_READY_MS = 2000
_LONGEST_WAIT_S = 0.1  # for a frame; a removed camera ends no wait, so it is checked for in between
_enumerating = threading.Lock()


def is_emulated(serial: str) -> bool:
    return re.fullmatch(r"0815-[0-9]{4}", serial) is not None


def discover() -> list[dict[str, str]]:
    """Broadcasts on every interface, unless PYLON_CAMEMU is set: then it lists only the emulated cameras."""
    with _enumerating, device_errors("Cannot list the Basler cameras", "Check the pylon installation."):
        layer = _transport_layer(emulated=bool(os.environ.get("PYLON_CAMEMU")))
        return [
            {
                "serial": found.GetSerialNumber(),
                "model": found.GetModelName(),
                "address": found.GetPropertyValue("IpAddress")[1],
                "interface": found.GetDeviceClass(),
            }
            for found in (layer.EnumerateDevices() if layer else ())
        ]


class BaslerCamera:
    def __init__(self, settings: CameraSettings, emulator_images: Path | None = None) -> None:
        self.settings = settings
        self.device: Any = None  # pylon's InstantCamera, while open
        self._emulator_images = emulator_images
        self._name = f"Camera {settings.serial}"
        self._lock = threading.RLock()  # selectors make node access a sequence of steps
        self._nodes: Nodes | None = None
        self._counter_chunk: str | None = None
        self._ticks_per_s = 1

    def open(self) -> CameraInfo:
        self.close()
        mend = "Check its power and cable, and close any other program that uses it."
        try:
            with device_errors(f"{self._name} cannot be opened", mend):
                self.device = _pylon().InstantCamera(_create_device(self.settings.serial))
                self.device.Open()  # turns triggering off, so configure afterwards
                nodes = Nodes(self.settings.serial, self.device.GetNodeMap().GetNode, pascal_case=True)
                info = self._configure(nodes)
                self.device.MaxNumBuffer.Value = _BUFFERS
                self.device.StartGrabbing(_pylon().GrabStrategy_OneByOne)
        except DeviceError:
            self.close()
            raise
        self._nodes = nodes
        return info

    def _configure(self, nodes: Nodes) -> CameraInfo:
        if pfs := self.settings.pfs:
            with device_errors(f"{self._name} cannot load {pfs}", "Save that file from this model in pylon Viewer."):
                _pylon().FeaturePersistence.Load(str(pfs), self.device.GetNodeMap(), True)
        info = features.configure_image(nodes, self.settings)
        features.configure_trigger(nodes, self.settings.trigger)
        self._counter_chunk = features.count_triggers(nodes, self.settings.trigger)
        self._ticks_per_s = features.ticks_per_s(nodes)
        if folder := self._emulator_images:
            if not (is_emulated(self.settings.serial) and folder.is_dir()):
                raise DeviceError(f"{self._name} cannot play {folder}. That takes an emulated camera and a folder.")
            self.device.TestImageSelector.Value = "Off"
            self.device.ImageFileMode.Value = "On"
            self.device.ImageFilename.Value = str(folder)
        return info

    @contextmanager
    def nodes(self, doing: str) -> Iterator[Nodes]:
        """The open camera's nodes, for one thread at a time."""
        with self._lock, connected(self._name, self._nodes, doing) as nodes:
            yield nodes

    def trigger(self) -> None:
        with self.nodes("trigger") as nodes:
            if self.device.CanWaitForFrameTriggerReady():  # a busy camera would ignore the trigger
                self.device.WaitForFrameTriggerReady(_TRIGGER_READY_MS, _pylon().TimeoutHandling_ThrowException)
            features.fire(nodes)

    def set_strobe(self, line: str, on: bool) -> None:
        with self.nodes("switch a strobe") as nodes:
            features.set_strobe(nodes, line, on)

    def grab(self, timeout_s: float) -> Frame | None:
        deadline = time.monotonic() + timeout_s
        with device_errors(f"{self._name} stopped streaming"):
            while True:
                if self._nodes is None or self.device.IsCameraDeviceRemoved() or not self.device.IsGrabbing():
                    raise DeviceError(f"{self._name} is not connected. Check its power and cable.")
                left_s = max(deadline - time.monotonic(), 0)
                wait_ms = round(1000 * min(left_s, _LONGEST_WAIT_S))
                result = self.device.RetrieveResult(wait_ms, _pylon().TimeoutHandling_Return)
                if result.IsValid():
                    with result:
                        return self._frame(result)
                if time.monotonic() >= deadline:
                    return None

    def _frame(self, result: Any) -> Frame:
        frame_id = None if result.BlockID == _NO_BLOCK_ID else result.BlockID
        if not result.GrabSucceeded():  # it still has an array, of stale pixels
            return Frame(None, frame_id)
        trigger_count = None
        if self._counter_chunk and result.IsChunkDataAvailable():
            chunks = Nodes(self.settings.serial, result.GetChunkNode, pascal_case=True)
            trigger_count = chunks.get(self._counter_chunk)
        timestamp_s = result.TimeStamp / self._ticks_per_s
        return Frame(result.Array, frame_id, trigger_count, timestamp_s or None)

    def close(self) -> None:
        with self._lock:
            device = self.device
            self.device = self._nodes = None
            if device is not None:
                with suppress(Exception):
                    device.DestroyDevice()  # a removed camera recovers only as a new device


def send_action(cameras: Sequence[BaslerCamera], action: Action) -> None:
    """Make all cameras expose at one instant of their common clock, `action.lead_s` from now."""
    with device_errors(f"Cannot send an action to {action.broadcast_address}", "Use the cameras' broadcast address."):
        layer = _pylon().TlFactory.GetInstance().CreateTl("BaslerGigE")
        try:
            clock_ns, read_at_ns = _common_clock(cameras)
            lead_ns = round(action.lead_s * 1e9)
            if time.monotonic_ns() - read_at_ns >= lead_ns:  # a time in the past fires at once, unsynchronised
                raise DeviceError(f"Reading the cameras' clock took longer than lead_s = {action.lead_s}. Raise it.")
            keys = action.device_key, action.group_key, action.group_mask
            layer.IssueScheduledActionCommandNoWait(*keys, clock_ns + lead_ns, action.broadcast_address)
        finally:
            _pylon().TlFactory.GetInstance().ReleaseTl(layer)


def _common_clock(cameras: Sequence[BaslerCamera]) -> tuple[int, int]:
    """The cameras' PTP time, and the host's monotonic time just before it was read."""
    roles = []
    clocks_ns = []
    started_ns = read_at_ns = time.monotonic_ns()
    for camera in cameras:
        with camera.nodes("read its clock") as nodes:
            roles.append(features.ptp_role(nodes))
            read_at_ns = time.monotonic_ns()
            clocks_ns.append(features.clock_ns(nodes))
    # The clocks are read one after another, so they may also differ by the time that the reading took.
    allowed_ns = time.monotonic_ns() - started_ns + 2 * features.MAX_CLOCK_OFFSET_NS
    if roles.count("Master") > 1 or max(clocks_ns) - min(clocks_ns) > allowed_ns:
        raise DeviceError("The cameras follow different PTP masters. Put them all on one switch.")
    return clocks_ns[-1], read_at_ns


def _pylon() -> Any:
    try:
        from pypylon import pylon
    except ImportError as error:
        raise DeviceError(f"Basler cameras need pypylon ({error}). Install inline-inspection[basler].") from error
    return pylon


def _transport_layer(emulated: bool) -> Any:
    factory = _pylon().TlFactory.GetInstance()
    return factory.CreateTl("BaslerCamEmu") if emulated else factory


def _emulate_up_to(serial: str) -> None:
    """Have pylon emulate enough cameras to include this one. It reads their number at each enumeration."""
    setting = os.environ.get("PYLON_CAMEMU", "")
    emulated = int(setting) if setting.isdecimal() else 0
    needed = int(serial.removeprefix("0815-")) + 1
    os.environ["PYLON_CAMEMU"] = str(max(emulated, needed))


def _create_device(serial: str) -> Any:
    with _enumerating:
        if is_emulated(serial):
            _emulate_up_to(serial)
        layer = _transport_layer(is_emulated(serial))
        found = {info.GetSerialNumber(): info for info in layer.EnumerateDevices()}
        if serial not in found:
            raise DeviceError(
                f"Camera {serial} was not found (found: {', '.join(found) or 'none'}). "
                "Check the serial number, and the camera's power, cable and subnet."
            )
        return layer.CreateDevice(found[serial])

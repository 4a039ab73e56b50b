"""Basler cameras, and pylon's emulated ones, through pypylon."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from drivers.camera import CameraInfo, CameraNotFoundError, CameraSettings, DeviceError, Frame
from drivers.genicam import outputs
from drivers.genicam.features import Features, connected
from drivers.genicam.nodes import Nodes, device_errors

_BUFFERS = 32
_SOCKET_BUFFER_KB = 32 * 1024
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
        self._features: Features | None = None

    def open(self) -> CameraInfo:
        self.close()
        mend = "Check its power and cable, and close any other program that uses it."
        try:
            with device_errors(f"{self._name} cannot be opened", mend):
                self.device = _pylon().InstantCamera(_create_device(self.settings.serial))
                self.device.Open()  # turns triggering off, so configure afterwards
                features = self._configure()
                self._enlarge_buffers()
                self.device.StartGrabbing(_pylon().GrabStrategy_OneByOne)
        except DeviceError:
            self.close()
            raise
        self._features = features
        return features.info

    def _nodes_of(self, lookup: Callable[[str], Any]) -> Nodes:
        return Nodes(self.settings.serial, lookup, pascal_case=True)

    def _configure(self) -> Features:
        if pfs := self.settings.pfs:
            with device_errors(f"{self._name} cannot load {pfs}", "Save that file from this model in pylon Viewer."):
                _pylon().FeaturePersistence.Load(str(pfs), self.device.GetNodeMap(), True)
        features = Features(self._nodes_of(self.device.GetNodeMap().GetNode), self.settings)
        if folder := self._emulator_images:
            if not (is_emulated(self.settings.serial) and folder.is_dir()):
                raise DeviceError(f"{self._name} cannot play {folder}. That takes an emulated camera and a folder.")
            self.device.TestImageSelector.Value = "Off"
            self.device.ImageFileMode.Value = "On"
            self.device.ImageFilename.Value = str(folder)
        return features

    def _enlarge_buffers(self) -> None:
        self.device.MaxNumBuffer.Value = _BUFFERS
        use_the_largest_socket_buffer(self._nodes_of(self.device.GetStreamGrabberNodeMap().GetNode))

    @contextmanager
    def features(self, doing: str) -> Iterator[Features]:
        """Those of the open camera, for one thread at a time."""
        with self._lock, connected(self._name, self._features, doing) as features:
            yield features

    def trigger(self) -> None:
        with self.features("trigger") as features:
            if self.device.CanWaitForFrameTriggerReady():  # a busy camera would ignore the trigger
                self.device.WaitForFrameTriggerReady(_TRIGGER_READY_MS, _pylon().TimeoutHandling_ThrowException)
            features.fire()

    def set_strobe(self, line: str, on: bool) -> None:
        with self.features("switch a strobe") as features:
            outputs.set_strobe(features.nodes, line, on)

    def grab(self, timeout_s: float) -> Frame | None:
        deadline = time.monotonic() + timeout_s
        with device_errors(f"{self._name} stopped streaming"):
            while True:
                if self._features is None or self.device.IsCameraDeviceRemoved() or not self.device.IsGrabbing():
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
        with self.features("deliver a frame") as features:
            if not result.GrabSucceeded():  # it still has an array, of stale pixels
                return features.frame(None, frame_id)
            trigger_count = None
            if features.counter_chunk and result.IsChunkDataAvailable():
                trigger_count = self._nodes_of(result.GetChunkNode).get(features.counter_chunk)
            return features.frame(result.Array, frame_id, trigger_count, result.TimeStamp / features.ticks_per_s)

    def close(self) -> None:
        with self._lock:
            device = self.device
            self.device = self._features = None
            if device is not None:
                with suppress(Exception):
                    device.DestroyDevice()  # a removed camera recovers only as a new device


def use_the_largest_socket_buffer(stream: Nodes) -> None:
    """pylon's default can be 64 kB, which a burst of packets overflows. The host's `rmem_max` sets the largest."""
    if stream.is_writable("SocketBufferSize"):
        stream.prefer("SocketBufferSize", stream.nearest("SocketBufferSize", _SOCKET_BUFFER_KB))


@contextmanager
def gige_transport_layer() -> Iterator[Any]:
    factory = _pylon().TlFactory.GetInstance()
    layer = factory.CreateTl("BaslerGigE")
    try:
        yield layer
    finally:
        factory.ReleaseTl(layer)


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
            raise CameraNotFoundError(
                f"Camera {serial} was not found (found: {', '.join(found) or 'none'}). "
                "Check the serial number, and the camera's power, cable and subnet."
            )
        return layer.CreateDevice(found[serial])

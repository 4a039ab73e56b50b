"""Any GenICam camera, through harvesters and its maker's GenTL producer (a .cti file)."""

import math
import queue
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivers.camera import CameraInfo, CameraNotFoundError, CameraSettings, DeviceError, Frame
from drivers.genicam import outputs
from drivers.genicam.features import Features, connected
from drivers.genicam.formats import FORMATS
from drivers.genicam.nodes import Nodes, device_errors

_BUFFERS = 32
_POLL_MS = 10
_SCAN_MS = 1000
_SCAN_LASTS_S = 3  # a scan takes a second for each interface, so cameras that open together share one
_SNAPSHOT_WAIT_S = 2  # beyond the exposure
_UNPACKER_BYTES = 30  # harvesters' unpackers want whole groups of 2, 3 or 5 bytes
_enumerating = threading.Lock()


def is_emulated(cti: Path) -> bool:
    return cti.resolve().name == "viky.cti"


def discover(cti: Path) -> list[dict[str, str]]:
    """A GigE producer broadcasts on every interface."""
    keys = {"serial": "serial_number", "model": "model", "vendor": "vendor", "interface": "tl_type"}
    with _enumerating, device_errors(f"Cannot list the cameras of {cti}", "Check the maker's installation."):
        found = _producer(cti.resolve()).scan()
        return [{key: info.property_dict[name] or "" for key, name in keys.items()} for info in found]


class GenICamCamera:
    def __init__(self, settings: CameraSettings) -> None:
        self.settings = settings
        self._name = f"Camera {settings.serial}"
        self._lock = threading.RLock()  # selectors make node access a sequence of steps
        self._device: Any = None
        self._acquirer: Any = None
        self._features: Features | None = None
        self._snapshots: queue.Queue[Frame] | None = None  # only for a camera that has no trigger
        self._snapshot_count = 0
        self._incomplete = False

    def open(self) -> CameraInfo:
        self.close()
        if self.settings.cti is None:
            raise DeviceError(f"{self._name} has no cti. Give the path of its maker's GenTL producer.")
        if self.settings.pfs is not None:
            raise DeviceError(f"{self._name} cannot load {self.settings.pfs}. Leave pfs out, or use the Basler driver.")
        mend = "Check its power and cable, and close any other program that uses it."
        try:
            with device_errors(f"{self._name} cannot be opened", mend):
                model = self._connect(self.settings.cti)
                node_map = self._acquirer.remote_device.node_map
                nodes = Nodes(self.settings.serial, lambda name: node_named(node_map, name))
                features = Features(nodes, self.settings)
                self._start(features)
        except DeviceError:
            self.close()
            raise
        self._features = features
        return replace(features.info, model=model)

    def _connect(self, cti: Path) -> str:
        core = _harvesters()
        with _enumerating:
            found = {info.property_dict["serial_number"]: info for info in _producer(cti.resolve()).recent_scan()}
            info = found.get(self.settings.serial)
            if info is None:
                raise CameraNotFoundError(
                    f"{self._name} was not found through {cti} (found: {', '.join(map(str, found)) or 'none'}). "
                    "Check the serial number, and the camera's power, cable and subnet."
                )
            self._device = info.create_device()
            self._device.open(core.DEVICE_ACCESS_FLAGS_LIST.DEVICE_ACCESS_EXCLUSIVE)
            on_interrupt = signal.getsignal(signal.SIGINT)
            try:
                self._acquirer = core.ImageAcquirer(
                    parent=None, device_proxy=core.Device(module=self._device, parent=info.parent)
                )
            finally:
                if threading.current_thread() is threading.main_thread():  # there, harvesters takes Ctrl-C for itself
                    signal.signal(signal.SIGINT, on_interrupt)
        self._acquirer.timeout_period_on_update_event_data_call = _POLL_MS
        callback = core.Callback()
        callback.emit = lambda context=None: setattr(self, "_incomplete", True)
        self._acquirer.add_callback(self._acquirer.Events.INCOMPLETE_BUFFER, callback)
        return str(info.property_dict["model"] or "")

    def _start(self, features: Features) -> None:
        self._snapshots = None if features.triggering else queue.Queue(_BUFFERS)
        if features.triggering:
            self._acquirer.num_buffers = max(_BUFFERS, self._acquirer.min_num_buffers)
            self._acquirer.start()

    @contextmanager
    def _open_features(self, doing: str) -> Iterator[Features]:
        with self._lock, connected(self._name, self._features, doing) as features:
            yield features

    def trigger(self) -> None:
        with self._open_features("trigger") as features:
            if self._snapshots is None:
                features.fire()
                return
            if self._snapshots.full():
                raise DeviceError(f"{self._name} has {_BUFFERS} frames waiting. Trigger it less often.")
            exposure_s = (features.info.exposure_us or 0) / 1e6
            self._acquirer.start()
            try:
                frame = self._fetch(_SNAPSHOT_WAIT_S + exposure_s)
            finally:
                self._acquirer.stop()
            if frame is None:
                raise DeviceError(f"{self._name} sent no frame. Check its cable and packet size.")
            self._snapshot_count += 1  # the camera's own ids start again with each frame
            self._snapshots.put(replace(frame, frame_id=self._snapshot_count))

    def set_strobe(self, line: str, on: bool) -> None:
        with self._open_features("switch a strobe") as features:
            outputs.set_strobe(features.nodes, line, on)

    def grab(self, timeout_s: float) -> Frame | None:
        if self._features is None:
            raise DeviceError(f"{self._name} is not connected. Check its power and cable.")
        if self._snapshots is not None:
            with suppress(queue.Empty):
                return self._snapshots.get(timeout=max(timeout_s, 0))
        else:
            with device_errors(f"{self._name} stopped streaming"):
                if frame := self._fetch(timeout_s):
                    return frame
        # An unplugged camera's stream is merely silent, but reading a node raises.
        with self._open_features("answer") as features:
            features.nodes.get("Width")
        return None

    def _fetch(self, timeout_s: float) -> Frame | None:
        self._incomplete = False
        fetched = self._acquirer.try_fetch(timeout=max(timeout_s, _POLL_MS / 1000), is_raw=True)  # 0 would block
        buffers = fetched if isinstance(fetched, list) else [fetched]  # one for each stream; the image is the first
        try:
            return self._frame(buffers[0]) if buffers[0] is not None or self._incomplete else None
        finally:
            for buffer in buffers:
                if buffer is not None:
                    buffer.parent.queue_buffer(buffer)

    def _frame(self, buffer: Any) -> Frame:
        with self._open_features("deliver a frame") as features:
            if buffer is None:
                return features.frame(None)
            trigger_count = features.nodes.get(features.counter_chunk) if features.counter_chunk else None
            timestamp_s = _timestamp_s(buffer, features.ticks_per_s)
            return features.frame(
                decode(buffer, features.info), _optional(buffer, "frame_id"), trigger_count, timestamp_s
            )

    def close(self) -> None:
        with self._lock, _enumerating:
            acquirer, device = self._acquirer, self._device
            self._acquirer = self._device = self._features = None
            if acquirer is not None:
                with suppress(Exception):
                    acquirer._finalizer()  # destroy(), and drop the exit hook that would keep it in memory
            if device is not None:
                with suppress(Exception):
                    device.close()  # a destroy() that failed halfway leaves the camera "in use"


def node_named(node_map: Any, name: str) -> Any:
    return node_map.get_node(name) if node_map.has_node(name) else None


def _timestamp_s(buffer: Any, ticks_per_s: int) -> float | None:
    """From ticks where there are any, as the camera's latch counts the same."""
    ticks: int | None = _optional(buffer, "timestamp")
    nanoseconds: int | None = _optional(buffer, "timestamp_ns")
    if ticks:
        return ticks / ticks_per_s
    return nanoseconds / 1e9 if nanoseconds else None


def decode(buffer: Any, info: CameraInfo) -> NDArray[Any] | None:
    """A GenTL buffer's values as a new array, or None if rows are missing. harvesters leaves row padding in."""
    from harvesters.util.pfnc import Dictionary

    _, _, width, height = info.region
    delivered_rows = _optional(buffer, "delivered_image_height") or 0  # 0 where the producer does not say
    if 0 < delivered_rows < height:
        return None
    pixel_format = FORMATS[info.pixel_format]
    row_values = width * pixel_format.values_per_pixel
    row_bits = row_values * pixel_format.stored_bits
    data = np.frombuffer(buffer.raw_buffer, np.uint8, offset=_optional(buffer, "image_offset") or 0)
    if padding := _optional(buffer, "padding_x"):
        row_bytes = math.ceil(row_bits / 8)
        rows = data[: height * (row_bytes + padding)].reshape(height, -1)[:, :row_bytes]
    else:
        rows = data[: math.ceil(row_bits * height / 8)].reshape(1, -1)
    # Padding also copies the pixels out of the buffer, which is reused.
    whole = np.pad(rows, ((0, 0), (0, -rows.shape[1] % _UNPACKER_BYTES)))
    unpacker = Dictionary.get_proxy(symbolic=f"Mono{pixel_format.packing}")  # colours are packed as grey values are
    values: NDArray[Any] = unpacker.expand(whole.ravel())
    unpadded = values.reshape(len(rows), -1)[:, : row_values * height // len(rows)]
    return unpadded.reshape((height, width) if row_values == width else (height, width, -1))


def _optional(buffer: Any, name: str) -> Any:
    """A buffer's attribute, or None. A producer raises for each attribute that it does not support."""
    with suppress(_harvesters().GenTL_GenericException):
        return getattr(buffer, name)
    return None


class _Producer:
    """Stands in for Harvester, whose rescan closes every open camera and which hides why a file did not load."""

    def __init__(self, cti: Path) -> None:
        core = _harvesters()
        with device_errors(f"Cannot load {cti}", "Give the path of the .cti file that the camera's maker installs."):
            library = core.GenTLProducer.create_producer()
            library.open(str(cti))
            system = library.create_system()
            system.open()
        self._system = core.System(module=system, parent=core.Producer(module=library))
        self._interfaces: dict[str, Any] = {}
        self._found: list[Any] = []
        self._scanned_s = -math.inf

    def recent_scan(self) -> list[Any]:
        return self._found if time.monotonic() - self._scanned_s < _SCAN_LASTS_S else self.scan()

    def scan(self) -> list[Any]:
        core = _harvesters()
        found = []
        self._system.update_interface_info_list(_SCAN_MS)
        for listed in self._system.interface_info_list:
            with suppress(core.GenTL_GenericException):  # one dead interface must not hide the others
                if listed.id_ not in self._interfaces:
                    opened = listed.create_interface()
                    opened.open()
                    self._interfaces[listed.id_] = core.Interface(module=opened, parent=self._system)
                interface = self._interfaces[listed.id_]
                interface.update_device_info_list(_SCAN_MS)
                found += [core.DeviceInfo(module=info, parent=interface) for info in interface.device_info_list]
        self._found, self._scanned_s = found, time.monotonic()
        return found


_producer = cache(_Producer)  # a process can open a producer only once


def _harvesters() -> Any:
    try:
        from harvesters import core
    except ImportError as error:
        raise DeviceError(f"GenICam cameras need harvesters ({error}). Install inline-inspection[genicam].") from error
    return core

"""A camera whose photo-eye is a socket, and a step that reads what the box says about itself."""

import socket
import struct
import sys
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from inline.plugins import CameraInfo, Doubt, Frame, Step
from models.core.findings import PartObject

SIDE_PX, BLOCK_PX = 64, 8
WHITE_COUNTS, LOW_COUNTS, HIGH_COUNTS = 200, 40, 160
FIRST_ROW_PX = 2 * BLOCK_PX  # above it lies the patch on which the station reads its light
BITS_SHAPE = (4, 8)
PULSE = struct.Struct("<IBd")  # the box's number, its kind, and when it was exposed
GRAIN = np.random.default_rng(0).integers(0, 30, (SIDE_PX, SIDE_PX), dtype=np.uint8)  # keeps the sharpness steady


class Kind(IntEnum):
    lean = 0
    fat = 1
    spoiled = 2
    with_a_nan_area = 3
    ends_the_process = 4
    with_broken_text = 5


def picture(number, kind):
    bits = np.unpackbits(np.frombuffer(struct.pack("<I", number << 4 | kind), np.uint8)).reshape(BITS_SHAPE)
    marks = np.kron(np.where(bits, HIGH_COUNTS, LOW_COUNTS), np.ones((BLOCK_PX, BLOCK_PX), int))
    pixels = np.full((SIDE_PX, SIDE_PX), 100, np.uint8)
    pixels[FIRST_ROW_PX : FIRST_ROW_PX + len(marks)] = marks
    return pixels + GRAIN


class SocketCamera:
    """Its serial is the address of its socket. It answers each pulse that it takes."""

    def __init__(self, settings):
        self._serial = settings.serial
        self._socket = None

    def open(self):
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(f"\0{self._serial}")
        return CameraInfo("toy", "toy", 1000, 0, (0, 0, SIDE_PX, SIDE_PX), "Mono8", 255)

    def trigger(self):
        pass

    def grab(self, timeout_s):
        self._socket.settimeout(timeout_s)
        try:
            pulse, belt = self._socket.recvfrom(PULSE.size)
        except TimeoutError:
            return None
        number, kind, exposed_s = PULSE.unpack(pulse)
        frame = Frame(picture(number, kind), timestamp_s=exposed_s)
        self._socket.sendto(pulse, belt)
        return frame

    def close(self):
        if self._socket:
            self._socket.close()


@dataclass(frozen=True)
class ReadTheBox(Step):
    @classmethod
    def fit(cls, settings, training):
        return cls()

    def measurement_names(self):
        return ["box_number", "fat_pct"]

    def labels(self):
        return ["trim", "ribs"]

    def apply(self, findings):
        [plane] = findings.cube[:, :, :]
        middles = plane[FIRST_ROW_PX + BLOCK_PX // 2 :: BLOCK_PX, BLOCK_PX // 2 :: BLOCK_PX][: BITS_SHAPE[0]]
        (code,) = struct.unpack("<I", np.packbits(middles > 0.55).tobytes())
        number, kind = code >> 4, Kind(code & 15)
        findings.label = "trim"
        findings.measurements |= {"box_number": number, "fat_pct": 30 if kind is Kind.fat else 10}
        if kind is Kind.spoiled:
            findings.doubts.append(Doubt("foreign_matter", "the box is spoiled"))
        elif kind is Kind.with_a_nan_area:
            findings.objects = [PartObject(findings.region, np.zeros((3, 2), int), float("nan"), "px", None)]
        elif kind is Kind.ends_the_process:
            sys.exit(3)
        elif kind is Kind.with_broken_text:
            findings.doubts.append(Doubt("foreign_matter", "half a pair: \ud800"))

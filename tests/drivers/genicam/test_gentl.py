import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from drivers.camera import CameraInfo, CameraSettings, DeviceError, Trigger
from drivers.genicam import features, gentl
from drivers.genicam.formats import FORMATS
from drivers.genicam.gentl import GenICamCamera, decode, discover, is_emulated

VIKY = Path(str(files("genicam") / "viky.cti"))


@pytest.fixture
def opened():
    with ExitStack() as stack:

        def open_camera(serial="0", **settings):
            defaults = {"cti": VIKY, "pixel_format": "Mono8", "region": (0, 0, 160, 120)}
            camera = GenICamCamera(CameraSettings(serial, **defaults | settings))
            stack.callback(camera.close)
            camera.open()
            return camera

        yield open_camera


def test_each_trigger_gives_one_frame(opened):
    on_interrupt = signal.getsignal(signal.SIGINT)
    camera = opened()
    assert signal.getsignal(signal.SIGINT) is on_interrupt
    assert camera.grab(0) is None
    camera.trigger()
    camera.trigger()
    first, second = camera.grab(1), camera.grab(1)
    assert (first.frame_id, second.frame_id, first.timestamp_s) == (1, 2, None)
    assert (first.pixels.shape, first.pixels.dtype) == ((120, 160), np.uint8)
    assert first.pixels.std() > 0
    assert camera.grab(0.1) is None


def test_reconnecting_and_discovery_leave_the_others_alone(opened):
    steady, flaky = opened("0"), opened("1")

    def shoot(camera):
        camera.trigger()
        return camera.grab(1).pixels.shape

    with ThreadPoolExecutor(1) as pool:
        shapes = pool.map(shoot, [steady] * 8)
        for _ in range(3):
            flaky.close()
            flaky.open()
            assert shoot(flaky) == (120, 160)
            assert [found["serial"] for found in discover(VIKY)] == ["0", "1", "2"]
        assert {*shapes, shoot(steady)} == {(120, 160)}
    assert is_emulated(VIKY)
    with pytest.raises(DeviceError, match="other program"):
        opened("0")
    assert shoot(steady) == (120, 160)


@pytest.fixture
def streaming(opened, monkeypatch):
    """viky has no trigger, so its free run stands in for pulses on a line."""
    triggering = SimpleNamespace(select=lambda: None, forget_the_line=lambda: None, counter_chunk=None)
    monkeypatch.setattr(features, "_triggering", lambda nodes, settings: triggering)
    return opened("2", trigger=Trigger("line"), nodes={"AcquisitionFrameRate": 200})


def test_of_several_streams_the_first_is_the_image_and_every_buffer_goes_back(streaming, monkeypatch):
    """viky has one stream, so the list that harvesters gives for more is put together here."""
    fetch, returned = streaming._acquirer.try_fetch, []
    other = SimpleNamespace(parent=SimpleNamespace(queue_buffer=returned.append))
    monkeypatch.setattr(streaming._acquirer, "try_fetch", lambda **options: [fetch(**options), other, None])
    assert [streaming.grab(5).pixels.shape for _ in range(40)] == 40 * [(120, 160)]
    assert len(returned) == 40
    monkeypatch.setattr(streaming._acquirer, "try_fetch", lambda **options: [None, None])
    assert streaming.grab(0) is None


def test_cameras_that_open_together_share_one_scan(opened, monkeypatch):
    discover(VIKY)
    monkeypatch.setattr(gentl, "_SCAN_LASTS_S", 1000)
    monkeypatch.setattr(gentl._Producer, "scan", lambda self: pytest.fail("it scanned again"))
    assert [opened(serial).grab(0) for serial in "012"] == 3 * [None]


def test_a_stream_survives_a_rescan_and_never_reuses_pixels(streaming):
    camera = streaming
    first = camera.grab(1)
    kept = first.pixels.copy()
    discover(VIKY)
    later = [camera.grab(1) for _ in range(40)]
    assert later[-1].frame_id >= first.frame_id + 40
    assert not np.array_equal(later[-1].pixels, kept)
    np.testing.assert_array_equal(first.pixels, kept)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"serial": "9"}, "found: 0, 1, 2"),
        ({"trigger": Trigger("line")}, "no trigger input"),
        ({"exposure_us": 100}, "exposure_us = 100: it has no ExposureTime"),
        ({"pixel_format": "RGBa8"}, "one of Mono8"),
        ({"region": (0, 0, 50, 120)}, "region width = 50. Choose from 100"),
        ({"cti": Path("absent.cti")}, "Cannot load"),
        ({"pfs": Path("a.pfs")}, "Basler driver"),
    ],
)
def test_a_refusal_names_its_cause_and_frees_the_camera(opened, settings, message):
    with pytest.raises(DeviceError, match=message):
        opened(**settings)
    opened()


def test_a_missing_sdk_names_the_extra(opened, monkeypatch):
    monkeypatch.setitem(sys.modules, "harvesters", None)
    with pytest.raises(DeviceError, match=r"\[genicam\]"):
        opened()


def pack(pixels, pixel_format):
    bits, stored = FORMATS[pixel_format].value_bits, FORMATS[pixel_format].stored_bits
    if FORMATS[pixel_format].packing.endswith("Packed"):
        low = bits - 8
        pairs = pixels.reshape(-1, 2).tolist()
        return b"".join(bytes([a >> low, a % 2**low | b % 2**low << 4, b >> low]) for a, b in pairs)
    number = sum(int(value) << n * stored for n, value in enumerate(pixels.ravel()))
    return number.to_bytes(-(-pixels.size * stored // 8), "little")


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize("pixel_format", [name for name in FORMATS if name.startswith(("Mono", "BayerRG", "RGB"))])
def test_decodes_packed_and_padded_rows(pixel_format, padding):
    top_count = 2 ** FORMATS[pixel_format].value_bits - 1
    pixels = np.random.default_rng(0).integers(0, top_count + 1, (3, 10, 3) if "RGB" in pixel_format else (3, 10))
    data = b"".join(pack(row, pixel_format) + b"\xff" * padding for row in (pixels if padding else [pixels]))
    buffer = SimpleNamespace(raw_buffer=b"head" + data, image_offset=4, padding_x=padding, delivered_image_height=3)
    info = CameraInfo("0", "", None, None, (0, 0, 10, 3), pixel_format, top_count)
    np.testing.assert_array_equal(decode(buffer, info), pixels)
    assert decode(buffer, info).dtype == (np.uint8 if top_count == 255 else np.uint16)
    buffer.delivered_image_height = 2
    assert decode(buffer, info) is None
